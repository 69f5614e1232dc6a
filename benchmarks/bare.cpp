// The least that a stdio bot can do: it answers with the text of one legal move, drawn at random.
#include <iostream>
#include <random>
#include <string>
#include <string_view>

int main() {
  std::ios::sync_with_stdio(false);
  constexpr std::string_view key = "\"text\":\"";
  std::minstd_rand dice;
  for (std::string line; std::getline(std::cin, line);) {
    if (line.rfind("{\"start\"", 0) == 0) std::cout << "ready" << std::endl;
    if (line.rfind("{\"decision\"", 0) != 0) continue;
    size_t chosen = 0, seen = 0;
    const size_t first = line.rfind("\"legal_moves\"");
    for (size_t at = line.find(key, first); at != line.npos; at = line.find(key, at + 1)) {
      if (dice() % ++seen == 0) chosen = at + key.size();
    }
    std::cout << line.substr(chosen, line.find('"', chosen) - chosen) << std::endl;
  }
}
