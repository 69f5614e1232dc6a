// Lists of games and of faults. Each line leads to its replay.

import { h, words } from "./dom.js";
import { setTitles } from "./frame.js";
import { botLink, nothing, pager } from "./parts.js";

export function gamesView({ name, games, newer, older }, query) {
  const [bot, faults] = [query.get("bot"), query.has("faults")];
  const title = faults ? "Faults" : "Games";
  const from = (side, id) => id && gamesAddress(bot, faults, { [side]: id });
  setTitles(name, title);
  return [
    h("div.title", h("h1", title, bot && [" of ", botLink(bot)]), finder()),
    h(
      "section.panel",
      faults ? faultTable(games, bot) : gameTable(games, bot),
      pager(["Newer", from("after", newer)], "", ["Older", from("before", older)]),
    ),
  ];
}

export function gamesAddress(bot, faults, more = {}) {
  const query = new URLSearchParams({
    ...(bot && { bot }),
    ...(faults && { faults: "" }),
    ...more,
  });
  return `#/games?${query}`;
}

/** `bot` is picked out in each game. */
export function gameTable(games, bot) {
  if (!games.length) return nothing("No games yet.");
  const finisher = (seat) =>
    h(
      "li",
      { class: seat.bot === bot && "chosen" },
      h("span.faint", `${seat.place}.`),
      words(seat.bot),
      seat.fault ? h("span.bad", seat.fault.kind) : h("span.powered", seat.powered),
    );
  return h(
    "table.games",
    header("Game", "Board", "Rounds", "Finishing order, with the cities powered"),
    h(
      "tbody",
      games.map((game) =>
        h(
          "tr",
          h("td", h("a.game", { href: `#/games/${game.id}` }, game.id)),
          h("td", words(game.board)),
          h(
            "td",
            { "data-label": "rounds" },
            game.rounds,
            game.truncated && h("span.faint", " (cut short)"),
          ),
          h("td.rest", h("ol.finishers", game.seats.map(finisher))),
        ),
      ),
    ),
  );
}

export function faultTable(games, bot) {
  const line = (game, { bot: name, fault }) =>
    h(
      "tr",
      h("td", h("a.game", { href: `#/games/${game.id}?move=${fault.move}` }, game.id)),
      h("td", botLink(name)),
      h("td.bad", fault.kind),
      h(
        "td.rest.cause",
        h("span.faint", [`Round ${fault.round}`, fault.phase].filter(Boolean).join(", ")),
        fault.message && " · ",
        words(fault.message),
      ),
    );
  const lines = games.flatMap((game) =>
    game.seats
      .filter((seat) => seat.fault && (!bot || seat.bot === bot))
      .map((seat) => line(game, seat)),
  );
  if (!lines.length) return nothing("No faults.");
  return h("table.games", header("Game", "Bot", "Fault", "Cause"), h("tbody", lines));
}

const header = (...titles) =>
  h(
    "thead",
    h(
      "tr",
      titles.map((title) => h("th", title)),
    ),
  );

function finder() {
  const form = h(
    "form.finder",
    h("input", {
      type: "number",
      min: 1,
      required: true,
      placeholder: "Game no.",
      "aria-label": "Game number",
    }),
    h("button", "Watch"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = `/games/${form.elements[0].valueAsNumber}`;
  });
  return form;
}
