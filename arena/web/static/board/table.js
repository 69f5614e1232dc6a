// The map and the panels around it, which a replay and a game in progress share.

import { h, patch, words } from "../shared/dom.js";
import { createMap } from "./map.js";
import { fuelTracks, market } from "./market.js";
import { PHASES, caption, moveList } from "./moves.js";
import { players } from "./players.js";

/** `controls` go under the map. `show` takes the game again, since one in progress grows. */
export function createTable(first, controls) {
  const map = createMap(first);
  const [status, said] = [h("div.status"), h("div.caption")];
  const [holdings, plants, fuel] = ["Players", "Plant market", "Fuel"].map((name) =>
    h("section.panel", { "aria-label": name }),
  );
  const list = h("ol.moves", { "aria-label": "Moves" });
  const element = h(
    "div.replay",
    h(
      "div.stage",
      h(
        "div.headline",
        h("h1", `Game ${first.id} `, h("span.faint", words(first.board)), first.void && [" ", h("span.tag.bad", { title: first.verdict }, "Does not count")]),
        map.zoom,
        status,
      ),
      map.element,
      h("section.panel.deck", said, controls),
    ),
    h("div.side", holdings, plants, fuel, h("section.panel.log", list)),
  );

  function show(game, n) {
    const position = game.positions[n];
    patch(status, stage(position));
    patch(said, caption(game, n));
    patch(holdings, players(game, n));
    patch(plants, market(game, position));
    patch(fuel, fuelTracks(game, position));
    patch(list, moveList(game, n));
    map.show(game, n);
    showCurrentMove();
  }

  function showCurrentMove() {
    const current = list.querySelector(".current");
    list.scrollTop = current
      ? current.offsetTop - (list.clientHeight - current.offsetHeight) / 2
      : 0;
  }

  new ResizeObserver(showCurrentMove).observe(list);
  return { element, map, caption: said, list, show };
}

function stage({ round, step, phase }) {
  const usual = ["auction", "resources", "building", "bureaucracy"];
  const shown = usual.includes(phase) ? usual : [phase];
  return [
    h("strong.round", `Round ${round}`),
    h("strong.step", `Step ${step}`),
    h(
      "ol.phases",
      shown.map((each) => h("li", { "aria-current": each === phase && "step" }, PHASES[each])),
    ),
  ];
}
