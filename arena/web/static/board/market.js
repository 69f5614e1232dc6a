// What is for sale: the plants, and the fuel.

import { h } from "../shared/dom.js";
import { fuelIcon, plantCard, token } from "./pieces.js";

export function market(game, { current, future, discount, auction, deck, step3_in_market }) {
  const card = (number) =>
    plantCard(
      game,
      number,
      number === auction?.plant
        ? h(
            "span.sticker.bid",
            { title: "The standing bid" },
            token(game, auction.leader),
            auction.bid,
          )
        : number === discount && h("span.sticker", { title: "The discount token" }, "from 1"),
    );
  const aside = auction
    ? ["Bidding", auction.bidders.map((seat) => token(game, seat))]
    : `${deck.size} in the deck${deck.top ? `, ${deck.top} on top` : ""}`;
  return [
    h("div.heading", h("h2", "Plant market"), h("span.faint.aside", aside)),
    h("div.cards.current", current.map(card)),
    h("div.cards.future", future.map(card), step3_in_market && h("span.plant", h("b", "Step 3"))),
  ];
}

export function fuelTracks(game, { tracks, refill }) {
  const prices = [...new Set(Object.values(game.prices).flat())].sort((a, b) => a - b);
  const track = ([fuel, spaces]) => {
    const empty = spaces.length - tracks[fuel];
    const space = (n) => (n < empty ? h("span.fuel.gone") : fuelIcon(fuel));
    return h(
      "tr",
      { "data-track": fuel },
      h("th", { scope: "row", title: `${tracks[fuel]} on sale` }, fuel),
      prices.map((price) =>
        h(
          "td",
          h(
            "span.spaces",
            spaces.map((each, n) => each === price && space(n)),
          ),
        ),
      ),
      h("td.faint", `+${refill[fuel]}`),
    );
  };
  return h(
    "div.scrolls",
    h(
      "table.tracks",
      h(
        "thead",
        h(
          "tr",
          h("th", h("h2", "Fuel")),
          prices.map((price) => h("th", price)),
          h("th", "Refill"),
        ),
      ),
      h("tbody", Object.entries(game.prices).map(track)),
    ),
  );
}
