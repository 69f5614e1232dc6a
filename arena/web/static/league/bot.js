// The page of one bot.

import { h, versionTag, words } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { LEFT_OUT, faultTable, gameTable, gamesAddress } from "./games.js";
import { botAddress, botLink, eloChart, figures, namesOwner, nothing, numberedPager, panel } from "./parts.js";
import { elo, faults, isLeftOut, light } from "./standings.js";
import { statistics } from "./statistics.js";

export function botView(bot) {
  const { row } = bot;
  const tile = (label, ...value) => h("div.panel", h("dt", label), h("dd", value));
  setTitles(bot.name, row.name);
  return [
    h(
      "div.title",
      h(
        "div",
        h("h1", words(row.name), versionTag(row.version), light(row.online, row.postponed)),
        h("p.faint", standing(bot), namesOwner(row) && [" · entered by ", words(row.owner)]),
      ),
    ),
    h(
      "dl.tiles",
      tile("Elo", elo(row), row.margin && h("small.faint", ` ± ${row.margin}`)),
      tile("Games", row.games),
      tile("Wins", row.wins),
      tile("Mean place", row.place),
      tile("Faults", faults(row)),
    ),
    h(
      "div.columns",
      h(
        "div.column",
        panel("Versions", null, versions(bot)),
        latest(bot),
        bot.listed &&
          panel(
            "Head to head",
            null,
            rivals(bot.rivals),
            numberedPager(botAddress(row.name), bot.paging),
          ),
      ),
      h(
        "div.column",
        bot.history && panel("Elo by its own games", null, history(bot)),
        splits("By board", "Board", bot.by_board),
        splits("By starting order", "Start", bot.by_start),
        bot.times.length > 0 && panel("Think times", null, figures(null, bot.times)),
      ),
    ),
    bot.stats && statistics(bot.stats),
  ];
}

function latest({ row, latest, faults }) {
  if (isLeftOut(row)) return panel("Games", null, nothing(LEFT_OUT));
  const all = (label, faults) =>
    h("a", { href: gamesAddress({ bot: row.name, version: row.version, faults }) }, label);
  return [
    panel("Latest games", all("All its games", false), gameTable(latest, [row.name])),
    panel("Latest faults", faults.length > 0 && all("All its faults", true), faultTable(faults, [row.name])),
  ];
}

const history = ({ row, history }) =>
  row.bound ? nothing("Its results are one-sided, so only a bound is known.") : eloChart(history);

function standing({ row, bots, listed }) {
  if (row.status !== "rated") return ["Not rated: ", words(row.reason)];
  if (listed) return row.rank ? `Ranked ${row.rank} of ${bots}` : "Not yet rated";
  const state = row.state === "retired" ? "Retired" : "Replaced by another version";
  return row.counts ? state : `${state} · its games no longer count`;
}

export function versionLink({ name, version, label }, current = false) {
  return h(
    "a",
    { href: botAddress(name, version), title: label, "aria-current": current && "page" },
    `v${version ?? 1} `,
    words(label.length > 16 ? `${label.slice(0, 15)}…` : label),
  );
}

const date = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export const arrival = ({ arrived }) => (arrived === null ? "-" : date.format(1000 * arrived));

function versions({ row: shown, versions: rows, served }) {
  const line = (row) => [
    [versionLink(row, row.version === shown.version), h("span.faint", ` ${row.state}`)],
    [elo(row), row.margin && h("span.faint", ` ±\u00a0${row.margin}`)],
    row.games,
    row.wins,
    faults(row),
    arrival(row),
  ];
  // Only a server knows when a bot was sent. A league or a final meets it when it is run.
  const header = ["Version", "Elo", "Games", "Wins", "Faults", served ? "Arrived" : "First run"];
  return h("div.versions", figures(header, rows.map(line)));
}

function splits(title, label, rows) {
  return rows.length > 0 && panel(title, null, figures([label, "Games", "Wins", "Place"], rows));
}

function rivals(pairs) {
  if (!pairs.length) return nothing("It has no rival in the table.");
  return [
    figures(
      ["Rival", "Met", "Ahead", "Gap", "±", "Stronger"],
      pairs.map((pair) => [
        botLink(pair.other),
        pair.met,
        pair.ahead,
        pair.gap,
        pair.margin,
        pair.stronger,
      ]),
    ),
    h(
      "p.note",
      "Ahead: how often it finished above that rival. The Elo gap, and the chance that it is the stronger, draw on all games.",
    ),
  ];
}
