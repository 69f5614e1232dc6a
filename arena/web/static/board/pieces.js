// The things on the table: players' tokens, fuel and plants.

import { h } from "../shared/dom.js";

const HYBRID = ["gas", "oil"];

/** Its colour comes from the map's style, so the two always agree. */
export const token = (game, owner) =>
  h("span.token", { "data-pg-owner": owner }, game.letters[owner]);

export const fuelIcon = (fuel) => h("span.fuel", { "data-fuel": fuel });

export function plantCard(game, number, ...marks) {
  const { fuel, burns, powers } = game.plants[number];
  const burning = burns
    ? `burns ${burns} ${fuel === "hybrid" ? HYBRID.join(" or ") : fuel}`
    : "needs no fuel";
  const title = `Plant ${number}: ${burning}, powers ${powers}`;
  return h(
    "span.plant",
    { "data-plant": number, "data-fuel": fuel, title, role: "img" },
    h("b", number),
    h("span.kind", fuel),
    h(
      "span.yield",
      burns > 0 && burns,
      (fuel === "hybrid" ? HYBRID : [fuel]).map(fuelIcon),
      h("span.arrow"),
      powers,
    ),
    marks,
  );
}
