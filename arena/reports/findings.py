"""Where a bot differs most from the winners of its games, in one or two sentences.

The first is about the way in which it loses most often. The second is about ending games that it
loses, if that is common, and otherwise about its money. Whoever shows the name must escape it.
"""

from statistics import fmean

from arena.reports.profiles import Profile, Round
from arena.reports.seat_facts import Loss

_OFTEN = 0.1  # of its games
_FLAT = 0.75  # a figure that grows by less has stalled
_STALL_ROUNDS = 3  # at least
_STALL_GAP = 3  # at least, between that figure and the winners' in the end
_NOTABLE_MONEY = 15  # Elektro


def findings(bot: Profile, winners: Profile) -> tuple[str, ...]:
    if bot.won == 1:
        return (f"{bot.name} won every game. Give it stronger rivals to find a weakness.",)
    main = max(Loss, key=lambda loss: bot.lost[loss].share)
    stall = _stall(bot, winners, main)
    second = None if stall else _money(bot, winners)  # a stall's sentence tells of the money
    for loss in (Loss.ENDED, Loss.FAULT):
        if loss is not main and bot.lost[loss].share >= _OFTEN:
            second = _cause(bot, loss, "It")
    first = stall or _cause(bot, main, bot.name)
    return (first, second) if second else (first,)


def _cause(bot: Profile, loss: Loss, subject: str) -> str:
    cause = bot.lost[loss]
    games = f"{max(cause.share, 0.01):.0%} of its games"
    if not (last := cause.final) or cause.behind is None:
        return (
            f"{subject} faults in {games}, which places it last: 'arena games --faults' says why."
        )
    winner = f"the winner powers {last.powered + cause.behind:.1f}"
    match loss:
        case Loss.ENDED:
            odds = f", one time in {round(1 / cause.share)}" if cause.share < 0.55 else ""
            return (
                f"{subject} ends the game and loses it in {games}{odds}: it then powers "
                f"{last.powered:.1f} of its {last.cities:.1f} cities, and {winner}."
            )
        case Loss.MONEY:
            return (
                f"{subject} loses {games} on money: it powers as many cities as the winner, and "
                f"has only {last.money:.0f} Elektro left."
            )
        case Loss.FUEL:
            how = f"it has {last.cities:.1f} cities and capacity for {last.capacity:.1f}"
            how += f" but fuel for {last.powered:.1f}"
        case Loss.CAPACITY:
            how = f"it ends with capacity for {last.capacity:.1f} of its {last.cities:.1f} cities"
        case _:
            how = f"it ends with {last.cities:.1f} and capacity for {last.capacity:.1f}"
    return f"{subject} loses {games} short of {loss}: {how}, and {winner}."


def _stall(bot: Profile, winners: Profile, loss: Loss) -> str | None:
    """If what it is short of stops growing well before the end, while the winners' goes on."""
    if loss not in (Loss.CAPACITY, Loss.CITIES):
        return None
    pairs = list(zip(bot.common_rounds, winners.by_round, strict=False))
    if not pairs:
        return None

    def figure(each: Round) -> float:
        return each.capacity if loss is Loss.CAPACITY else each.cities

    level, theirs = map(figure, pairs[-1])
    flat = pairs[next(n for n, (own, _) in enumerate(pairs) if figure(own) > level - _FLAT) :]
    if len(flat) < _STALL_ROUNDS or theirs - level < _STALL_GAP:
        return None
    late = zip(*flat[-_STALL_ROUNDS:], strict=True)
    idle, usual = (fmean(each.money for each in side) for side in late)
    stalls = "stalls" if loss is Loss.CAPACITY else "stall"
    lead = f"{bot.name}'s {loss} {stalls} at {level:.0f} from round {flat[0][0].round}"
    if idle - usual < _NOTABLE_MONEY:
        return f"{lead}, with {idle:.0f} Elektro to spare, while the winners reach {theirs:.0f}."
    return (
        f"{lead} while {idle:.0f} Elektro lie idle in the late rounds, where the winners reach "
        f"{theirs:.0f} and leave {usual:.0f} idle."
    )


def _money(bot: Profile, winners: Profile) -> str | None:
    """The largest sum that it leaves idle or spends beyond what the winners do."""
    if not (bot.spent and bot.plants and winners.spent and winners.plants):
        return None
    idle, usual = bot.idle or 0, winners.idle or 0
    own, theirs = bot.plants, winners.plants
    gaps = {
        f"It leaves {idle:.0f} Elektro idle after building, and the winners {usual:.0f}.": (
            idle - usual
        ),
        f"It pays {own.over:.1f} over a plant's number, and the winners {theirs.over:.1f}.": (
            (own.over - theirs.over) * own.bought
        ),
    }
    for what, spent in vars(bot.spent).items():
        less = getattr(winners.spent, what)
        sentence = f"It spends {spent:.0f} Elektro a game on {what}, and the winners {less:.0f}."
        gaps[sentence] = spent - less
    largest = max(gaps, key=gaps.__getitem__)
    return largest if gaps[largest] >= _NOTABLE_MONEY else None
