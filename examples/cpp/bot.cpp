// A Power Grid bot: it grows its plants and its network in step, and never looks ahead.
//
// Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
// player order, room to grow on the map (start["distances"]), and whether ending the game would
// win it (each player's "fuelled_capacity").
//
// It reads a line of JSON and prints a move, such as "build berlin". Text after a # is a note for
// the replay. Print anything else to std::cerr, which goes to the bot's log.
// proto/arena/v1/bot.proto and game.proto explain every field.

#include <algorithm>
#include <iostream>
#include <map>
#include <string>

#include <nlohmann/json.hpp>

using nlohmann::json;
using std::string;

// The first of the legal moves that are worth the most. Each is {"move", "cost", "text"}.
template <typename Worth>
string best(const json& moves, Worth worth) {
  auto less = [&](const json& a, const json& b) { return worth(a) < worth(b); };
  return std::max_element(moves.begin(), moves.end(), less)->at("text");
}

// One for each game.
class Bot {
 public:
  Bot() = default;

  explicit Bot(const json& start) {
    // A league can set these: options = { premium = 4 }
    premium = json::parse(start.at("options").get<string>()).value("premium", premium);
    for (const json& plant : start.at("board").at("plants")) {
      plants[plant.at("number")] = {plant.at("burns"), plant.at("powers")};
    }
    for (const json& setup : start.at("board").at("setups")) {
      if (setup.at("seats") == start.at("seats")) end_cities = setup.at("end_cities");
    }
  }

  string act(const json& view, const json& moves) {
    me = view.at("players").at(view.at("seat").get<int>());
    if (view.contains("scrapping")) return scrap(moves);
    if (view.contains("auction")) return bid(view.at("auction"));
    const string phase = view.at("phase");
    if (phase == "PHASE_AUCTION") return offer(moves);
    if (phase == "PHASE_RESOURCES") return buy_fuel(moves);
    if (phase == "PHASE_BUILDING") return build(moves);
    if (phase == "PHASE_BUREAUCRACY") return run_plants(moves);
    return moves.at(0).at("text");  // a city for the Trust, in a game for two
  }

 private:
  struct Plant {
    int burns, powers;
  };

  int premium = 2;  // how far to bid over a plant's number, for each city that it adds
  int end_cities = 0;
  std::map<int, Plant> plants;  // by number
  json me;

  int cities() const { return me.at("cities").size(); }

  int capacity() const {
    int total = 0;
    for (const json& plant : me.at("plants")) total += plant.at("powers").get<int>();
    return total;
  }

  // How many more cities we could power with this plant. 0 while we have enough.
  int gain(int number) const {
    if (capacity() > cities() + 1 || capacity() >= end_cities) return 0;
    int weakest = capacity();
    for (const json& old : me.at("plants")) weakest = std::min<int>(weakest, old.at("powers"));
    return plants.at(number).powers - (me.at("plants").size() == 3 ? weakest : 0);
  }

  string offer(const json& moves) const {
    return best(moves, [&](const json& legal) {
      if (legal.at("text") == "pass") return 0;  // which is not among the moves in round 1
      const json& offer = legal.at("move").at("offer");
      const int number = offer.at("plant"), bid = offer.at("bid");
      return 12 * gain(number) - 3 * plants.at(number).burns - bid / 2;
    });
  }

  string bid(const json& auction) const {
    const int number = auction.at("plant").at("number"), amount = auction.at("bid").get<int>() + 1;
    const int limit = std::min<int>(number + premium * gain(number), me.at("money"));
    if (gain(number) <= 1 || amount > limit) return "pass";
    return "bid " + std::to_string(amount) + " # my limit is " + std::to_string(limit);
  }

  string scrap(const json& moves) const {
    return best(moves, [&](const json& legal) {
      return -plants.at(legal.at("move").at("scrap").at("plant")).powers;
    });
  }

  // Buy a token for the largest plant that lacks one. We are asked again until we pass.
  string buy_fuel(const json& moves) const {
    const json &held = me.at("fuel"), &mine = me.at("plants");
    std::map<string, int> spare = {{"FUEL_COAL", held.at("coal")}, {"FUEL_GAS", held.at("gas")},
                                   {"FUEL_OIL", held.at("oil")},
                                   {"FUEL_URANIUM", held.at("uranium")}};
    for (auto plant = mine.rbegin(); plant != mine.rend(); ++plant) {
      int lacking = plant->at("burns");
      json buys = json::array();
      for (const string fuel : plant->at("fuels")) {
        const int used = std::min(lacking, spare[fuel]);
        spare[fuel] -= used;
        lacking -= used;
        const json one = {{"buy", {{"fuel", fuel}, {"count", 1}}}};
        for (const json& legal : moves) {
          if (legal.at("move") == one) buys.push_back(legal);
        }
      }
      if (lacking > 0 && !buys.empty()) return cheapest(buys);
    }
    return "pass";
  }

  // Take the cheapest city, if we can power it or have money to spare.
  string build(json moves) const {
    moves.erase(moves.size() - 1);  // passing is always last
    const bool wanted = cities() < capacity() || me.at("money") > 120;
    return wanted && !moves.empty() ? cheapest(moves) : "pass";
  }

  // Power the most cities, on the least fuel.
  string run_plants(const json& moves) const {
    return best(moves, [&](const json& legal) {
      if (legal.at("text") == "pass") return 0;
      int powers = 0, burns = 0;
      for (const int number : legal.at("move").at("run").at("plants")) {
        powers += plants.at(number).powers;
        burns += plants.at(number).burns;
      }
      return 100 * std::min(cities(), powers) - burns;
    });
  }

  static string cheapest(const json& moves) {
    return best(moves, [](const json& legal) { return -legal.at("cost").get<int>(); });
  }
};

// ---- The rest talks to the referee, and needs no change. std::endl flushes each answer.

int main() {
  std::ios::sync_with_stdio(false);
  Bot bot;
  for (string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    if (request.contains("start")) {
      bot = Bot(request.at("start"));
      std::cout << "ready" << std::endl;
    } else if (request.contains("decision")) {
      const json& decision = request.at("decision");
      std::cout << bot.act(decision.at("view"), decision.at("legal_moves")) << std::endl;
    }
  }
}
