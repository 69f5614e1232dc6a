// The engine's drawing of the board, with its slots filled in for each position.

import { h } from "../shared/dom.js";

const READABLE = 0.45; // below this scale, the map starts zoomed in

export function createMap(game) {
  const svg = new DOMParser().parseFromString(game.map, "image/svg+xml").documentElement;
  const cities = new Map([...svg.querySelectorAll("[data-city]")].map((g) => [g.dataset.city, g]));
  const { width, height } = svg.viewBox.baseVal;
  const pane = h("div.pane", svg);
  const zoom = h("button.zoom", { type: "button" });
  const element = h("section.panel.map", { style: `--width:${width};--height:${height}` }, pane);
  const first = game.moves.find((move) => move.city)?.city;
  const inPlay = Object.keys(game.opening.slots);
  let focus = cities.get(first ?? inPlay[inPlay.length >> 1]);
  let shown = null;

  function setZoom(close) {
    element.classList.toggle("close", close);
    zoom.textContent = close ? "Whole map" : "Zoom in";
    if (focus) reveal(pane, focus);
  }

  function show(game, n) {
    const { slots } = game.positions[n];
    if (slots !== shown) {
      for (const [city, owners] of Object.entries(slots)) {
        if (owners !== shown?.[city]) fill(game, cities.get(city), owners);
      }
    }
    svg.querySelector(".built")?.classList.remove("built");
    const built = cities.get(game.moves[n - 1]?.city);
    built?.parentNode.classList.add("built");
    focus = cities.get(game.moves.findLast((move, at) => at < n && move.city)?.city) ?? focus;
    if (!shown) setZoom(Math.min(pane.clientWidth / width, pane.clientHeight / height) < READABLE);
    else if (slots !== shown) reveal(pane, focus);
    shown = slots;
  }

  zoom.addEventListener("click", () => setZoom(!element.classList.contains("close")));
  return { element, zoom, show, cities, reveal: (city) => reveal(pane, cities.get(city)) };
}

function fill(game, city, owners) {
  city.querySelectorAll(".pg-slot").forEach((slot, column) => {
    const owner = owners[column];
    if (owner === undefined) slot.removeAttribute("data-pg-owner");
    else slot.setAttribute("data-pg-owner", owner);
    slot.lastChild.textContent = game.letters[owner] ?? game.slot_costs[column];
  });
}

/** Scrolls the pane alone, and only if it must. */
function reveal(pane, city) {
  const [frame, box] = [pane.getBoundingClientRect(), city.parentNode.getBoundingClientRect()];
  if (
    box.left < frame.left ||
    box.right > frame.right ||
    box.top < frame.top ||
    box.bottom > frame.bottom
  ) {
    pane.scrollBy(
      box.x + box.width / 2 - (frame.x + frame.width / 2),
      box.y + box.height / 2 - (frame.y + frame.height / 2),
    );
  }
}
