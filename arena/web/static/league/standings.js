// The table, with each rating's interval drawn on one scale.

import { ticks } from "../shared/chart.js";
import { h, percent, versionTag, words } from "../shared/dom.js";
import { gamesAddress } from "./games.js";
import { botLink, namesOwner } from "./parts.js";
import { mode } from "./server.js";

const NARROWEST = 20; // Elo

export function standings({ rows, extent }) {
  const middle = (extent[0] + extent[1]) / 2;
  const span = Math.max(extent[1] - extent[0], NARROWEST) * 1.08;
  const share = (elo) => Math.min(Math.max(0.5 + (elo - middle) / span, 0), 1);
  const marks = ticks(middle - span * 0.46, middle + span * 0.46, 5);
  const at = (elo) => ({ style: `left:${percent(share(elo))}` });
  const line = (row, n) =>
    h(
      "tr",
      { class: n > 0 && row.group !== rows[n - 1].group && "new-group" },
      h("td.rank", row.rank),
      h(
        "td.who",
        h(
          "div",
          botLink(row.name),
          versionTag(row.version),
          light(row.online, row.postponed),
          namesOwner(row) && h("span.owner", words(row.owner)),
          row.reason && h("span.reason", words(row.reason)),
        ),
      ),
      h("td.number.elo", elo(row)),
      h("td.number.faint.margin", row.margin),
      h(
        "td.scale",
        h(
          "div",
          marks.map((mark) => h("span.rule", at(mark))),
          interval(row, share),
        ),
      ),
      h("td.number.games", { "data-label": "games" }, row.games),
      h("td.number.wins", { "data-label": "wins" }, row.wins),
      h("td.number.place", { "data-label": "place" }, row.place),
      h("td.number.faults", { "data-label": "faults" }, faults(row)),
    );
  return h(
    "table.standings",
    h(
      "thead",
      h(
        "tr",
        h("th.rank", "#"),
        h("th", "Bot"),
        h("th.number", "Elo"),
        h("th.number", "±"),
        h(
          "th.scale",
          { "aria-label": "95% interval" },
          h(
            "div",
            marks.map((mark) => h("span", at(mark), mark)),
          ),
        ),
        ["Games", "Wins", "Place", "Faults"].map((title) => h("th.number", title)),
      ),
    ),
    h("tbody", rows.map(line)),
  );
}

export const elo = (row) => [
  row.status !== "rated" ? h("span.bad", row.elo) : row.elo,
  row.provisional && h("span.doubt", { title: "Provisional" }, "?"),
];

/** An exported site has only the games that count. */
export const isLeftOut = ({ counts }) => mode === "exported" && counts === false;

export function faults(row) {
  const href = gamesAddress({ bot: row.name, version: row.version, faults: true });
  if (row.faults === "0") return h("span.faint", "0");
  return h("a.bad", { href: !isLeftOut(row) && href }, row.faults);
}

export function light(online, postponed = false) {
  if (postponed && online !== false) {
    const title = "It keeps failing to answer, so its games wait";
    return h("span.tag.light.offline", { title }, "postponed");
  }
  const state = online ? "online" : "offline";
  return online !== null && h("span.tag.light", { class: state }, state);
}

function interval({ interval, bound, provisional }, share) {
  if (!interval) return null;
  const [low, middle, high] = interval;
  const [from, to] = [bound === "upper" ? 0 : share(low), bound === "lower" ? 1 : share(high)];
  const title = bound
    ? "Only one bound is known"
    : `95% interval: ${Math.round(low)} to ${Math.round(high)}`;
  const style = `left:${percent(from)};width:${percent(to - from)}`;
  return [
    h("span.interval", { class: (provisional || bound !== null) && "unsure", title, style }),
    !bound && h("span.estimate", { title, style: `left:${percent(share(middle))}` }),
  ];
}
