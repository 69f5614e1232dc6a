// What each player has, in player order.

import { h, versionTag, words } from "../shared/dom.js";
import { fuelIcon, plantCard, token } from "./pieces.js";

const PLACES = ["1st", "2nd", "3rd", "4th", "5th", "6th"];

export function players(game, n) {
  const position = game.positions[n];
  const over = game.positions[n].phase === "over";
  const seats = [...position.order];
  if (over) seats.sort((a, b) => game.seats[a].place - game.seats[b].place);
  const rows = seats.map((seat) => player(game, n, seat));
  if (position.trust) rows.splice(over ? rows.length : 1, 0, trust(game, position.trust));
  const goals = `Step 2 comes at ${game.step2_cities} cities, and the end at ${game.end_cities}`;
  return [
    h(
      "div.player.legend",
      h("h2", over ? (game.void ? "No result" : "Result") : "Player order"),
      h("span", "Elektro"),
      h("span", { title: goals }, "Cities"),
      h("span", over ? "Powered" : "Capacity"),
    ),
    rows,
  ];
}

function player(game, n, seat) {
  const { players, to_move } = game.positions[n];
  const { name, version, place, powered } = game.seats[seat];
  const { money, cities, capacity } = players[seat];
  const fault = game.faults.find((each) => each.seat === seat && each.move <= n);
  const over = game.positions[n].phase === "over";
  return h(
    "div.player",
    { "data-seat": seat, "data-pg-owner": seat, "aria-current": seat === to_move && "true" },
    h(
      "span.name",
      token(game, seat),
      h(
        "span",
        words(name),
        versionTag(version),
        over && !game.void && h("span.tag", { class: place === 1 && !fault && "won" }, PLACES[place - 1]),
        fault && h("span.tag.bad", { title: "A stand-in plays this seat" }, fault.kind),
      ),
    ),
    h("b.money", money),
    h("b.cities", cities),
    h("b", over ? powered : capacity),
    holdings(game, players[seat]),
  );
}

function trust(game, owned) {
  return h(
    "div.player",
    h("span.name", token(game, "trust"), "The Trust"),
    h("b"),
    h("b.cities", owned.cities),
    h("b"),
    holdings(game, owned),
  );
}

function holdings(game, { plants, fuel }) {
  const held = Object.entries(fuel).filter(([, count]) => count);
  return h(
    "div.holdings",
    plants.map((number) => plantCard(game, number)),
    h(
      "span.stock",
      held.map(([kind, count]) => h("span", { title: `${count} ${kind}` }, count, fuelIcon(kind))),
    ),
  );
}
