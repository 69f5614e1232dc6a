// The moves in plain words.

import { h, sentence, words } from "../shared/dom.js";
import { token } from "./pieces.js";

export const PHASES = {
  setup: "Setup",
  auction: "Auction",
  resources: "Resources",
  building: "Building",
  bureaucracy: "Bureaucracy",
  over: "Game over",
};

export const isCut = (message) => !message || message.includes("[hidden]");
export const WHOLE_MESSAGES =
  document.documentElement.dataset.mode === "contest"
    ? "A bot's owner sees the whole message once signed in, and the organiser with 'arena games --faults'."
    : "'arena games --faults' shows the whole message to whoever has the results.";

/** What led to position n, or the fault that was made in it. */
export function caption(game, n) {
  if (n === game.last && game.verdict) return verdict(game);
  const faults = game.faults.filter((fault) => fault.move === n);
  if (faults.length) return faults.map((fault) => h("p.fault", faultWords(game, fault)));
  const move = game.moves[n - 1];
  if (!move)
    return h(
      "p",
      h(
        "span",
        h("strong", "The opening position. "),
        h("span.faint", game.humans ? "" : "Press play, or step with the arrow keys."),
      ),
    );
  return h(
    "p",
    token(game, move.seat),
    h(
      "span",
      h("strong", sentence(move.action)),
      " ",
      h("span.faint", sentence(move.consequences.join(" "))),
      move.note && [" ", note(move)],
    ),
  );
}

/** The round of position n, after the move that led to it. A game in progress lists every round. */
export function moveList(game, n) {
  const index = game.rounds.findLastIndex(({ start }) => start <= n);
  const first = game.humans ? 0 : Math.max(game.rounds[index].start - 1, 0);
  const end = game.rounds[index + 1]?.start ?? game.last;
  return game.moves.slice(first, end).map((move, offset) => {
    const from = first + offset;
    const [{ round, phase }, before] = [game.positions[from], game.positions[from - 1]];
    return [
      (offset === 0 || phase !== before.phase) && h("li.part", `Round ${round} · ${PHASES[phase]}`),
      game.faults
        .filter((fault) => fault.move === from)
        .map((fault) => h("li.fault", { "data-move": from }, faultWords(game, fault))),
      h(
        "li",
        { "data-move": from + 1, class: from + 1 === n ? "current" : from >= n && "later" },
        token(game, move.seat),
        h(
          "span",
          sentence(move.action),
          move.note && note(move),
          move.consequences.map((text) => h("span.then", sentence(text))),
        ),
        h("span.time", move.time),
      ),
      from + 1 === game.last && game.verdict && h("li", h("strong", sentence(game.verdict))),
    ];
  });
}

const note = (move) => h("q.said", { title: "The bot's note" }, words(move.note));

function verdict({ verdict, moves }) {
  const ending = sentence(moves.at(-1)?.consequences.at(-1) ?? "");
  return h("p.verdict", h("span", h("strong", sentence(verdict)), " ", h("span.faint", ending)));
}

function faultWords(game, { seat, name, kind, message }) {
  return [
    token(game, seat),
    h(
      "span",
      h("strong", words(name), ` faults here (${kind}), and a stand-in takes over. `),
      words(message),
      isCut(message) && !game.humans && h("span.faint", ` ${WHOLE_MESSAGES}`),
    ),
  ];
}
