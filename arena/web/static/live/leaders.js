// The top of the table, with who has climbed, who has fallen and who has just come.

import { distinct } from "../league/parts.js";
import { elo, light } from "../league/standings.js";
import { h, patch, percent, sentence, versionTag, words } from "../shared/dom.js";

const MOST_ROWS = 10;
const FEWEST_ROWS = 6; // A shorter table leaves room, rather than grow rows of any height.
const MOST_NEWCOMERS = 2;
const CHANGE_LASTS = 20_000; // milliseconds, as is the next
const NEW_FOR = 60_000;

export function createLeaders() {
  const [top, list, foot] = [h("div.top"), h("div.ranking", { role: "list" }), h("div.foot")];
  const lines = new Map(); // by name; a bot keeps its element, so that it slides to its new place
  const changes = new Map(); // by name: the rank that it had, and until when that is shown
  const newcomers = new Map(); // by their `arrival`: until when they are called new
  let league = null;

  function show(latest) {
    if (league) {
      noteChanges(league, latest);
      noteNewcomers(league, latest);
    }
    league = latest;
    draw();
  }

  function noteChanges(before, now) {
    const ranks = new Map(before.rows.map(({ name, rank }) => [name, Number(rank)]));
    for (const { name, rank } of now.rows) {
      // A bot that was not among the rows came from somewhere below them.
      const was = ranks.get(name) ?? (before.bots > before.rows.length ? Infinity : 0);
      if (was && rank && was !== Number(rank)) {
        changes.set(name, { from: changes.get(name)?.from ?? was, until: Date.now() + CHANGE_LASTS });
      }
    }
  }

  function noteNewcomers(before, now) {
    const last = before.newest[0]?.arrival ?? 0;
    for (const { arrival } of [...now.rows, ...now.newest]) {
      if (arrival > last) newcomers.set(arrival, { until: Date.now() + NEW_FOR });
    }
  }

  function draw() {
    for (const news of [changes, newcomers]) {
      for (const [key, { until }] of news) if (until <= Date.now()) news.delete(key);
    }
    if (!league) return;
    const rows = league.rows.slice(0, MOST_ROWS);
    const come = league.newest.filter(({ arrival }) => newcomers.has(arrival)).slice(0, MOST_NEWCOMERS);
    patch(top, heading(league));
    drawRows(rows);
    patch(foot, come.map(welcome), come.length < MOST_NEWCOMERS && summary(league, rows.length));
  }

  function drawRows(rows) {
    const names = rows.map(({ name }) => name);
    for (const [name, line] of lines) {
      if (names.includes(name)) continue;
      line.remove();
      lines.delete(name);
    }
    list.style.setProperty("--rows", Math.max(rows.length, FEWEST_ROWS));
    rows.forEach((row, place) => {
      if (!lines.has(row.name)) lines.set(row.name, list.appendChild(h("div.leader", { role: "listitem" })));
      const line = lines.get(row.name);
      line.style.setProperty("--place", place);
      line.ariaPosInSet = place + 1;
      const news = newcomers.has(row.arrival) ? h("span.news.new", "new") : change(row, changes.get(row.name));
      patch(line, cells(row, distinct(row.name, names), news));
    });
  }

  function say(message) {
    league = null;
    drawRows([]);
    patch(top, h("h1", "Standings"), h("p.faint", { role: "status" }, message));
    patch(foot);
  }

  say("Waiting for the results…");
  return { element: h("section.panel.leaders", top, list, foot), show, draw, say };
}

function heading({ name, progress, ended }) {
  return [
    h(
      "div.named",
      h("h1", words(name || "Standings")),
      progress && h("span.live", "Live"),
      ended === "Finished" && h("span.finished", ended),
    ),
    typeof progress?.share === "number" && h("div.bar", h("div", { style: `width:${percent(progress.share)}` })),
  ];
}

const cells = (row, label, news) => [
  h("span.rank.faint", row.rank),
  h("span.who", { title: row.name }, words(label), versionTag(row.version), light(row.online && null, row.postponed)),
  news ?? h("span"),
  h("b.elo", elo(row)),
  h("span.margin.faint", row.margin && `±${row.margin}`),
];

function change({ rank }, changed) {
  const places = changed && rank ? changed.from - rank : 0;
  if (places > 0) return h("span.news.up", "▲", Number.isFinite(places) && places);
  return places < 0 ? h("span.news.down", "▼", -places) : null;
}

const welcome = ({ name, version, rank }) =>
  h(
    "p.newcomer",
    h("span.news.new", "new"),
    h("span.who", words(name), versionTag(version)),
    h("span.faint", rank ? `#${rank}` : "not yet rated"),
  );

function summary({ facts, ended, bots }, shown) {
  const stopped = ended !== "Finished" && ended;
  const parts = [bots > shown && `Top ${shown}`, stopped || facts[0], ...facts.slice(1)];
  return h("p.faint.facts", bots ? sentence(parts.filter(Boolean).join(" · ")) : "No bots yet.");
}
