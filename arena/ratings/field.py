"""Which bots can be compared, and which the scale rests on."""

import numpy as np

from arena.ratings.tally import Flags, Floats, Ints


class Field:
    """The groups and tiers of bots, from who has scored against whom. Every array is by bot."""

    def __init__(self, points: Floats, finishers: Flags) -> None:
        scored, conceded = points.sum(axis=1) > 0, points.sum(axis=0) > 0
        self.rated: Flags = scored | conceded
        self.unbeaten: Flags = scored & ~conceded
        self.winless: Flags = conceded & ~scored
        # Bots of different groups have never met, even through others.
        self.groups = _components(points + points.T > 0)
        # Bots of different tiers have met, but only one side has ever scored.
        self.tiers = _components(points > 0)
        # The bots whose mean is the middle of their group's scale.
        # Bots that always fault tie with each other, and would drag that mean down.
        self.reference: Flags = scored & conceded & finishers
        # The bots of each group's main tier: their results alone fix their ratings.
        self.grounded: Flags = np.zeros(len(points), bool)
        # 1 where only a lower bound of the rating is known, and -1 for an upper bound.
        self.open_side: Ints = self.unbeaten.astype(int) - self.winless
        for group in np.unique(self.groups[self.rated]):
            members = self.groups == group
            if (main := self._main_tier(points, members & finishers)) is not None:
                self.grounded |= main
                self.reference &= main | ~members
                for side, tiers in (
                    (1, points[:, main].any(axis=1)),
                    (-1, points[main].any(axis=0)),
                ):
                    self.open_side[np.isin(self.tiers, self.tiers[tiers & ~main])] = side
            elif (self.reference & members).sum() < 2:
                self.reference |= members

    def centred(self, figures: Floats) -> Floats:
        """Each bot's figure, or its row of them, less the mean of its group's reference."""
        centred = figures.copy()
        for group in np.unique(self.groups[self.reference]):
            members = self.groups == group
            centred[members] -= figures[members & self.reference].mean(axis=0)
        return centred

    def _main_tier(self, points: Floats, among: Flags) -> Flags | None:
        """The tier with the most of these bots, if that is two or more. Of equals, the best."""
        sizes = np.bincount(self.tiers[among], minlength=1)
        if sizes.max() < 2:
            return None
        largest: list[Flags] = [self.tiers == tier for tier in np.flatnonzero(sizes == sizes.max())]
        return max(largest, key=lambda tier: points[tier].sum() / points[:, tier].sum())


def _components(arrows: Flags) -> Ints:
    """Label the strongly connected components of the graph whose edges are `arrows`."""
    labels = np.arange(len(arrows))
    left = np.ones(len(arrows), bool)
    for bot in range(len(arrows)):
        if left[bot]:
            component = _reached(arrows.T, bot, _reached(arrows, bot, left))
            labels[component] = bot
            left &= ~component
    return labels


def _reached(arrows: Flags, start: int, among: Flags) -> Flags:
    # scipy.sparse.csgraph would do this, but takes longer to import than a league takes to rate.
    reached: Flags = np.arange(len(arrows)) == start
    new = reached
    while new.any():
        new = arrows[new].any(axis=0) & among & ~reached
        reached = reached | new
    return reached
