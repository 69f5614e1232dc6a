// Lists of games and of faults. Each line leads to its replay.

import { WHOLE_MESSAGES, isCut } from "../board/moves.js";
import { h, versionTag, words } from "../shared/dom.js";
import { address, setTitles } from "../shared/frame.js";
import { botLink, nothing, pager } from "./parts.js";
import { findBots } from "./search.js";

export const LEFT_OUT = "Games that no longer count, such as an earlier version's, are not on this site.";

export function gamesView({ name, games, total, newer, older, partial }, query) {
  const [bot, version, faults] = [query.get("bot"), query.get("version"), query.has("faults")];
  const title = faults ? "Faults" : "Games";
  const from = (side, id) => id && gamesAddress({ bot, version, faults, [side]: id });
  const link = (label, kept) => [" · ", h("a", { href: gamesAddress(kept) }, label)];
  setTitles(name, title);
  return [
    h(
      "div.title",
      h(
        "div",
        h("h1", title, bot && [" of ", botLink(bot, version), versionTag(version)]),
        h(
          "p.faint.total",
          total,
          link(faults ? "Show games" : "Only faults", { bot, version, faults: !faults }),
          version && link("Every version", { bot, faults }),
          bot && link("Every bot", { faults }),
        ),
      ),
      h("div.finders", botFilter(), finder()),
    ),
    h(
      "section.panel",
      (games.length > 0 || !partial) && (faults ? faultTable : gameTable)(games, bot ? [bot] : null),
      partial && h("p.note", LEFT_OUT),
      pager(["Newer", from("after", newer)], "", ["Older", from("before", older)]),
    ),
  ];
}

/** `kept` may have a bot, a version, faults, and before or after. */
export function gamesAddress(kept) {
  const given = Object.entries(kept).filter(([, value]) => value);
  return `#/games?${new URLSearchParams(given.map(([key, value]) => [key, value === true ? "" : value]))}`;
}

/** `bots` are picked out in each game. */
export function gameTable(games, bots) {
  if (!games.length) return nothing("No games yet.");
  const finisher = (seat) =>
    h(
      "li",
      { class: Boolean(bots?.includes(seat.bot)) && "chosen" },
      h("span.faint", `${seat.place}.`),
      words(seat.bot),
      versionTag(seat.version),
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
          h(
            "td.rest",
            h("ol.finishers", game.seats.map(finisher), !game.counts && h("li.faint", "does not count")),
          ),
        ),
      ),
    ),
  );
}

/** With `bots`, only their faults. */
export function faultTable(games, bots) {
  const line = (game, { bot: name, version, fault }) =>
    h(
      "tr",
      h("td", h("a.game", { href: `#/games/${game.id}?move=${fault.move}` }, game.id)),
      h("td", botLink(name, version), " ", versionTag(version)),
      h("td.bad", fault.kind),
      h(
        "td.rest.cause",
        h("span.faint", [`Round ${fault.round}`, fault.phase].filter(Boolean).join(", ")),
        fault.message && " · ",
        words(fault.message),
      ),
    );
  const listed = ({ seats }) => seats.filter((seat) => seat.fault && (!bots || bots.includes(seat.bot)));
  const lines = games.flatMap((game) => listed(game).map((seat) => line(game, seat)));
  if (!lines.length) return nothing("No faults.");
  const cut = games.flatMap(listed).some(({ fault }) => isCut(fault.message));
  return [
    h("table.games", header("Game", "Bot", "Fault", "Cause"), h("tbody", lines)),
    cut && h("p.note", WHOLE_MESSAGES),
  ];
}

const header = (...titles) =>
  h(
    "thead",
    h(
      "tr",
      titles.map((title) => h("th", title)),
    ),
  );

function botFilter() {
  const form = h(
    "form.finder",
    h("input", { type: "search", list: "names", placeholder: "Bot", "aria-label": "Only this bot" }),
    h("button", "Filter"),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [text, faults] = [form.elements[0].value.trim(), address().query.has("faults")];
    const [best] = await findBots(text);
    location.hash = gamesAddress({ bot: best?.name ?? text, faults });
  });
  return form;
}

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
