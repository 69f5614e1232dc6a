"""The third rung: build with the end in mind. Keep room to grow, and count before the last city."""

from typing import Final

from powergrid import Build, Move, Pass, Plant, Player, View
from powergrid_bots.haggler import Haggler

IDLE: Final = 60  # money beyond this may as well buy a city that stays dark
IDLE_LATE: Final = 40  # that much more by the end of the game, when plants are dear
SAVED: Final = 6  # what is not spent on dark cities makes each plant that much easier to afford
STALEMATE: Final = 25  # from this round on it ends the game, win or lose


class Closer(Haggler):
    """Chooses its ground, minds player order, and ends the game only to win it."""

    def build(self, view: View) -> Move:
        me, end, costs = view.me, view.end_cities, view.city_costs()
        cheapest = min(costs, key=lambda city: costs[city])
        if any(self.will_end(view, player) for player in view.players):
            return Build(cheapest) if me.city_count < me.fuelled_capacity else Pass()
        if self.reach(view, me, end)[0] >= end and (self.wins(view) or view.round >= STALEMATE):
            return Build(cheapest)
        most = min(me.money, costs[cheapest] + (0 if self.may_end(view) else 8))
        cheap = [city for city in costs if costs[city] <= most]
        city = min(cheap, key=lambda city: costs[city] + self.remoteness(view, city, costs))
        # A dark city earns nothing, and moves us up the order: last to buy fuel and to build.
        idle = IDLE + IDLE_LATE * self.progress(view) + 7 * (me.city_count - me.capacity)
        wanted = me.city_count < me.capacity or me.money - costs[city] >= idle
        return Build(city) if wanted and me.city_count + 1 < end else Pass()

    def remoteness(self, view: View, city: str, open_cities: dict[str, int]) -> float:
        """Start among many open cities. Later, take first those that a rival is near."""
        paths = sorted([view.distance(city, other) for other in open_cities])
        rivals = [each for p in view.players if p.seat != view.seat for each in p.cities]
        nearest = min([view.distance(city, each) for each in rivals]) if rivals else 0
        return 0.2 * sum(paths[:5]) + 0.6 * nearest if view.me.city_count else sum(paths[:8])

    def profit(self, view: View, plant: Plant) -> float:
        """At the end, capacity counts only for cities that we can pay for, at about 24 each."""
        me, capacity = view.me, min(self.capacity_with(view, plant), view.end_cities)
        size = me.city_count + (me.money - 40) / 24  # after fuel
        size_with = size - plant.number / 24
        gain = 19 * (min(capacity, size_with) - min(me.capacity, size, view.end_cities))
        gain -= 26 + 9 * max(0, me.capacity - size_with)  # the money may be needed for cities
        return super().profit(view, plant) + (gain if self.may_end(view) else SAVED)

    def will_end(self, view: View, player: Player) -> bool:
        """Whether a player has ended the game, or will build and power enough cities to."""
        able = self.builds_later(view, player) and player.fuelled_capacity >= view.end_cities
        return self.reach(view, player, view.end_cities if able else 0)[0] >= view.end_cities

    def wins(self, view: View) -> bool:
        """Whether ending the game now beats the best that each rival could still do."""
        scores, own = [], max(view.end_cities, view.me.fuelled_capacity)
        for player in view.players:
            wanted = player.fuelled_capacity if self.builds_later(view, player) else 0
            size, money = self.reach(view, player, own if player.seat == view.seat else wanted)
            scores.append((min(size, player.fuelled_capacity), money))
        return scores[view.seat] == max(scores)

    def builds_later(self, view: View, player: Player) -> bool:
        return view.order.index(player.seat) < view.order.index(view.seat)

    def reach(self, view: View, player: Player, wanted: int) -> tuple[int, int]:
        """How far towards a size a player can build, cheapest first, and the money then left."""
        size, money = player.city_count, player.money
        costs = view.city_costs(player.seat) if size < wanted else {}
        while size < wanted and costs and min(costs.values()) <= money:
            city = min(costs, key=lambda city: costs[city])
            size, money = size + 1, money - costs.pop(city)
            for other in costs:  # the new city may be a shorter way to the others
                slot = view.board.slot_costs[len(view.slots(other))]
                costs[other] = min(costs[other], slot + view.distance(city, other))
        return size, money
