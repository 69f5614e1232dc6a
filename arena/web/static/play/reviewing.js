// A game of one's own that is over, in the replay viewer, with its review.

import { showReplay } from "../board/replay.js";
import { h } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";

async function ask(route, query) {
  let answer = null;
  try {
    answer = await (await fetch(`data/${route}?${new URLSearchParams(query)}`)).json();
  } catch {
    // The banner says so.
  }
  document.querySelector("#offline").hidden = answer !== null;
  return answer;
}

export async function showReview(main, game) {
  document.querySelector(".pace").replaceWith(h("a.pace", { href: "./" }, "Back to the game"));
  const data = await ask("replay", { game });
  if (!data?.moves) return main.replaceChildren(h("p.message", { role: "status" }, data?.message));
  setTitles("", `Review of game ${data.id}`);
  const askReview = (seat) => ask("review", { game, seat });
  showReplay(main, data, new AbortController().signal, { askReview, reviewSeats: data.own, keepAddress: true });
}
