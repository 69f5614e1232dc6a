// The controls for a person's decision. What is legal, and why not, comes from the server.

import { fuelIcon, plantCard } from "../board/pieces.js";
import { h, words } from "../shared/dom.js";

/** What is selected at first: the plant being bid for, or the best plants to run. */
export function firstPick({ task, plants, options }) {
  if (task === "bid") return { plant: plants[0].plant, bid: plants[0].least };
  return options ? { plants: options[0].plants, move: options[0].move } : {};
}

/** The selection after a click on a plant, or else the reason why that plant cannot be had. */
export function pickPlant({ task, plants, options, own }, pick, plant) {
  if (task === "offer") {
    const offer = plants.find((each) => each.plant === plant);
    if (!offer) return { why: `Plant ${plant} is not in the market.` };
    return offer.why ? offer : { plant, bid: offer.least };
  }
  if (!options) return task === "bid" && plant === pick.plant ? pick : { why: true };
  if (!own.includes(plant)) return { why: `Choose among your plants ${own.join(", ")}.` };
  const toggled = own.filter((each) => pick.plants.includes(each) !== (each === plant));
  const chosen = task === "scrap" ? [plant] : toggled;
  return { plants: chosen, move: optionsFor(options, chosen)[0].move };
}

/** The selection that makes a hinted move. */
export function pickMove({ plants, options }, pick, move) {
  const option = options?.find((each) => each.move === move);
  if (option) return { plants: option.plants, move };
  const [, plant, bid] = move.match(/^(?:offer (\d+) for|bid) (\d+)$/) ?? [];
  return bid ? { plant: Number(plant ?? plants[0].plant), bid: Number(bid) } : pick;
}

/** What there is to choose from, and the buttons that end the decision. */
export function controls(game, choices, pick) {
  const { items, confirm } = TASKS[choices.task](game, choices, pick);
  const { pass } = choices;
  return {
    items,
    actions: [confirm, pass && moveButton(confirm ? "pass" : "pass.primary", pass, pass.label)],
  };
}

const TASKS = { trust: cities, build: cities, offer: auction, bid: auction, buy, scrap: own, run: own };

function cities(game, choices) {
  const city = (each) =>
    moveButton(
      "city",
      each,
      words(each.name),
      each.cost !== undefined && h("b", each.cost),
      each.draws && h("span.faint", "draws a card"),
    );
  return { items: choices.cities.filter(({ why }) => !why).map(city) };
}

function auction(game, { task, plants, most }, { plant, bid }) {
  const items = plants
    .filter(({ future }) => !future)
    .map((each) => plantButton(game, each.plant, each.plant === plant, each.why, each.least));
  if (plant === undefined) {
    return { items, confirm: moveButton("primary", { why: "Choose a plant first." }, "Offer") };
  }
  const { least } = plants.find((each) => each.plant === plant);
  const move = task === "bid" ? `bid ${bid}` : `offer ${plant} for ${bid}`;
  if (most === null) {
    return { items, confirm: moveButton("primary", { move }, `Take plant ${plant} for ${least}`) };
  }
  const fits = Number.isInteger(bid) && bid >= least && bid <= most;
  const why = !fits && `Bid from ${least} to ${most}, which is all that you have.`;
  const step = (by, sign, name) =>
    h("button", { type: "button", "data-step": by, "aria-label": name, tabindex: -1 }, sign);
  const label = task === "bid" ? "Bid" : `Offer plant ${plant} for`;
  const confirm = [
    h(
      "span.amount",
      step(-1, "−", "Lower the bid"),
      h("input", { type: "number", min: least, max: most, "aria-label": "Your bid" }),
      step(1, "+", "Raise the bid"),
    ),
    moveButton("primary", { move, why }, `${label} ${fits ? bid : "…"}`),
  ];
  return { items, confirm };
}

function buy(game, { fuels, own }) {
  const fuel = (each) =>
    moveButton(
      "buy",
      each,
      fuelIcon(each.fuel),
      each.cost === null ? `No ${each.fuel} left` : [`${each.fuel} for`, h("b", each.cost)],
      each.held > 0 && h("span.faint", `have ${each.held}`),
    );
  const plants = own.map((plant) => plantCard(game, plant));
  return { items: [fuels.map(fuel), h("span.holdings", plants)] };
}

function own(game, choices, { plants, move }) {
  const ways = optionsFor(choices.options, plants);
  const chosen = ways.find((each) => each.move === move);
  const way = (each) =>
    h(
      "button",
      { type: "button", "data-way": each.move, "aria-pressed": String(each === chosen) },
      each.mix,
    );
  return {
    items: [
      choices.own.map((plant) => plantButton(game, plant, plants.includes(plant))),
      ways.length > 1 && ways.map(way),
    ],
    confirm: moveButton("primary", chosen, chosen.label),
  };
}

const optionsFor = (options, plants) => options.filter((each) => `${each.plants}` === `${plants}`);

/** One that is not legal can still be pressed, and then says why. */
function moveButton(kind, { move, why }, ...label) {
  const state = { "data-play": move, "data-why": why, "aria-disabled": Boolean(why) && "true" };
  return h(`button.${kind}`, { type: "button", title: why, ...state }, label);
}

function plantButton(game, plant, pressed, why, least = plant) {
  const state = { "aria-pressed": String(pressed), "aria-disabled": Boolean(why) && "true" };
  return h(
    "button.cards",
    { type: "button", "data-plant": plant, ...state },
    plantCard(game, plant, least < plant && h("span.sticker", `from ${least}`)),
  );
}
