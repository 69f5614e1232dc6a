// The starter as a gRPC server: it grows its plants and its network in step, and never looks ahead.
// In this folder, run `npm install`, and then: arena check "cmd:node bot.js"
//
// Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
// player order, room to grow on the map, and whether ending the game would win it.
//
// proto/arena/v1/game.proto explains every field. Here their names are in camelCase.

const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

const PREMIUM = 2; // how far to bid over a plant's number, for each city that it adds
const PASS = { passTurn: {} };

// One for each seat of each game. A process may be playing several at once.
class Bot {
  constructor(start) {
    this.plants = new Map(start.board.plants.map((plant) => [plant.number, plant]));
    this.endCities = start.board.setups.find((setup) => setup.seats === start.seats).endCities;
  }

  // Each of the legal moves is { move, cost }.
  act({ view, legalMoves }) {
    const me = view.players[view.seat];
    if (view.scrapping) return this.scrap(legalMoves);
    if (view.auction) return this.bid(me, view.auction.plant, view.auction.bid + 1);
    switch (view.phase) {
      case "PHASE_AUCTION":
        return this.offer(me, legalMoves);
      case "PHASE_RESOURCES":
        return this.buyFuel(me, legalMoves);
      case "PHASE_BUILDING":
        return this.build(me, legalMoves);
      case "PHASE_BUREAUCRACY":
        return this.runPlants(me, legalMoves);
      default:
        return legalMoves[0].move; // a city for the Trust, in a game for two
    }
  }

  // How many more cities we could power with this plant. 0 while we have enough.
  gain(me, plant) {
    const capacity = total(me.plants, "powers");
    if (capacity > me.cities.length + 1 || capacity >= this.endCities) return 0;
    const scrapped = me.plants.length === 3 ? Math.min(...me.plants.map((old) => old.powers)) : 0;
    return plant.powers - scrapped;
  }

  offer(me, legalMoves) {
    return best(legalMoves, ({ move: { offer } }) => {
      if (!offer) return 0; // passing, which is not among the moves in round 1
      const plant = this.plants.get(offer.plant);
      return 12 * this.gain(me, plant) - 3 * plant.burns - Math.floor(offer.bid / 2);
    });
  }

  bid(me, plant, amount) {
    const gain = this.gain(me, plant);
    const limit = Math.min(plant.number + PREMIUM * gain, me.money);
    return gain > 1 && amount <= limit ? { bid: { amount } } : PASS;
  }

  scrap(legalMoves) {
    return best(legalMoves, ({ move }) => -this.plants.get(move.scrap.plant).powers);
  }

  // Buy a token for the largest plant that lacks one. We are asked again until we pass.
  buyFuel(me, legalMoves) {
    const { coal, gas, oil, uranium } = me.fuel;
    const spare = { FUEL_COAL: coal, FUEL_GAS: gas, FUEL_OIL: oil, FUEL_URANIUM: uranium };
    for (const { fuels, burns } of [...me.plants].reverse()) {
      const buys = legalMoves.filter(({ move: { buy } }) => buy?.count === 1 && fuels.includes(buy.fuel));
      for (let token = 0; token < burns; token++) {
        const held = fuels.find((fuel) => spare[fuel] > 0);
        if (held) spare[held] -= 1;
        else if (buys.length) return best(buys, ({ cost }) => -cost);
      }
    }
    return PASS;
  }

  // Take the cheapest city, if we can power it or have money to spare.
  build(me, legalMoves) {
    const builds = legalMoves.filter(({ move }) => move.build);
    const wanted = me.cities.length < total(me.plants, "powers") || me.money > 120;
    return builds.length && wanted ? best(builds, ({ cost }) => -cost) : PASS;
  }

  // Power the most cities, on the least fuel.
  runPlants(me, legalMoves) {
    return best(legalMoves, ({ move: { run } }) => {
      const plants = (run?.plants ?? []).map((number) => this.plants.get(number));
      return 100 * Math.min(me.cities.length, total(plants, "powers")) - total(plants, "burns");
    });
  }
}

function total(plants, field) {
  return plants.reduce((sum, plant) => sum + plant[field], 0);
}

// The first of the moves that are worth the most.
function best(legalMoves, worth) {
  return legalMoves.reduce((leader, next) => (worth(next) > worth(leader) ? next : leader)).move;
}

// ---- The rest talks to the referee, and needs no change.

function play(stream) {
  let bot;
  stream.on("data", ({ start, decision, gameOver }) => {
    try {
      if (start) {
        bot = new Bot(start);
        stream.write({ ready: {} });
      } else if (decision) {
        stream.write({ move: bot.act(decision) });
      } else if (gameOver) {
        stream.end();
      }
    } catch (error) {
      console.error(error); // a league keeps all output in the bot's log
      stream.write({ failure: { message: String(error) } });
    }
  });
  stream.on("end", () => stream.end());
}

const definition = protoLoader.loadSync("arena/v1/bot.proto", {
  // Beside this file, or where the arena's repository keeps them.
  includeDirs: [path.join(__dirname, "proto"), path.join(__dirname, "../../proto")],
  defaults: true,
  enums: String,
  longs: Number,
});
const server = new grpc.Server();
server.addService(grpc.loadPackageDefinition(definition).arena.v1.BotService.service, { play });

const address = process.env.ARENA_LISTEN ?? "127.0.0.1:50051";
server.bindAsync(address, grpc.ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  console.log(`Listening on port ${port}`);
});
