"""A sensible player that looks no further than this round."""

from mypy_extensions import mypyc_attr

import arena
from powergrid import Build, Buy, Move, Offer, Pass, Run, View


@mypyc_attr(allow_interpreted_subclasses=True)
class Greedy(arena.Bot):
    """Takes the best that each phase offers."""

    def act(self, view: View) -> Move:
        return max(view.legal_moves(), key=lambda move: self.worth(view, move))

    def worth(self, view: View, move: Move) -> float:
        me = view.me
        if isinstance(move, Offer):
            weakest = min(p.powers for p in me.plants) if len(me.plants) == 3 else 0
            gain = view.plant(move.plant).powers - weakest
            return gain - 0.5 if me.capacity <= me.city_count + 2 else -1
        if isinstance(move, Buy):
            need = sum(p.burns for p in me.plants if p.fuel == move.fuel)
            need += sum(p.burns for p in me.plants if p.fuel == "hybrid" and move.fuel == "gas")
            return move.count if me.fuel[move.fuel] + move.count <= need else -1
        if isinstance(move, Build):
            return 1000 - view.cost(move) if me.city_count <= me.capacity else -1
        if isinstance(move, Run):
            return min(me.city_count, sum(view.plant(n).powers for n in move.plants))
        return 0 if isinstance(move, Pass) else -1
