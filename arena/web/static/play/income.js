// What powering each number of cities pays.

import { h } from "../shared/dom.js";

/** It marks the size of the person's network. */
export function incomeTable({ income, humans, positions }) {
  const { players, to_move } = positions.at(-1);
  const seat = humans.includes(to_move) ? to_move : humans[0];
  const step = (pay, cities) =>
    h(
      "li",
      { "aria-current": cities === players[seat]?.cities && "true", title: `Powering ${cities} pays ${pay} Elektro` },
      h("span.faint", cities),
      h("b", pay),
    );
  return [
    h("div", h("h2", "Income"), h("span.faint", "by cities powered")),
    h("ol", income.map(step)),
  ];
}
