// The page of one bot.

import { h, words } from "./dom.js";
import { setTitles } from "./frame.js";
import { faultTable, gameTable, gamesAddress } from "./games.js";
import { botAddress, botLink, eloChart, figures, nothing, numberedPager, panel } from "./parts.js";
import { elo, faults, light } from "./standings.js";

export function botView(bot) {
  const { row } = bot;
  const all = (label, faulted) => h("a", { href: gamesAddress(row.name, faulted) }, label);
  const tile = (label, ...value) => h("div.panel", h("dt", label), h("dd", value));
  setTitles(bot.name, row.name);
  return [
    h(
      "div.title",
      h(
        "div",
        h("h1", light(row.online), words(row.name)),
        h("p.faint", standing(bot), row.owner && [" · entered by ", words(row.owner)]),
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
        panel("Latest games", all("All its games", false), gameTable(bot.latest, row.name)),
        panel(
          "Latest faults",
          bot.faults.length > 0 && all("All its faults", true),
          faultTable(bot.faults, row.name),
        ),
        panel(
          "Head to head",
          null,
          rivals(bot.rivals),
          numberedPager(botAddress(row.name), bot.paging),
        ),
      ),
      h(
        "div.column",
        panel("Elo by games played", null, eloChart(bot.history)),
        panel("By board", null, splits("Board", bot.by_board)),
        panel("By starting order", null, splits("Start", bot.by_start)),
        panel("Think times", null, figures(null, bot.times)),
      ),
    ),
  ];
}

function standing({ row, bots, retired }) {
  if (retired) return "Retired";
  return row.rank ? `Ranked ${row.rank} of ${bots}` : "Not yet rated";
}

function splits(label, rows) {
  return rows.length ? figures([label, "Games", "Wins", "Place"], rows) : nothing("No games yet.");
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
