// The start of the one-file viewer, whose game is in the file.

import { offerThemes } from "../shared/frame.js";
import { showReplay } from "./replay.js";

offerThemes();
const game = JSON.parse(document.querySelector("#game").textContent);
showReplay(document.querySelector("main"), game, new AbortController().signal);
