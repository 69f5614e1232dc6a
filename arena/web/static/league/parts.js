// What the views of a league are built from.

import { chart } from "../shared/chart.js";
import { h, words } from "../shared/dom.js";

export const botAddress = (name, version) =>
  `#/bots/${encodeURIComponent(name)}${version ? `?version=${version}` : ""}`;

export const botLink = (name, version, label = name) =>
  h("a.bot", { href: botAddress(name, version), title: name }, words(label));

/** For a label that may be cut: without the long start that it shares with another of `names`. */
export function distinct(name, names) {
  const shared = (other) => [...name].findIndex((letter, n) => letter !== [...other][n]);
  const length = Math.max(...names.filter((other) => other !== name).map(shared));
  if (length < 8) return name;
  const letters = [...name];
  const gap = letters.slice(0, length).findLastIndex((letter) => /[\s._-]/.test(letter));
  return `…${letters.slice(Math.max(gap + 1, length - 4)).join("")}`;
}

export function panel(title, aside, ...body) {
  return h(
    "section.panel",
    h("div.heading", h("h2", title), aside && h("span.faint", aside)),
    body,
  );
}

/** In a final each bot is named after its owner, who then needs no mention. */
export const namesOwner = ({ name, owner }) => Boolean(owner) && owner !== name;

export const nothing = (text) => h("p.nothing", text);

/** The first column is a label, and the others are figures. */
export function figures(header, rows) {
  const line = (cells, tag) =>
    h(
      "tr",
      cells.map((cell, n) => h(tag, { class: n > 0 && "number" }, cell)),
    );
  return h(
    "div.scrolls",
    h(
      "table",
      header && h("thead", line(header, "th")),
      h(
        "tbody",
        rows.map((row) => line(row, "td")),
      ),
    ),
  );
}

/** Each side is a label and an address, or no address at that end of the list. */
export function pager(back, middle, on) {
  const link = ([label, href]) => h("a.button", { href, "aria-disabled": !href && "true" }, label);
  return (
    (back[1] || on[1] || null) && h("nav.pager", link(back), h("span.faint", middle), link(on))
  );
}

export function numberedPager(base, { page, pages }) {
  const to = (number) => number >= 1 && number <= pages && `${base}?page=${number}`;
  return pager(["Previous", to(page - 1)], `Page ${page} of ${pages}`, ["Next", to(page + 1)]);
}

export function eloChart({ games, lines }) {
  const rated = lines.filter(({ elo }) => elo.some((value) => value !== null));
  if (games.length < 2 || !rated.length) return nothing("Not enough games yet.");
  // The first fits swing wildly, and would flatten all that follows.
  const settled = rated.flatMap(({ elo }) => elo.slice(Math.floor(games.length / 10)));
  const values = settled.filter((value) => value !== null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = Math.max((high - low) / 12, 10);
  const names = rated.map(({ name }) => name);
  return chart({
    title: "Elo by the number of games played",
    xs: games,
    range: [low - room, high + room],
    lines: rated.map(({ name, colour, elo }) => ({
      ys: elo,
      label: words(distinct(name, names)),
      look: { "data-series": colour, title: name },
    })),
  });
}
