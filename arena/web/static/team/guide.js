// What a student with only a browser needs: a starter, the rules, and what a bot sees and sends.

import { h } from "../shared/dom.js";

const LANGUAGES = { python: "Python", cpp: "C++", java: "Java", node: "JavaScript", rust: "Rust" };

/** Our own text, with code between backticks. */
const marked = (text) => text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));
const paragraph = (text) => h("p", marked(text));
const topic = (title, ...content) => h("details.guide", h("summary", title), content);
const glossary = (rows) => h("dl", rows.map(([term, meaning]) => [h("dt", marked(term)), h("dd", marked(meaning))]));

export function howToEnter({ limit, obstacle, command, languages, team }) {
  const here = limit && !obstacle;
  const starter = ([language, name]) => h("a.button", { href: `data/team/starter?language=${language}`, download: true }, name);
  // A bot that is not uploaded runs on its author's machine, so any language will do.
  const offered = Object.entries(LANGUAGES).filter(([language]) => !limit || language === "python" || language in languages);
  return h(
    "div.prose",
    h("p", "Download a starter. It plays a whole game as it is, and has a short function for each decision, for you to improve."),
    h("div.starters", offered.map(starter)),
    here && h("p", `${team ? "Upload" : "Sign in and upload"} it. It plays a trial game, and if that goes well it takes the place of your last version.`),
    limit &&
      h("p", h("strong", "Of the uploads that arrive by the deadline, the last that passes its trial counts,"), " even if an earlier one was stronger."),
    limit && whatAZipHolds(),
    h("p", `${here ? "Or enter" : "Enter"} it from a terminal, with powergrid-arena installed${limit ? "" : ", and keep that running"}:`),
    h("pre.command", fromHere(command)),
  );
}

/** A server on loopback whose page has HTTPS is behind a proxy, which takes its calls as well. */
function fromHere(command) {
  const proxy = `grpcs://${location.hostname}:${location.port || 443}`;
  return location.protocol === "https:" ? command.replace(/grpc:\/\/(127\.0\.0\.1|localhost|\[::1\]):\d+/, proxy) : command;
}

function whatAZipHolds() {
  return topic(
    "What a zip holds",
    paragraph("One `.py` file needs no zip. For anything more, zip the bot's folder:"),
    glossary([
      ["In Python", "`bot.py`, with one subclass of `arena.Bot`, and beside it the modules and data that it uses"],
      ["In another language", "The source, and a `bot.toml` that says how to build and start it. Each starter has one"],
    ]),
    paragraph("The server installs nothing, so a bot can use only its own files and the packages that this page lists."),
  );
}

export function rulesInShort() {
  const phase = ([name, text]) => h("li", h("strong", `${name}. `), text);
  return topic(
    "The rules in short",
    h("p", "You start with 50 Elektro. You buy power plants and fuel, build a network of cities, and are paid for those that you power. A round has five phases:"),
    h("ol", PHASES.map(phase)),
    h("p", "A city has room for one player in Step 1, two in Step 2 and three in Step 3. Step 2 comes when a network has 7 cities (6 with six players), and Step 3 when its card is drawn."),
    h(
      "p",
      "The game ends after the building phase in which a network reaches 17 cities (18 with two players, 15 with five, 14 with six). ",
      h("strong", "Whoever can then power the most cities wins,"),
      " and money breaks a tie. With two players, a neutral Trust also takes plants, fuel and slots.",
    ),
    h("p", "A bot that crashes, makes an illegal move or runs out of time comes last in that game."),
  );
}

const PHASES = [
  ["Order", "The largest network goes first. Between equal ones, the highest plant does."],
  ["Auction", "In order, players offer one of the four lowest plants (any in Step 3), from its number up. Each may buy one a round, must in round 1, and keeps three at most."],
  ["Resources", "In reverse order, players buy coal, gas, oil and uranium, which get dearer as they go. A plant stores twice what it burns."],
  ["Building", "In reverse order, players build. A city costs its slot (10, 15 or 20) and the cheapest path from your network."],
  ["Bureaucracy", "Players burn fuel, and are paid for the cities that they power: 10 for none, up to 150 for twenty. The fuel market is refilled."],
];

export function whatABotSees() {
  return topic(
    "What a bot sees and does",
    paragraph("For each decision, a Python bot's `act` is given a view, and returns a move. The view has everything but the order of the deck:"),
    glossary(VIEW),
    paragraph("The moves come from `powergrid`. Buying and building take one move at a time, until you pass."),
    glossary(MOVES),
    paragraph("Call `self.note(text)` to see your reasoning beside a move in the replays. What the bot prints is kept for you too."),
    paragraph("A bot in another language gets the view and the legal moves as a line of JSON. The `.proto` files in its starter explain each field."),
  );
}

const VIEW = [
  ["`view.legal_moves()`", "All that you may do now. You may also bid more than is listed"],
  ["`view.cost(move)`", "What a move would cost"],
  ["`view.round`, `view.step`, `view.phase`", "Where the game stands"],
  ["`view.me`, `view.players`", "You, and everyone by seat"],
  ["`view.me.money`, `view.me.plants`, `view.me.fuel`, `view.me.cities`", "What a player has. A plant has a `number` and a `fuel`, `burns` so many tokens, and `powers` so many cities"],
  ["`view.me.capacity`, `view.me.can_power`", "The plants' output, and the score if the game ended now"],
  ["`view.current_market`, `view.future_market`", "The plants on sale, and those to come"],
  ["`view.auction`", "Its `plant`, `bid`, `leader` and `bidders`, or `None`"],
  ["`view.fuel_cost(fuel, count)`, `view.city_costs()`", "The price of fuel, and of each city that is open to you"],
  ["`view.income(cities)`, `view.end_cities`", "The pay for so many cities, and the size that ends the game"],
  ["`view.sample(seed)`", "A game with a made-up deck, on which you can `play` moves to look ahead"],
];

const MOVES = [
  ["`Offer(plant, bid)`, `Bid(amount)`", "Open an auction, or raise"],
  ["`Scrap(plant)`", "Make room for a fourth plant"],
  ["`Buy(fuel, count)`, `Build(city)`", "Buy tokens, or build in a city"],
  ["`Run(plants)`", "Burn fuel, and be paid"],
  ["`PlaceTrust(city)`", "Place the Trust, before a game for two"],
  ["`Pass()`", "Drop out, or end your turn"],
];
