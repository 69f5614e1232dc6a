// A Power Grid bot: it grows its plants and its network in step, and never looks ahead.
//
// Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
// player order, room to grow on the map (start.distances), and whether ending the game would win
// it (each player's fuelled_capacity).
//
// It reads a line of JSON and prints a move, such as "build berlin". Text after a # is a note for
// the replay. Print anything else with console.error, which goes to the bot's log.
// proto/arena/v1/bot.proto and game.proto explain every field.

const readline = require("node:readline");

// One for each game.
class Bot {
  constructor(start) {
    // A league can set these: options = { premium = 4 }
    const { premium = 2 } = JSON.parse(start.options);
    this.premium = premium; // how far to bid over a plant's number, for each city that it adds
    this.plants = new Map(start.board.plants.map((plant) => [plant.number, plant]));
    this.endCities = start.board.setups.find((setup) => setup.seats === start.seats).end_cities;
  }

  // Each of the legal moves is { move, cost, text }.
  act(view, moves) {
    const me = view.players[view.seat];
    if (view.scrapping) return this.scrap(moves);
    if (view.auction) return this.bid(me, view.auction.plant, view.auction.bid + 1);
    switch (view.phase) {
      case "PHASE_AUCTION":
        return this.offer(me, moves);
      case "PHASE_RESOURCES":
        return this.buyFuel(me, moves);
      case "PHASE_BUILDING":
        return this.build(me, moves);
      case "PHASE_BUREAUCRACY":
        return this.runPlants(me, moves);
      default:
        return moves[0].text; // a city for the Trust, in a game for two
    }
  }

  // How many more cities we could power with this plant. 0 while we have enough.
  gain(me, plant) {
    const capacity = total(me.plants, "powers");
    if (capacity > me.cities.length + 1 || capacity >= this.endCities) return 0;
    const scrapped = me.plants.length === 3 ? Math.min(...me.plants.map((old) => old.powers)) : 0;
    return plant.powers - scrapped;
  }

  offer(me, moves) {
    return best(moves, ({ move: { offer } }) => {
      if (!offer) return 0; // passing, which is not among the moves in round 1
      const plant = this.plants.get(offer.plant);
      return 12 * this.gain(me, plant) - 3 * plant.burns - Math.floor(offer.bid / 2);
    });
  }

  bid(me, plant, amount) {
    const gain = this.gain(me, plant);
    const limit = Math.min(plant.number + this.premium * gain, me.money);
    return gain > 1 && amount <= limit ? `bid ${amount} # my limit is ${limit}` : "pass";
  }

  scrap(moves) {
    return best(moves, ({ move }) => -this.plants.get(move.scrap.plant).powers);
  }

  // Buy a token for the largest plant that lacks one. We are asked again until we pass.
  buyFuel(me, moves) {
    const { coal, gas, oil, uranium } = me.fuel;
    const spare = { FUEL_COAL: coal, FUEL_GAS: gas, FUEL_OIL: oil, FUEL_URANIUM: uranium };
    for (const { fuels, burns } of [...me.plants].reverse()) {
      const buys = moves.filter(({ move: { buy } }) => buy?.count === 1 && fuels.includes(buy.fuel));
      for (let token = 0; token < burns; token++) {
        const held = fuels.find((fuel) => spare[fuel] > 0);
        if (held) spare[held] -= 1;
        else if (buys.length) return cheapest(buys);
      }
    }
    return "pass";
  }

  // Take the cheapest city, if we can power it or have money to spare.
  build(me, moves) {
    const builds = moves.filter(({ move }) => move.build);
    const wanted = me.cities.length < total(me.plants, "powers") || me.money > 120;
    return builds.length && wanted ? cheapest(builds) : "pass";
  }

  // Power the most cities, on the least fuel.
  runPlants(me, moves) {
    return best(moves, ({ move: { run } }) => {
      const plants = (run?.plants ?? []).map((number) => this.plants.get(number));
      return 100 * Math.min(me.cities.length, total(plants, "powers")) - total(plants, "burns");
    });
  }
}

function total(plants, field) {
  return plants.reduce((sum, plant) => sum + plant[field], 0);
}

// The first of the moves that are worth the most.
function best(moves, worth) {
  return moves.reduce((leader, next) => (worth(next) > worth(leader) ? next : leader)).text;
}

function cheapest(moves) {
  return best(moves, ({ cost }) => -cost);
}

// ---- The rest talks to the referee, and needs no change.

let bot;
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { start, decision } = JSON.parse(line);
  if (start) {
    bot = new Bot(start);
    console.log("ready");
  } else if (decision) {
    console.log(bot.act(decision.view, decision.legal_moves));
  }
});
