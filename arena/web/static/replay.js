// The replay viewer. It shows the positions that it is given, and knows no rule.

import { h, patch, words } from "./dom.js";
import { address, setTitles } from "./frame.js";
import { unpack } from "./game.js";
import { growthCharts } from "./growth.js";
import { createMap } from "./map.js";
import { fuelTracks, market } from "./market.js";
import { PHASES, caption, moveList } from "./moves.js";
import { players } from "./players.js";
import { createTransport } from "./transport.js";

const ADDRESS_DELAY = 350; // milliseconds; browsers refuse an address that changes much faster

/** It stops, and lets go of the keyboard, when `signal` is aborted. */
export function showReplay(main, data, signal) {
  const game = unpack(data);
  const map = createMap(game);
  const transport = createTransport(game, show, signal);
  const [status, said] = [h("div.status"), h("div.caption")];
  const [table, plants, fuel] = ["Players", "Plant market", "Fuel"].map((name) =>
    h("section.panel", { "aria-label": name }),
  );
  const [list, charts] = [h("ol.moves", { "aria-label": "Moves" }), h("div.growth")];
  let pending = null;
  let known = null;

  function show(n) {
    map.show(n);
    patch(status, stage(game.positions[n]));
    patch(said, caption(game, n));
    patch(table, players(game, n));
    patch(plants, market(game, game.positions[n]));
    patch(fuel, fuelTracks(game, game.positions[n]));
    patch(list, moveList(game, n));
    patch(charts, growthCharts(game, n));
    const current = list.querySelector(".current");
    list.scrollTop = current
      ? current.offsetTop - (list.clientHeight - current.offsetHeight) / 2
      : 0;
    pending ??= setTimeout(writeAddress, ADDRESS_DELAY);
  }

  function writeAddress() {
    pending = null;
    if (signal.aborted || location.hash !== known) return; // the visitor has gone elsewhere
    known = `#/games/${game.id}?move=${transport.at()}`;
    history.replaceState(null, "", known);
  }

  function readAddress() {
    known = location.hash;
    transport.go(Number.parseInt(address().query.get("move")) || 0);
  }

  setTitles(game.name, `Game ${game.id}`);
  const viewer = h(
    "div.replay",
    h(
      "div.stage",
      h(
        "div.headline",
        h("h1", `Game ${game.id} `, h("span.faint", words(game.board))),
        map.zoom,
        status,
      ),
      map.element,
      h("section.panel.deck", said, transport.element),
    ),
    h("div.side", table, plants, fuel, h("section.panel.log", list)),
    charts,
    transport.help,
  );
  viewer.addEventListener("click", ({ target }) => {
    const move = target.closest("[data-move]")?.dataset.move;
    if (move) transport.go(Number(move));
  });
  main.replaceChildren(viewer);
  addEventListener("hashchange", readAddress, { signal });
  readAddress();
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
