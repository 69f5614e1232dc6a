// Shows the view that the address names, and keeps it up to date.

import { showReplay } from "../board/replay.js";
import { liveView } from "../live/live.js";
import { h, patch } from "../shared/dom.js";
import { address, offerThemes, setTitles } from "../shared/frame.js";
import { signInForm } from "../team/signin.js";
import { signUpForm } from "../team/signup.js";
import { teamView } from "../team/team.js";
import { offerTeamwork } from "../team/teamwork.js";
import { botView } from "./bot.js";
import { gamesView } from "./games.js";
import { leagueView } from "./league.js";
import { panel } from "./parts.js";
import { released, rememberScroll } from "./reading.js";
import { offerSearch } from "./search.js";
import { ask, callIn, dataPath, lastAnswer, mode, nextSecond } from "./server.js";

const main = document.querySelector("main");
let visit = new AbortController();
let shownPath = null;
let edition = null; // of the results, when the replay on show was read
let refresh = () => {};

function route() {
  const { path, query } = address();
  const restoreScroll = rememberScroll();
  const game = path.match(/^\/games\/(\d+)$/)?.[1];
  if (game && path === shownPath) return; // the viewer follows the move itself
  visit.abort();
  visit = new AbortController();
  [shownPath, edition, refresh] = [path, null, () => {}];
  document.querySelector("#restarted").hidden = true;
  main.replaceChildren();
  markTab(path === "/games" && query.has("faults") ? "/games?faults" : path);
  const live = (route, fields, view) =>
    follow(dataPath(route, fields), (data) => patch(main, view(data, query)), restoreScroll);
  const name = botName(path);
  if (game) follow(dataPath("replay", { game }), watch, restoreScroll);
  else if (name) live("bot", [...query, ["name", name]], botView);
  else if (path === "/games") live("games", query, gamesView);
  else if (path === "/") live("league", query, leagueView);
  else if (path === "/live") followLive(query, restoreScroll);
  else if (path === "/team" && mode === "contest") followTeam(restoreScroll);
  else say("There is no such page.");
}

function followLive(query, restoreScroll) {
  const view = liveView(query, visit.signal);
  main.replaceChildren(view.element);
  follow(dataPath("live"), view.show, restoreScroll, view.showTrouble);
}

function followTeam(restoreScroll) {
  let page = null;
  const show = (latest = page) => patch(main, teamView((page = latest)));
  offerTeamwork(main, () => page && show(), visit.signal);
  follow(dataPath("team"), show, restoreScroll);
}

function askForToken() {
  visit.abort();
  const form = signInForm("This contest is shown only to those who have a token.");
  main.replaceChildren(h("div.locked", panel("Sign in", null, form, h("details", h("summary", "I have an invite"), signUpForm()))));
}

function watch(game) {
  edition = game.edition ?? "";
  const askReview = async (seat) =>
    JSON.parse(await ask(dataPath("review", { game: game.id, seat, edition: game.edition })));
  showReplay(main, game, visit.signal, mode === "exported" ? {} : { askReview });
}

/** Ask again and again until the visitor moves on, or until a replay, which never changes, has come. */
async function follow(path, show, restoreScroll, showTrouble = replaceView) {
  const { signal } = visit;
  let last = null;

  async function update() {
    const text = (await ask(path)) ?? lastAnswer(path);
    if (last !== null) await released();
    if (signal.aborted || edition !== null || (last !== null && (text ?? last) === last)) return;
    const data = JSON.parse(text);
    if (data?.locked) askForToken();
    else if (!data || data.message) showTrouble(data);
    else show(data);
    if (last === null) restoreScroll();
    last = text ?? "";
  }

  refresh = update;
  await update();
  while (!signal.aborted && edition === null) {
    await nextSecond();
    if (mode === "exported" && last) return; // its files never change
    if (!document.hidden && !signal.aborted) await update();
  }
}

/** `answer` has a message in place of the data, or is null if the server has gone. */
function replaceView(answer) {
  if (answer) say(answer.message);
  else showLastTable();
}

/** Better than an empty page, when the server has gone and never sent what was asked for. */
function showLastTable() {
  const table = JSON.parse(lastAnswer(dataPath("league")));
  if (table?.rows) patch(main, leagueView(table));
}

async function onStatus(status) {
  document.querySelector("#restarted").hidden = edition === null || edition === status.edition;
  if (status.closing && edition === null) await refresh();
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
offerSearch();
addEventListener("hashchange", route);
addEventListener("tokenchange", () => {
  shownPath = null;
  route();
});
route();
if (mode !== "exported") callIn(onStatus);
