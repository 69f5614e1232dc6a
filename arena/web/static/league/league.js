// The front page.

import { h, percent, sentence } from "../shared/dom.js";
import { setTitles } from "../shared/frame.js";
import { inLocalTime } from "../team/times.js";
import { gameTable } from "./games.js";
import { markSheet } from "./marks.js";
import { botLink, distinct, eloChart, nothing, numberedPager, panel } from "./parts.js";
import { standings } from "./standings.js";

export function leagueView(league) {
  setTitles(league.name, "Standings");
  const some = (count) => count > 0 && count < league.bots && `${count} of ${league.bots} bots`;
  return [
    h(
      "div.title",
      h("div", h("h1", "Standings"), h("p.faint.facts", sentence(league.facts.join(" · ")))),
      league.progress && progress(league.progress),
      league.ended && h("p.ended", league.ended),
    ),
    league.terms && h("p.terms", inLocalTime(league.terms.join(" ")), " ", h("a", { href: "#/team" }, "How to enter")),
    !league.progress && league.marks?.warning && h("p.terms.bad", league.marks.warning),
    h(
      "div.columns",
      h(
        "div.column",
        h(
          "section.panel",
          league.rows.length ? h("div.scrolls.table", standings(league)) : nothing("No bots yet."),
          league.notes.map((note) => h("p.note", sentence(note))),
          numberedPager("#/", league.paging),
        ),
        league.marks?.rows.length > 0 && markSheet(league.marks),
        panel("Latest games", h("a", { href: "#/games" }, "All games"), gameTable(league.latest)),
      ),
      h(
        "div.column",
        panel("Elo by games played", some(league.history.lines.length), eloChart(league.history)),
        panel("Head to head", some(league.grid.length), headToHead(league.grid)),
      ),
    ),
  ];
}

function progress({ words: facts, share }) {
  return h(
    "div.progress",
    h(
      "p",
      h("span.live", "Live"),
      facts.map((fact, n) => h("span", n < facts.length - 1 ? `${fact} · ` : fact)),
    ),
    share !== null && h("div.bar", h("div", { style: `width:${percent(share)}` })),
  );
}

function headToHead(grid) {
  if (grid.length < 2) return nothing("There is no pair of bots to compare.");
  const names = grid.map(({ bot }) => bot);
  const cell = (row, other) => {
    const pair = row.rivals.find((rival) => rival.other === other.bot);
    if (!pair || pair.score === null) return h("td.faint", pair && "-");
    const title = `\u2068${row.bot}\u2069 finished above \u2068${other.bot}\u2069 in ${pair.ahead} of ${pair.met} meetings`;
    const style = `--lean:${percent(Math.abs(pair.score - 0.5))}`;
    return h(
      "td",
      { class: pair.score > 0.5 ? "ahead" : "behind", title, style },
      pair.ahead.replace("%", ""),
    );
  };
  return [
    h(
      "div.scrolls",
      h(
        "table.grid",
        { class: grid.length > 9 && "dense", style: `--bots:${grid.length}` },
        h(
          "thead",
          h(
            "tr",
            h("td"),
            grid.map(({ bot }, n) => h("th", { title: bot }, n + 1)),
          ),
        ),
        h(
          "tbody",
          grid.map((row, n) =>
            h(
              "tr",
              h("th", { scope: "row" }, h("span.faint", n + 1), botLink(row.bot, null, distinct(row.bot, names))),
              grid.map((other) => cell(row, other)),
            ),
          ),
        ),
      ),
    ),
    h("p.note", "How often, in percent, the row's bot finished above the column's."),
  ];
}
