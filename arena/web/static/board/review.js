// Asking for a game's review, and showing its mistakes: in a list, on the curve and on the table.

import { h, patch, sentence, whole, words } from "../shared/dom.js";
import { token } from "./pieces.js";

const ASK_EVERY = 500; // milliseconds
const ON_CURVE = 6; // the worst mistakes
const GRADES = [
  { from: 20, sign: "??", name: "blunder" },
  { from: 10, sign: "?", name: "mistake" },
  { from: 0, sign: "?!", name: "inaccuracy" },
];

/** It adds itself to the viewer's parts. Call `show(n)` once the table shows position n. */
export function createReview(game, { table, curve, transport }, ask, signal) {
  const reviewed = new Map(); // each seat's mistakes
  let mistakes = []; // the worst first
  let chosen = null;
  let asking = false;
  let status = "";
  let problem = "";

  const whom = h(
    "select",
    { "aria-label": "Whom to review" },
    h("option", { value: "" }, "Everyone"),
    game.seats.map(({ name }, seat) => h("option", { value: seat }, `${game.letters[seat]} ${name}`)),
  );
  const start = h("button.start-review", { type: "button" }, "Review");
  const onward = h("button", { type: "button", title: "Next mistake (M)", hidden: true }, "Next mistake");
  const refusal = h("p.refusal.bad", { role: "alert" });
  const tabs = ["Moves", "Mistakes"].map((name) => h("button", { type: "button" }, name));
  const tabRow = h("div.tabs", tabs);
  const list = h("ol.mistakes", { "aria-label": "Mistakes" });
  const log = table.list.parentNode;
  const wanted = () => (whom.value ? [Number(whom.value)] : [...game.seats.keys()]);

  async function request(seats) {
    if (asking) return;
    [asking, problem] = [true, ""];
    whom.value = seats.length === 1 ? seats[0] : "";
    log.prepend(tabRow, list);
    openTab(1);
    for (const seat of seats) if (!problem && !reviewed.has(seat)) await fetchSeat(seat);
    asking = false;
    if (reviewed.size === 0) openTab(0);
    refresh();
  }

  async function fetchSeat(seat) {
    let answer = { waiting: "" };
    for (let tries = 0; answer && "waiting" in answer; tries++) {
      status = ["Reviewing ", words(game.seats[seat].name), answer.waiting && ` (${answer.waiting})`, "…"];
      showList();
      if (tries) await new Promise((wake) => setTimeout(wake, ASK_EVERY));
      answer = signal.aborted ? null : await ask(seat);
    }
    if (!answer?.mistakes) {
      problem = answer?.message ?? "The server does not answer. Try again.";
      return;
    }
    reviewed.set(seat, answer.mistakes);
    mistakes = [...reviewed.values()].flat().sort((a, b) => b.cost - a.cost || a.move - b.move);
    refresh();
  }

  function refresh() {
    curve.mark(
      mistakes.slice(0, ON_CURVE).map((mistake) => ({
        seat: mistake.seat,
        moves: mistake.move - 1,
        label: grade(mistake).sign,
        attributes: { "data-mistake": mistake.move, title: summary(mistake) },
      })),
    );
    showList();
    table.show(game, transport.at());
    show(transport.at());
  }

  function showList() {
    const done = wanted().every((seat) => reviewed.has(seat));
    start.disabled = asking || done;
    start.textContent = asking ? "Reviewing…" : done ? "Reviewed" : problem ? "Try again" : "Review";
    refusal.textContent = problem;
    whom.hidden = start.hidden = reviewed.size === game.seats.length && mistakes.length > 0;
    onward.hidden = mistakes.length === 0;
    tabs[1].textContent = reviewed.size ? `Mistakes (${mistakes.length})` : "Mistakes";
    const clean = [...reviewed.keys()].filter((seat) => reviewed.get(seat).length === 0);
    patch(
      list,
      asking && h("li.faint", h("span", { role: "status" }, status)),
      mistakes.map((mistake) => h("li", row(game, mistake, mistake === chosen))),
      clean.map((seat) =>
        h("li.faint", token(game, seat), h("span", "No clear mistake by ", words(game.seats[seat].name), ".")),
      ),
    );
  }

  function openTab(index) {
    tabs.forEach((tab, n) => (tab.ariaPressed = n === index));
    log.classList.toggle("reviewing", index === 1);
  }

  /** The table has just been drawn afresh, but for the map. */
  function show(n) {
    if (chosen && n !== chosen.move - 1) {
      chosen = null;
      showList();
    }
    for (const mistake of mistakes) {
      const line = table.list.querySelector(`[data-move="${mistake.move}"]:not(.fault)`);
      line?.lastChild.before(badge(mistake));
    }
    for (const city of table.map.element.querySelectorAll(".played, .better")) {
      city.classList.remove("played", "better");
    }
    if (!chosen) return;
    patch(table.caption, explanation(game, chosen));
    for (const which of ["played", "better"]) highlight(table, game.positions[n], chosen, which);
  }

  function choose(mistake) {
    chosen = mistake;
    transport.go(mistake.move - 1);
    showList();
    const { played, better } = mistake.pieces;
    for (const city of [...played.cities, ...better.cities]) table.map.reveal(city);
    const row = list.querySelector("[aria-current]");
    const top = row.offsetTop - list.scrollTop;
    if (top < 0 || top + row.offsetHeight > list.clientHeight) list.scrollTop += top - list.clientHeight / 2;
    table.caption.scrollIntoView({ block: "nearest" });
    if (table.map.element.getBoundingClientRect().top < 0) table.map.element.scrollIntoView();
  }

  /** In the order of play. */
  function next() {
    const inOrder = mistakes.toSorted((a, b) => a.move - b.move);
    const after = chosen ? chosen.move : transport.at();
    if (inOrder.length) choose(inOrder.find(({ move }) => move > after) ?? inOrder[0]);
  }

  // This comes before the viewer's own listener, which would go to the move of a badge's line.
  table.element.addEventListener("click", (event) => {
    const move = Number(event.target.closest("[data-mistake]")?.dataset.mistake);
    if (!move) return;
    event.stopImmediatePropagation();
    choose(mistakes.find((mistake) => mistake.move === move));
  });
  start.addEventListener("click", () => request(wanted()));
  whom.addEventListener("change", showList);
  onward.addEventListener("click", next);
  tabs.forEach((tab, index) => tab.addEventListener("click", () => openTab(index)));
  curve.top.append(h("div.review-controls", whom, start, onward), refusal);
  return { request, show, next, showWorst: () => mistakes.length && choose(mistakes[0]) };
}

const grade = ({ cost }) => GRADES.find(({ from }) => cost >= from);
const points = ({ cost }) => `${whole(cost)} points`;
const summary = (mistake) => `Round ${mistake.round}: ${mistake.kind} cost ${points(mistake)}`;
const sign = (mistake) => h("span.grade", { class: grade(mistake).name, title: grade(mistake).name }, grade(mistake).sign);

const badge = (mistake) =>
  h("button.badge", { type: "button", "data-mistake": mistake.move, title: summary(mistake) }, sign(mistake));

const row = (game, mistake, isChosen) =>
  h(
    "button",
    { type: "button", "data-mistake": mistake.move, "aria-current": isChosen && "true", title: mistake.text },
    token(game, mistake.seat),
    h("span.what", h("span.faint", `Round ${mistake.round} `), mistake.kind),
    h("b", points(mistake)),
    sign(mistake),
  );

function explanation(game, mistake) {
  const from = whole(100 * mistake.chance + mistake.cost);
  const to = from - whole(mistake.cost); // The three figures must add up as they are shown.
  return h(
    "p.explained",
    token(game, mistake.seat),
    h(
      "span",
      h("strong", `Move ${mistake.move} cost ${points(mistake)}, from ${from}% to ${to}%. `),
      h("span.advice", sentence(mistake.text)),
      " ",
      h("span.key", h("span.played", "played"), " ", h("span.better", "better")),
    ),
  );
}

/** Marks the cities, plants and fuel of the turn that was "played", or of the "better" one. */
function highlight({ element, map }, { auction }, mistake, which) {
  const { cities, plants, fuel } = mistake.pieces[which];
  const bids = auction && mistake[which][0].startsWith("bid");
  for (const city of cities) map.cities.get(city).parentNode.classList.add(which);
  for (const plant of bids ? [auction.plant] : plants) {
    element.querySelector(`.side [data-plant="${plant}"]`)?.classList.add(which);
  }
  for (const [kind, count] of Object.entries(fuel)) {
    element.querySelector(`[data-track="${kind}"] th`).append(h("b", { class: which, title: which }, count));
  }
}
