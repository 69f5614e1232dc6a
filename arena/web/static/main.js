// Shows the view that the address names, and keeps it up to date.

import { botView } from "./bot.js";
import { h, patch } from "./dom.js";
import { address, offerThemes, setTitles } from "./frame.js";
import { gamesView } from "./games.js";
import { leagueView } from "./league.js";
import { showReplay } from "./replay.js";

const POLL = 1000; // milliseconds
const main = document.querySelector("main");
let visit = new AbortController();
let shownPath = null;

function route() {
  const { path, query } = address();
  const game = path.match(/^\/games\/(\d+)$/)?.[1];
  if (game && path === shownPath) return; // the viewer follows the move itself
  visit.abort();
  visit = new AbortController();
  shownPath = path;
  main.replaceChildren();
  markTab(path === "/games" && query.has("faults") ? "/games?faults" : path);
  const live = (view) => (data) => patch(main, view(data, query));
  const name = botName(path);
  if (game) follow(`replay?game=${game}`, (data) => showReplay(main, data, visit.signal), true);
  else if (name) follow(`bot?${new URLSearchParams([...query, ["name", name]])}`, live(botView));
  else if (path === "/games") follow(`games?${query}`, live(gamesView));
  else if (path === "/") follow(`league?${query}`, live(leagueView));
  else say("There is no such page.");
}

/** Ask again and again until the visitor moves on, or with `once` until the first real answer. */
async function follow(what, show, once = false) {
  const { signal } = visit;
  let last = null;
  while (!signal.aborted) {
    const reply = document.hidden && last ? last : await ask(what);
    if (signal.aborted) return;
    document.querySelector("#offline").hidden = reply !== null;
    if (reply && reply.text !== last?.text) {
      const data = JSON.parse(reply.text);
      if (data.message) say(data.message);
      else show(data);
      if (reply.refused || (once && !data.message)) return;
      last = reply;
    }
    await new Promise((wake) => setTimeout(wake, POLL));
  }
}

async function ask(what) {
  try {
    const response = await fetch(`data/${what}`, { signal: AbortSignal.timeout(30_000) });
    // Anything else comes from a proxy that cannot reach the server.
    if (response.headers.get("content-type") !== "application/json") return null;
    return { text: await response.text(), refused: !response.ok && response.status < 500 };
  } catch {
    return null;
  }
}

function botName(path) {
  try {
    return decodeURIComponent(path.match(/^\/bots\/(.+)$/)?.[1] ?? "");
  } catch {
    return "";
  }
}

function markTab(path) {
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.hash === `#${path}` ? "page" : null;
  }
}

function say(message) {
  setTitles(document.querySelector("#league").textContent);
  patch(main, h("p.message", { role: "status" }, message));
}

offerThemes();
addEventListener("hashchange", route);
route();
