// Cities, capacity and money at the end of each round.

import { chart } from "../shared/chart.js";
import { h } from "../shared/dom.js";
import { token } from "./pieces.js";

const FIGURES = { cities: "Cities", capacity: "Capacity", money: "Money" };

export function growthCharts(game, n) {
  // Round 0 is the opening, and a round ends where the next starts.
  const stops = [...game.rounds.map(({ start }) => start), game.last];
  const round = Math.min(
    stops.findLastIndex((stop) => stop <= n),
    stops.length - 2,
  );
  const cursor = round + (n - stops[round]) / (stops[round + 1] - stops[round] || 1);
  const before = game.opening.round - 1; // a game may start from any position
  return Object.entries(FIGURES).map(([figure, name]) => {
    const lines = game.seats.map((_, seat) => ({
      ys: stops.map((stop) => game.positions[stop].players[seat][figure]),
      label: token(game, seat),
      look: { "data-pg-owner": seat },
    }));
    const range = [0, Math.max(...lines.flatMap(({ ys }) => ys), 1) * 1.05];
    const title = `${name} after each round`;
    return h(
      "section.panel",
      h("div.heading", h("h2", title)),
      chart({ title, xs: stops.map((_, n) => before + n), lines, range, cursor: before + cursor }),
    );
  });
}
