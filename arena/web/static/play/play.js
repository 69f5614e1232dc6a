// A game with a person's seat: shows it, and turns clicks and keys into moves.

import { unpack } from "../board/game.js";
import { growthCharts } from "../board/growth.js";
import { token } from "../board/pieces.js";
import { createTable } from "../board/table.js";
import { h, patch, words } from "../shared/dom.js";
import { offerThemes, setTitles } from "../shared/frame.js";
import { controls, firstPick, pickMove, pickPlant } from "./choices.js";
import { incomeTable } from "./income.js";
import { cityAt, markCities } from "./prices.js";
import { showReview } from "./reviewing.js";
import { connect } from "./session.js";

const KEYS = [
  ["Tab", "Next choice"],
  ["Enter", "Choose"],
  ["P", "Pass, or done", ".pass, [data-task=run] .primary"],
  ["U", "Take back", "[data-act=undo]"],
  ["H", "Hint", "[data-act=hint]"],
];
const TOO_SOON = 500; // milliseconds; a key that comes so soon was meant for the decision before

const main = document.querySelector("main");
const pace = document.querySelector("#pace");
const prompt = h("p.prompt", { tabindex: -1, role: "status" });
const [items, actions] = [h("div.items"), h("div.actions")];
const notice = h("p.notice", { role: "alert" });
const turn = h("div.turn", prompt, items, actions, notice);
const charts = h("div.growth");
const income = h("section.panel.income", { "aria-label": "Income" });
let [news, game, table, pick] = [null, null, null, {}];
let send = null;
let unanswered = 0;
let askedAt = 0; // when this decision came on the screen

function show(latest) {
  const decision = (each) => `${each?.game} ${each?.moves.length} ${each?.choices?.task}`;
  const [fresh, another] = [decision(latest) !== decision(news), latest.game !== news?.game];
  const drafted = fresh ? 0 : latest.draft.length - news.draft.length;
  const takenBack = drafted < 0 && news.draft.at(-1);
  if (fresh || drafted) say("");
  news = latest;
  const { setting, seats, verdict, choices } = news;
  game = unpack({ ...setting, seats, verdict, moves: [...news.moves, ...news.draft] });
  if (another) {
    table = createTable(game, turn);
    const keys = KEYS.map(([key, name]) => h("span", h("kbd", key), name));
    table.element.querySelector(".log").after(income);
    table.element.append(charts, h("p.keys.faint", keys), earlierGames());
    main.replaceChildren(table.element);
  }
  if (fresh) [pick, askedAt] = [choices ? firstPick(choices) : {}, Date.now()];
  pace.value = news.pace;
  setTitles("", choices ? "Your move" : `Game ${game.id}`);
  const focused = turn.contains(document.activeElement) || document.activeElement === document.body;
  showTurn();
  showTable(takenBack);
  patch(charts, verdict ? growthCharts(game, game.last) : []);
  markCities(table.map, choices?.cities);
  if (fresh) items.scrollTo(0, 0);
  // Not on a button: a key that is pressed once too often must not make the next move.
  // After a build, the same button is another city's.
  const replaced = fresh || (drafted > 0 && choices?.task === "build");
  if (focused && (replaced || !turn.contains(document.activeElement))) {
    prompt.focus({ preventScroll: true });
  }
}

/** The map follows the last build, except when the player takes one back to choose again. */
function showTable(takenBack) {
  const pane = table.map.element.querySelector(".pane");
  const { scrollLeft, scrollTop } = pane;
  table.show(game, game.last);
  if (takenBack) pane.scrollTo(scrollLeft, scrollTop);
  patch(income, incomeTable(game));
}

const reviewLink = (selector, id, label) => h(selector, { href: `?review=${id}` }, label);
const saveLink = (selector, id, label) => h(selector, { href: `replay.html?game=${id}`, download: true }, label);

function earlierGames() {
  const line = (id) => h("span", `Game ${id}: `, reviewLink("a", id, "review"), " or ", saveLink("a", id, "save"));
  return h("p.earlier.faint", Array.from({ length: game.id - 1 }, (_, n) => line(n + 1)));
}

function showTurn() {
  const { choices, verdict, draft } = news;
  const { to_move: seat, players } = game.positions[game.last];
  const button = (act, label, why) =>
    h("button", { type: "button", "data-act": act, "data-why": why, "aria-disabled": why && "true" }, label);
  main.dataset.task = choices?.task ?? (verdict ? "over" : "wait");
  if (!choices) {
    const save = saveLink("a.button", game.id, "Save the replay");
    const review = reviewLink("a.button.review", game.id, game.humans.length ? "Review my game" : "Review the game");
    patch(prompt, verdict ? "The game is over." : waiting(seat));
    patch(items);
    patch(actions, verdict ? [review, button("again", "Play again"), save] : []);
    return;
  }
  const shown = controls(game, choices, pick);
  const money = h("span.purse", h("b", players[seat].money), " Elektro");
  patch(prompt, token(game, seat), h("strong", choices.prompt), money);
  patch(items, shown.items);
  patch(
    actions,
    shown.actions,
    ["buy", "build"].includes(choices.task) &&
      button("undo", "Take back", !draft.length && "There is nothing that can be taken back."),
    button("hint", "Hint"),
  );
  const amount = actions.querySelector("input");
  if (amount && !Object.is(amount.valueAsNumber, pick.bid)) amount.value = pick.bid;
}

function waiting(seat) {
  if (seat === null) return "";
  const does = game.humans.includes(seat) ? " has no choice here…" : " is to move…";
  return [token(game, seat), h("span.faint", words(game.seats[seat].name), does)];
}

function say(text, kind = "bad") {
  notice.className = `notice ${kind}`;
  notice.textContent = text;
}

function notNow() {
  if (news.verdict) return "The game is over.";
  return news.choices ? `Not now. ${news.choices.prompt}` : "It is not your turn.";
}

function select(chosen) {
  if (chosen.why) return say(chosen.why === true ? notNow() : chosen.why);
  pick = chosen;
  say("");
  showTurn();
}

async function act(action, fields) {
  unanswered += 1;
  main.ariaBusy = "true";
  const answer = await send(action, fields);
  if (--unanswered === 0) main.ariaBusy = null;
  if (answer?.refusal || answer?.message) say(answer.refusal ?? answer.message);
  if (answer?.hint && news.choices && answer.hint.version === news.version) {
    select(pickMove(news.choices, pick, answer.hint.move));
    say(answer.hint.words, "hint");
    const move = answer.hint.move.replace(/^buy \d+/, "buy 1"); // a button buys one token
    turn.querySelector(`[data-play="${CSS.escape(move)}"]`)?.focus();
  }
}

const play = ({ move, why }) => (why ? say(why) : act("move", { move }));

function click({ target, detail }) {
  if (!news) return;
  const { choices } = news;
  const data = (name) => target.closest(`[data-${name}]`)?.dataset[name];
  // By the second click of two, the same place may hold the next decision's button.
  if (detail > 1 && !(data("step") || data("track") || target.closest(".buy, [data-act=undo]"))) return;
  if (data("why")) say(data("why"));
  else if (data("play")) play({ move: data("play") });
  else if (data("act")) act(data("act"));
  else if (data("way")) select({ ...pick, move: data("way") });
  else if (data("step")) {
    const { min, max } = actions.querySelector("input");
    const bid = (Math.round(pick.bid) || 0) + Number(data("step"));
    select({ ...pick, bid: Math.min(Math.max(bid, min), max) });
  } else if (data("plant")) {
    select(choices ? pickPlant(choices, pick, Number(data("plant"))) : { why: true });
  } else if (data("track")) {
    play(choices?.fuels?.find(({ fuel }) => fuel === data("track")) ?? { why: notNow() });
  } else if (target.closest(".pg-site")) {
    play(choices?.cities ? cityAt(target, choices.cities) : { why: notNow() });
  }
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !news) return;
  if (event.key === "Enter" && event.repeat) return event.preventDefault();
  const confirms = event.key === "Enter" && event.target.matches("input");
  const selector = confirms ? ".primary" : KEYS.find(([key]) => key === event.key.toUpperCase())?.[2];
  if (!selector) return;
  event.preventDefault();
  if (event.repeat) return;
  const button = actions.querySelector(selector);
  if (!button) return say(notNow());
  const moves = button.dataset.play && !button.dataset.why;
  if (moves && Date.now() - askedAt < TOO_SOON) say("This is a new decision. Press the key again if you mean it.");
  else button.click();
}

/** A city that is chosen from the list is shown on the map. */
function point({ target }) {
  const move = target.closest(".city")?.dataset.play;
  const city = move && news.choices?.cities?.find((each) => each.move === move)?.city;
  table.element.querySelector(".pointed")?.classList.remove("pointed");
  if (!city) return;
  table.map.cities.get(city).parentNode.classList.add("pointed");
  table.map.reveal(city);
}

function start() {
  main.append(h("p.message", { role: "status" }, "Starting the bots…"));
  send = connect(show);
  main.addEventListener("click", click);
  addEventListener("pointerdown", ({ target }) => target.closest(".stage") || say(""));
  addEventListener("keydown", press);
  for (const kind of ["pointerover", "focusin"]) turn.addEventListener(kind, point);
  actions.addEventListener("input", ({ target }) => select({ ...pick, bid: target.valueAsNumber }));
  pace.addEventListener("change", () => act("pace", { pace: pace.value }));
}

offerThemes();
const reviewed = new URLSearchParams(location.search).get("review");
if (reviewed) showReview(main, reviewed);
else start();
