// One game after another on the map, with each seat's chance of winning.

import { createCurve } from "../board/curve.js";
import { unpack } from "../board/game.js";
import { createMap } from "../board/map.js";
import { token } from "../board/pieces.js";
import { distinct } from "../league/parts.js";
import { ask, dataPath, lastAnswer, nextSecond } from "../league/server.js";
import { h, patch, percent, sentence, words } from "../shared/dom.js";

const MOVE_LASTS = 1200; // milliseconds, as are the next two
const ROUND_LASTS = 8000;
const RESULT_LASTS = 10_000;

const calm = matchMedia("(prefers-reduced-motion)");

/** It plays the games that were last `offer`ed, best first, and all of them before any again. */
export function createShowcase(speed, signal) {
  const element = h("section.showcase", waiting());
  const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds / speed));
  let offered = [];
  let seen = []; // of the games on offer, the one that was shown longest ago first

  function choose() {
    const id = offered.find((each) => !seen.includes(each)) ?? seen.find((each) => offered.includes(each));
    seen = [...seen.filter((each) => each !== id && offered.includes(each)), id];
    return id;
  }

  /** While the server is away, the games that it has sent are shown again. */
  async function nextGame() {
    for (let tries = offered.length; tries > 0 && offered.length && !signal.aborted; tries--) {
      const path = dataPath("replay", { game: choose() });
      const data = JSON.parse((await ask(path)) ?? lastAnswer(path));
      if (data?.moves) return unpack(data);
    }
    return null;
  }

  async function play(game) {
    const show = setUp(element, game);
    const moves = highlights(game);
    const rounds = game.rounds.map(({ start }) => start);
    for (let n = 0; n < game.last && !signal.aborted; ) {
      show(n);
      await pause(calm.matches ? ROUND_LASTS : MOVE_LASTS);
      n = (calm.matches ? rounds : moves).find((stop) => stop > n) ?? game.last;
    }
    show(game.last);
    await pause(RESULT_LASTS);
  }

  async function run() {
    while (!signal.aborted) {
      const game = document.hidden ? null : await nextGame();
      if (game) {
        await play(game);
      } else {
        if (!offered.length) element.replaceChildren(waiting());
        await (offered.length ? nextSecond() : new Promise((wake) => (onOffer = wake)));
      }
    }
  }

  let onOffer = () => {};

  function offer(games) {
    offered = games;
    if (games.length) onOffer();
  }

  run();
  return { element, offer };
}

const waiting = () => h("p.panel.message", "Games among the leaders will play here.");

/** The positions after a city was built or a plant was bought. Every bid would be too much to read. */
function highlights({ positions, moves }) {
  const plants = ({ players }) => String(Object.values(players).map((player) => player.plants));
  return moves.flatMap(({ city }, n) => (city || plants(positions[n]) !== plants(positions[n + 1]) ? [n + 1] : []));
}

/** Fills `element` with a game. What it returns shows the position after n moves. */
function setUp(element, game) {
  const [map, curve] = [createMap(game), createCurve(game)];
  const [headline, seats, said] = [h("div.now"), h("div.seats"), h("p.happening")];
  const side = h("section.panel.odds", h("h2.faint", "Chance of winning"), seats, curve.element);
  element.replaceChildren(headline, map.element, side, said);
  return (n) => {
    const { round, step } = game.positions[n];
    const stage = n === game.last ? "Result" : `Round ${round} · Step ${step}`;
    patch(headline, h("h2", `Game ${game.id} `, h("span.faint", words(game.board))), h("strong", stage));
    const { moves, chances } = game.curve.findLast((point) => point.moves <= n);
    patch(seats, standing(game, n, chances));
    patch(said, happening(game, n));
    map.show(game, n);
    curve.show(n);
    side.style.setProperty("--to-come", percent(1 - moves / (game.last || 1)));
  };
}

function standing(game, n, chances) {
  const names = game.seats.map(({ name }) => name);
  return names.map((name, seat) => {
    const { cities } = game.positions[n].players[seat];
    const fault = game.faults.find((each) => each.seat === seat && each.move <= n);
    return h(
      "div.seat",
      { "data-pg-owner": seat },
      token(game, seat),
      h("span.who", words(distinct(name, names))),
      h("b", `${Math.round(100 * chances[seat])}%`),
      h("div.bar", h("div", { style: `width:${percent(chances[seat])}` })),
      fault ? h("small.bad", fault.kind) : h("small.faint", `${cities} ${cities === 1 ? "city" : "cities"}`),
    );
  });
}

function happening(game, n) {
  if (n === game.last) return h("strong", sentence(game.verdict));
  if (n === 0) return h("span", "The game begins.");
  if (calm.matches) return h("span", `Round ${game.positions[n].round} begins.`);
  const { seat, action, consequences, city } = game.moves[n - 1];
  // An auction often ends with a pass, and then the news is who has won it.
  if (!city && consequences.length) return h("span", sentence(consequences[0]));
  return [token(game, seat), h("span", sentence(action))];
}
