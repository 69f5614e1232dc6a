// Each seat's chance of winning through a game, with a cursor at the move on show.

import { h, patch, percent } from "../shared/dom.js";
import { token } from "./pieces.js";

const EXPLAINED = "Each seat's chance of winning, if good players go on from the last dot";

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
        h("span.chance", token(game, seat), h("b", `${Math.round(100 * chance)}%`)),
      ),
    );
    patch(
      now,
      h("span.needle", { style: `left:${percent(across(n))}` }),
      chances.map((chance, seat) => h("span.dot", { "data-pg-owner": seat, style: place(moves, chance) })),
    );
  }

  /** Puts a button on a seat's line for each of `{ seat, moves, attributes, label }`. */
  function mark(spots) {
    const button = ({ seat, moves, attributes, label }) =>
      h(
        "button",
        { type: "button", tabindex: -1, "data-pg-owner": seat, style: place(moves, height(seat, moves)), ...attributes },
        label,
      );
    patch(marks, spots.map(button));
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
