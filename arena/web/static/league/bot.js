// The page of one bot.

import { h, versionTag, words } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { faultTable, gameTable, gamesAddress } from "./games.js";
import { botAddress, botLink, eloChart, figures, namesOwner, nothing, numberedPager, panel } from "./parts.js";
import { elo, faults, light } from "./standings.js";
import { statistics } from "./statistics.js";

export function botView(bot) {
  const { row } = bot;
  const own = { bot: row.name, version: row.version };
  const all = (label, faults) => h("a", { href: gamesAddress({ ...own, faults }) }, label);
  const tile = (label, ...value) => h("div.panel", h("dt", label), h("dd", value));
  setTitles(bot.name, row.name);
  return [
    h(
      "div.title",
      h(
        "div",
        h("h1", words(row.name), versionTag(row.version), light(row.online)),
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
        panel("Latest games", all("All its games", false), gameTable(bot.latest, [row.name])),
        panel(
          "Latest faults",
          bot.faults.length > 0 && all("All its faults", true),
          faultTable(bot.faults, [row.name]),
        ),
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
        bot.listed && panel("Elo by games played", null, eloChart(bot.history)),
        panel("By board", null, splits("Board", bot.by_board)),
        panel("By starting order", null, splits("Start", bot.by_start)),
        panel("Think times", null, figures(null, bot.times)),
      ),
    ),
    bot.stats && statistics(bot.stats),
  ];
}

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

function versions({ row: shown, versions: rows }) {
  const line = (row) => [
    [versionLink(row, row.version === shown.version), h("span.faint", ` ${row.state}`)],
    [elo(row), row.margin && h("span.faint", ` ± ${row.margin}`)],
    row.games,
    row.wins,
    faults(row),
    arrival(row),
  ];
  const header = ["Version", "Elo", "Games", "Wins", "Faults", "Arrived"];
  return h("div.versions", figures(header, rows.map(line)));
}

function splits(label, rows) {
  return rows.length ? figures([label, "Games", "Wins", "Place"], rows) : nothing("No games that count.");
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
