"""A Power Grid bot: it grows its plants and its network in step, and never looks ahead.

Things that it ignores, and you need not: what its rivals want, how dear a fuel has become, the
player order, room to grow on the map, and whether ending the game would win it.
"""

import arena
from powergrid import Bid, Buy, Move, Offer, Pass, Phase, Plant, Run, Scrap, View


class Starter(arena.Bot):
    def __init__(self, premium: int = 2) -> None:
        """A league can set these: options = { premium = 4 }"""
        self.premium = premium  # how far to bid over a plant's number, for each city that it adds

    def act(self, view: View) -> Move:
        if view.scrapping:
            return self.scrap(view)
        if view.auction:
            return self.bid(view, view.auction.plant, view.auction.bid + 1)
        match view.phase:
            case Phase.AUCTION:
                return self.offer(view)
            case Phase.RESOURCES:
                return self.buy_fuel(view)
            case Phase.BUILDING:
                return self.build(view)
            case Phase.BUREAUCRACY:
                return self.run_plants(view)
        return view.legal_moves()[0]  # a city for the Trust, in a game for two

    def gain(self, view: View, plant: Plant) -> int:
        """How many more cities we could power with this plant. 0 while we have enough."""
        me = view.me
        if me.capacity > me.city_count + 1 or me.capacity >= view.end_cities:
            return 0
        scrapped = min(old.powers for old in me.plants) if len(me.plants) == 3 else 0
        return plant.powers - scrapped

    def offer(self, view: View) -> Move:
        def worth(move: Offer) -> int:
            plant = view.plant(move.plant)
            return 12 * self.gain(view, plant) - 3 * plant.burns - move.bid // 2

        moves = view.legal_moves()
        # Pass is worth nothing. In round 1 it is not among the moves.
        return max(moves, key=lambda move: worth(move) if isinstance(move, Offer) else 0)

    def bid(self, view: View, plant: Plant, amount: int) -> Move:
        gain = self.gain(view, plant)
        limit = min(plant.number + self.premium * gain, view.me.money)
        return Bid(amount) if gain > 1 and amount <= limit else Pass()

    def scrap(self, view: View) -> Move:
        scraps = [move for move in view.legal_moves() if isinstance(move, Scrap)]
        return min(scraps, key=lambda move: view.plant(move.plant).powers)

    def buy_fuel(self, view: View) -> Move:
        """Buy a token for the largest plant that lacks one. We are asked again until we pass."""
        spare, moves = view.me.fuel, view.legal_moves()
        for plant in reversed(view.me.plants):
            fuels = ["gas", "oil"] if plant.fuel == "hybrid" else [plant.fuel]
            for _ in range(plant.burns):
                if held := [fuel for fuel in fuels if spare[fuel]]:
                    spare[held[0]] -= 1
                elif buys := [Buy(fuel, 1) for fuel in fuels if Buy(fuel, 1) in moves]:
                    return min(buys, key=view.cost)
        return Pass()

    def build(self, view: View) -> Move:
        """Take the cheapest city, if we can power it or have money to spare."""
        me, builds = view.me, view.legal_moves()[:-1]  # Pass is always last
        if builds and (me.city_count < me.capacity or me.money > 120):
            return min(builds, key=view.cost)
        return Pass()

    def run_plants(self, view: View) -> Move:
        """Power the most cities, on the least fuel."""

        def worth(move: Move) -> tuple[int, int]:
            plants = [view.plant(n) for n in move.plants] if isinstance(move, Run) else []
            powered = min(view.me.city_count, sum(plant.powers for plant in plants))
            return powered, -sum(plant.burns for plant in plants)

        return max(view.legal_moves(), key=worth)
