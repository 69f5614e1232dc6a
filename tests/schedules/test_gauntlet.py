"""Who meets whom in a gauntlet, and the mark sheet that comes of it."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from arena.errors import InputError
from arena.model.bots import Failed
from arena.ratings.tally import Tally, shares_above
from arena.results.finals import field_of
from arena.results.rows import Settings
from arena.results.writer import Writer
from arena.schedules.dealer import Dealer
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored
from powergrid import Rules, load_board
from support.cli import arena
from support.leagues import league_of, names
from support.records import games, spec


def gauntlet(teams, baselines, seats=4, games_per_bot=None):
    league = league_of(teams + baselines, seats, games_per_bot, schedule="gauntlet")
    bots = tuple(replace(bot, baseline=n >= teams) for n, bot in enumerate(league.bots))
    return replace(league, bots=bots)


@pytest.mark.parametrize("wanted", [None, 1, 50])
@pytest.mark.parametrize(("baselines", "seats"), [(1, 2), (1, 4), (2, 4), (3, 4), (6, 4), (4, 6)])
def test_every_team_meets_the_same_baselines_on_each_board_from_each_seat(baselines, seats, wanted):
    league = gauntlet(3, baselines, seats, wanted)
    schedule = league_schedule(league, Stored(1))
    tables = {bot.name: Counter() for bot in league.bots[:3]}
    places, met = Counter(), Counter()
    for game in (played := list(schedule.games())):
        [team] = [name for name in names(game) if name in tables]
        rivals = sorted(name for name in names(game) if name != team)
        tables[team][tuple(rivals)] += 1
        places[team, game.board.id, names(game).index(team)] += 1
        met.update((team, rival) for rival in set(rivals))
    first, *others = tables.values()
    assert others == [first, first]
    assert (len(places), len(set(places.values()))) == (3 * 2 * seats, 1)
    balance = schedule.plan.balance
    assert (len(met), set(met.values())) == (3 * baselines, {balance.per_pair.most})
    assert balance.per_bot.most == first.total() >= (wanted or 1)
    assert len({game.key for game in played}) == schedule.remaining == len(played)


def test_more_games_or_another_team_keep_the_stored_games():
    keys = [game.key for game in league_schedule(gauntlet(2, 5, 4, 10), Stored(1)).games()]
    larger = gauntlet(2, 5, 4, 200)
    larger = replace(larger, bots=(*larger.bots, spec("a latecomer")))
    assert league_schedule(larger, Stored(1, keys)).done == len(keys)


def deals(league, stored):
    """By team: each game's seed, board and seats, with the team's own name left out."""
    by_team = {bot.name: [] for bot in league.bots if not bot.baseline}
    for game in league_schedule(league, stored).games():
        [team] = by_team.keys() & names(game)
        seats = tuple(None if name == team else name for name in names(game))
        by_team[team].append((game.seed, game.board.id, seats))
    return by_team


def seeds(games):
    return {seed for seed, _, _ in games}


@pytest.mark.parametrize("shared_deals", [False, True])
@pytest.mark.parametrize("seed", [None, 1])
def test_every_team_gets_the_same_deals_whatever_it_is_called(seed, shared_deals):
    league = replace(gauntlet(1, 4, 4, 64), seed=seed, shared_deals=shared_deals)
    more = spec("bot002 and a half@v2"), replace(spec("zed@v3"), sandbox=True)
    league = replace(league, bots=(*league.bots, *more))
    first, *others = deals(league, Stored(1)).values()
    assert others == [first, first]
    assert len(seeds(first)) == (16 if shared_deals else 64)
    # A confined team cannot work the decks out from a small seed.
    other_secret = deals(league, Stored(1, secret=7))["bot000"]
    assert seeds(first).isdisjoint(seeds(other_secret)) == (seed == 1)


@pytest.mark.parametrize("seed", [None, 1])
def test_a_version_from_after_the_first_game_gets_deals_of_its_own(seed):
    league = replace(gauntlet(2, 3, 4, 16), seed=seed)
    before, begun = deals(league, Stored(1)), Stored(1, first_field=field_of(league))
    changed = replace(league.bots[1], version="v2")
    late = changed, spec("late@v3"), spec("its twin@v3")
    after = deals(replace(league, bots=(league.bots[0], *late, *league.bots[2:])), begun)
    assert after["bot000"] == before["bot000"]
    assert after["late"] == after["its twin"]
    assert len(seeds([*after["bot000"], *after["bot001"], *after["late"]])) == 3 * 16


def test_a_key_means_the_board_and_seat_that_a_release_stored_under_it():
    league = gauntlet(3, 3, 4, 48)
    schedule, released = league_schedule(league, Stored(1)), Dealer(league, 1, 0)

    def places(games):
        return {g.key: (g.board.id, [bot.baseline for bot in g.bots]) for g in games}

    earlier = [game for sitting in schedule.sittings() for game in released.games(sitting)]
    assert places(schedule.games()) == places(earlier)


@pytest.mark.parametrize("league", [gauntlet(500, 500, 6), gauntlet(30, 1, 4, 10**7)])
def test_too_many_games_are_refused_at_once(league):
    with pytest.raises(InputError, match="may have 10,000,000"):
        league_schedule(league, Stored(1))


@pytest.mark.parametrize(("copies", "games_a_deal"), [(1, 1), (3, 1), (3, 4)])
def test_the_interval_holds_the_truth_19_times_in_20(copies, games_a_deal):
    dice, teams, deals = np.random.default_rng(1), 1000, 60
    luck = dice.gumbel(size=(teams * deals, 1 + copies)).repeat(games_a_deal, axis=0)
    luck[:, 0] += np.log(0.7 / 0.3)
    bots = np.zeros(luck.shape, int)
    bots[:, 0] = 1 + np.arange(len(luck)) // (deals * games_a_deal)
    tally = Tally()
    tally.add(np.arange(len(luck)) // games_a_deal, bots, -luck)
    shares = shares_above(tally, 0).values()
    assert {share.games for share in shares} == {deals * games_a_deal}
    assert 930 <= sum(share.low < 0.7 < share.high for share in shares) <= 970


def test_the_mark_sheet_has_a_row_for_every_team(tmp_path):
    ann = replace(spec("ann"), owner="Ann's team")
    lost = Failed(spec("=lost"), "it could not be started", "SyntaxError: oh")
    bots = [ann, spec("bob"), lost, *(replace(spec(n), baseline=True) for n in ("easy", "hard"))]
    path, settings = tmp_path / "final.db", Settings("Final", 3, Rules())
    with Writer.open(path, settings, bots, [load_board("europe")]) as results:
        results.store(games(15, "hard ann easy") + games(5, "ann hard easy"))
        results.store(games(4, "bob easy hard", [2, 2, 1]))
    text = arena("standings", path, "--baselines", "--csv").stdout
    # Wilson's intervals for 20 of 20, 5 of 20, 2 of 4 and 0 of 4.
    assert text.splitlines() == [
        "name,owner,status,reason,games,faults,"
        "ahead_easy,low_easy,high_easy,ahead_hard,low_hard,high_hard,"
        "forfeits,version,handed_in,late,members,flags,remarks",
        "ann,Ann's team,rated,,20,0,1.0,0.8389,1.0,0.25,0.1119,0.4687,0,,,,,not audited,",
        "bob,,rated,,4,0,0.5,0.15,0.85,0.0,0.0,0.4899,0,,,,,not audited,",
        "'=lost,,failed,it could not be started: SyntaxError: oh,0,0,,,,,,,0,,,,,not audited,",
    ]
    rows = json.loads(arena("standings", path, "--baselines", "--json").stdout)["baselines"]
    assert rows[0]["ahead"]["hard"] == {"games": 20, "share": 0.25, "low": 0.1119, "high": 0.4687}
    assert rows[2]["ahead"]["hard"] == {"games": 0, "share": None, "low": None, "high": None}
    assert "25%  11-47" in arena("standings", path, "--baselines").stdout
