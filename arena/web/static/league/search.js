// The box that finds a bot by any part of its name or its owner's.

import { h, patch, words } from "../shared/dom.js";
import { botAddress, namesOwner } from "./parts.js";
import { ask, dataPath, lastAnswer } from "./server.js";

const MOST_SHOWN = 12;
// These letters are not a plain one with a mark added, so Unicode does not take them apart.
const SPELT = { Æ: "AE", Ð: "D", Đ: "D", Ħ: "H", Ł: "L", Ŋ: "N", Ø: "O", Œ: "OE", Þ: "TH", Ŧ: "T" };

let loaded = null; // every bot, as of when a box was last entered

/** The bots whose names or owners have all these words, best first. */
export const findBots = async (text) => matches(await (loaded ??= load()), text);

async function load() {
  const path = dataPath("names");
  const bots = JSON.parse((await ask(path)) ?? lastAnswer(path))?.bots ?? [];
  patch(document.querySelector("#names"), bots.map(({ name }) => h("option", { value: name })));
  return bots;
}

export function offerSearch() {
  const form = document.querySelector("#search");
  const [box, list] = form.children;

  async function show() {
    const found = await findBots(box.value);
    const more = found.length - MOST_SHOWN;
    patch(
      list,
      found.slice(0, MOST_SHOWN).map(line),
      more > 0 && h("li.faint", `and ${more} more`),
      box.value.trim() !== "" && !found.length && h("li.faint", "No bot has such a name or owner."),
    );
  }

  function close() {
    box.value = "";
    list.replaceChildren();
    if (form.contains(document.activeElement)) document.activeElement.blur();
  }

  // The filter of the list of games suggests the same names.
  addEventListener("focusin", ({ target }) => target.type === "search" && (loaded = load()));
  addEventListener("hashchange", close);
  addEventListener("click", ({ target }) => form.contains(target) || close());
  list.addEventListener("click", ({ target }) => target.closest("a") && setTimeout(close));
  box.addEventListener("input", show);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await show();
    list.querySelector("a")?.click();
  });
  form.addEventListener("keydown", (event) => {
    const stops = [box, ...list.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  });
}

/** In the order of the table, but for a bot of exactly that name. */
function matches(bots, text) {
  const wanted = plain(text).split(/\s+/).filter(Boolean);
  const has = ({ name, owner }) => wanted.every((word) => plain(`${name} ${owner ?? ""}`).includes(word));
  const exact = ({ name }) => (name === text.trim() ? 2 : Number(plain(name) === plain(text).trim()));
  return wanted.length ? bots.filter(has).sort((a, b) => exact(b) - exact(a)) : [];
}

/** Without case or accents. Going to small letters and then to capitals makes "SS" of ß and ẞ. */
const plain = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^ -~]/g, (letter) => SPELT[letter] ?? letter);

const line = ({ name, owner, rank }) =>
  h(
    "li",
    h(
      "a",
      { href: botAddress(name) },
      h("span", words(name), namesOwner({ name, owner }) && h("span.faint", " · ", words(owner))),
      h("span.faint.rank", rank === null ? "retired" : rank && `#${rank}`),
    ),
  );
