"""A confined bot cannot work out its deals from a small seed, and nobody is shown the secret."""

import itertools
import json
from dataclasses import replace

import pytest

from arena.model.leagues import League
from arena.referee import built_in
from arena.results.reader import Results
from arena.schedules.duel import Duel
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored
from released.stored import copy_fixtures
from support.cli import arena


def bot(name):
    return replace(built_in("random"), name=name)


TRUSTED = tuple(bot(name) for name in ("a", "b", "c"))
CONFINED = replace(bot("boxed"), sandbox=True)
LEAGUE = League(bots=(*TRUSTED, CONFINED), seats=2, seed=1)


def dealt(league, secret):
    games = league_schedule(league, Stored(league.seed, secret=secret)).games()
    return {game.key: game for game in games}


def test_the_secret_changes_no_key_and_only_the_deals_of_confined_bots():
    trusting = dealt(replace(LEAGUE, bots=(*TRUSTED, bot("boxed"))), 7)
    one, other = dealt(LEAGUE, 7), dealt(LEAGUE, 8)
    assert one.keys() == other.keys() == trusting.keys()
    assert one == dealt(LEAGUE, 7)
    for key, game in one.items():
        seeds = {game.seed, other[key].seed, trusting[key].seed}
        assert len(seeds) == (3 if CONFINED in game.bots else 1)


def test_a_seed_that_cannot_be_guessed_gives_the_same_deals_in_any_results():
    league = replace(LEAGUE, seed=2**128)
    assert dealt(league, 7) == dealt(league, 8)


def test_a_new_version_of_a_confined_bot_meets_no_deal_of_the_old_one():
    edited = replace(LEAGUE, bots=(*TRUSTED, replace(CONFINED, version="next")))
    old = {game.seed for game in dealt(LEAGUE, 7).values()}
    for game in dealt(edited, 7).values():
        assert (game.seed in old) != any(each.sandbox for each in game.bots)


def test_shared_deals_stay_shared():
    games = dealt(replace(LEAGUE, shared_deals=True), 7).values()
    assert len({game.seed for game in games}) == len(games) // 2


def test_a_duel_swaps_the_seats_of_one_secret_deal():
    league = replace(LEAGUE, bots=(CONFINED, TRUSTED[0]))
    seeds = [
        [game.seed for game in itertools.islice(Duel(league, Stored(1, secret=n), 8).games(), 2)]
        for n in (7, 8)
    ]
    assert [len(set(pair)) for pair in seeds] == [1, 1]
    assert seeds[0] != seeds[1]


@pytest.mark.parametrize(
    "command",
    [
        ("run", "seeded.toml"),
        ("duel", "boxed", "random", "--league", "seeded.toml", "--max-games", 4),
        ("tune", "mine.py", "--option=margin=0..9", "--against=boxed", "--league=seeded.toml"),
    ],
)
def test_two_results_of_one_small_seed_share_no_deal_of_a_confined_bot(tmp_path, command):
    folder, seeds = copy_fixtures(tmp_path, "1232c6f"), []
    short = ("--games", 2) if command[0] == "tune" else ()
    for name in ("one.db", "other.db"):
        arena(*command, *short, "--workers", 1, "--results", name, cwd=folder, status=None)
        with Results(folder / name) as results:
            records = results.records(list(results.ids()))
            seeds.append({r.seed for r in records if any(s.bot == "boxed" for s in r.seats)})
    assert all(seeds)
    assert seeds[0].isdisjoint(seeds[1])


def test_no_export_holds_the_secret_or_a_seed(tmp_path):
    folder = copy_fixtures(tmp_path, "1232c6f")
    arena("run", "seeded.toml", "--workers", 1, "--restart", cwd=folder)
    arena("web", "seeded.toml", "--export", "site", cwd=folder)
    arena("replay", "seeded.toml", 1, "--html", "game.html", cwd=folder)
    files = [folder / "game.html", *filter(lambda p: p.is_file(), (folder / "site").rglob("*"))]
    shown = "".join(path.read_text("utf-8", "replace") for path in files)
    for command in ("standings", "--json"), ("games", "--json"), ("games", "--csv"):
        shown += arena(command[0], "seeded.toml", command[1], cwd=folder).stdout
    with Results(folder / "seeded.db") as results:
        hidden = [results.secret, *(record.seed for record in results.records(list(results.ids())))]
        assert {bot.name for bot in results.entrants() if bot.sandboxed} == {"boxed"}
    assert hidden[0].bit_length() > 200
    for number in hidden:
        assert json.dumps(number)[:20] not in shown
        assert f"{number:x}"[:20] not in shown
