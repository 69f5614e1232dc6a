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
        # The bots of each group's largest tier: their results alone fix their ratings.
        self.grounded: Flags = np.zeros(len(points), bool)
        for group in np.unique(self.groups[self.rated]):
            members = self.groups == group
            if (self.reference & members).sum() < 2:
                self.reference |= members
            sizes = np.bincount(self.tiers[members])
            if (sizes == sizes.max()).sum() == 1:
                self.grounded |= self.tiers == sizes.argmax()

    def centring(self) -> Floats:
        """The matrix that subtracts from each bot's figure the mean of its group's reference."""
        weights = (self.groups[:, None] == self.groups) & self.reference
        means: Floats = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
        return np.eye(len(weights)) - means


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
