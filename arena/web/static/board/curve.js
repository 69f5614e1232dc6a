// Each seat's chance of winning through a game, with a cursor at the move on show.

import { h, patch, percent, whole } from "../shared/dom.js";
import { token } from "./pieces.js";

const EXPLAINED = "A quick estimate of each seat's chance of winning, as of the dots on the curve";
const MARK = { width: 0.025, height: 0.26 }; // about how much of the curve a mark covers
const NUDGES = Array.from({ length: 20 }, (_, n) => [n / 20, -n / 20]).flat(); // the smallest first

/** A click or a drag calls `go(n)`. Without `go` it is only to look at. */
export function createCurve(game, go) {
  const { curve, last, seats } = game;
  const across = (moves) => moves / (last || 1);
  const place = (moves, chance) => `left:${percent(across(moves))};top:${percent(1 - chance)}`;
  const point = (moves, chance) => `${1000 * across(moves)} ${1000 * (1 - chance)}`;
  const line = (_, seat) =>
    h("path", {
      "data-pg-owner": seat,
      d: `M${curve.map(({ moves, chances }) => point(moves, chances[seat])).join("L")}`,
    });
  const [figures, now, marks] = [h("div.chances", { title: EXPLAINED }), h("div"), h("div")];
  const plot = h(
    "div.graph",
    { class: go && "steers" },
    game.rounds.map(({ start }) => h("span.round-start", { style: `left:${percent(across(start))}` })),
    h(
      "svg",
      { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", role: "img", "aria-label": "Win chances" },
      seats.map(line),
    ),
    now,
    marks,
  );
  const top = h("div.over-graph", figures);

  function show(n) {
    const { moves, chances } = curve.findLast((each) => each.moves <= n);
    patch(
      figures,
      h("span.faint", "Win chance"),
      chances.map((chance, seat) =>
        h("span.chance", token(game, seat), h("b", `${whole(100 * chance)}%`)),
      ),
    );
    patch(
      now,
      h("span.needle", { style: `left:${percent(across(n))}` }),
      chances.map((chance, seat) => h("span.dot", { "data-pg-owner": seat, style: place(moves, chance) })),
    );
  }

  /** Puts a button on a seat's line for each `{ seat, moves, attributes, label }`, or else near it. */
  function mark(spots) {
    const taken = [];
    const button = ({ seat, moves, attributes, label }) => {
      const isFree = (y) =>
        taken.every((other) => across(Math.abs(other.moves - moves)) > MARK.width || Math.abs(other.y - y) > MARK.height);
      const tries = NUDGES.map((nudge) => height(seat, moves) + nudge);
      const y = tries.find((each) => each >= 0 && each <= 1 && isFree(each)) ?? tries[0];
      taken.push({ moves, y });
      return h("button", { type: "button", tabindex: -1, "data-pg-owner": seat, style: place(moves, y), ...attributes }, label);
    };
    patch(marks, spots.map(button).reverse());
  }

  function height(seat, moves) {
    const index = curve.findLastIndex((each) => each.moves <= moves);
    const [from, to = from] = curve.slice(index, index + 2);
    const share = (moves - from.moves) / (to.moves - from.moves || 1);
    return from.chances[seat] + share * (to.chances[seat] - from.chances[seat]);
  }

  function steer({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    go(Math.round(((clientX - left) / width) * last));
  }

  if (go) {
    plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || event.target.closest("button")) return;
      plot.setPointerCapture(event.pointerId);
      steer(event);
    });
    plot.addEventListener("pointermove", (event) => plot.hasPointerCapture(event.pointerId) && steer(event));
  }
  return { element: h("div.curve", top, plot), top, show, mark };
}
