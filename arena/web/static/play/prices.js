// The cities that can be chosen, marked on the map with what each would cost.

import { h } from "../shared/dom.js";

const HEIGHT = 22; // in the map's units

export function markCities(map, cities = []) {
  for (const old of map.element.querySelectorAll(".price")) old.remove();
  for (const old of map.element.querySelectorAll(".open")) old.classList.remove("open");
  for (const { city, cost, why } of cities) {
    const row = map.cities.get(city);
    if (!why) row.parentNode.classList.add("open");
    if (Number.isInteger(cost)) row.append(price(row, cost, why));
  }
}

/** The choice that a click on the map means. On a metropolis's name, it is the better half. */
export function cityAt(target, cities) {
  const rows = target.closest("[data-city]")
    ? [target.closest("[data-city]")]
    : [...target.closest(".pg-site").querySelectorAll("[data-city]")];
  const meant = cities.filter(({ city }) => rows.some((row) => row.dataset.city === city));
  return meant.find(({ why }) => !why) ?? meant[0] ?? { why: "That area is not in this game." };
}

/** It covers the row's last slot while that is free, and so hides no neighbour. */
function price(row, cost, why) {
  const slot = [...row.querySelectorAll(".pg-slot rect")].at(-1);
  const width = Math.max(10 * `${cost}`.length + 10, HEIGHT);
  const [x, y] = [slot.x.baseVal.value - 1, slot.y.baseVal.value - 1];
  return h(
    "g.price",
    { class: Boolean(why) && "dear" },
    h("rect", { x, y, width, height: HEIGHT, rx: HEIGHT / 2 }),
    h("text", { x: x + width / 2, y: y + HEIGHT / 2, dy: ".35em" }, cost),
  );
}
