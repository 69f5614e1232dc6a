import csv
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from statistics import fmean
from types import SimpleNamespace

import pytest

import arena as api
from arena.cli.main import main
from arena.model.games import bare_moves, pack
from arena.reports.game_facts import Holdings, Loss, seat_facts, shortfall
from arena.reports.play_stats import _cause, statistics, statistics_by_bot
from arena.results.reader import Results
from arena.terminal.profiles import comparison, overview
from powergrid import Build, Buy, Phase, parse_move
from support import records


@pytest.fixture
def run(capsys):
    def run(*args, status=0):
        assert main(list(map(str, args))) == status
        return "".join(capsys.readouterr())

    return run


def read(league, *args, **keywords):
    with Results(league.with_suffix(".db")) as results:
        return statistics(results, *args, **keywords)


def test_a_stalled_capacity_and_idle_money_are_named(league_of, run):
    said = " ".join(run("stats", league_of("Stalls"), "--bot", "mine").split())
    found = re.search(
        r"mine's capacity stalls at 7 from round \d while (\d+) Elektro lie idle", said
    )
    assert found, said
    assert 90 <= int(found[1]) <= 120


def test_ending_games_that_it_loses_is_named(league_of):
    league, ended_and_lost = league_of("Hasty", 120), 0
    for record in api.games(league):
        ender = next(
            turn.seat
            for state, turn in record.positions()
            if isinstance(turn.move, Build) and state.player().city_count == state.end_cities - 1
        )
        ended_and_lost += record.seats[ender].bot == "mine" and record.seats[ender].place > 1
    share = f"{ended_and_lost / 120:.0%}"
    said = " ".join(read(league, "mine").findings)
    assert f"ends the game and loses it in {share} of its games, one time in 4" in said


def test_a_lack_of_fuel_is_named(league_of):
    first = read(league_of("Unfuelled"), "mine").findings[0]
    assert re.match(r"mine loses \d+% of its games short of fuel", first)


def test_the_stand_ins_play_is_not_the_bots(league_of, run):
    league = league_of("Crashes", 8)
    [bot] = json.loads(run("stats", league, "--bot", "mine", "--json"))["bots"]
    assert (bot["by_round"], bot["spent"], bot["lost"]["fault"]["share"]) == ([], None, 1)
    assert "mine faults in 100% of its games" in run("stats", league, "--bot", "mine")
    assert "mine" in run("stats", league)
    assert "\nmine,,," in run("stats", league, "--csv")


@pytest.mark.parametrize(
    ("cities", "capacity", "powered", "loss"),
    [
        (15, 16, 15, Loss.MONEY),
        (15, 16, 14, Loss.FUEL),
        (13, 16, 8, Loss.FUEL),
        (10, 16, 9, Loss.CITIES),
        (14, 15, 14, Loss.CITIES),
        (16, 14, 14, Loss.CAPACITY),
        (7, 7, 7, Loss.CAPACITY),
    ],
)
def test_what_a_loser_lacked_against_15_cities(cities, capacity, powered, loss):
    assert shortfall(Holdings(cities, capacity, powered, 0), 15) is loss


@pytest.mark.parametrize(("seats", "rules"), [(2, {}), (4, {"discount_token": True}), (6, {})])
def test_the_sums_agree_with_the_moves(seats, rules):
    record = api.play((["random", "greedy"] * 3)[:seats], seed=seats, **rules)
    fuel, cities, income, plants = Counter(), Counter(), Counter(), [[] for _ in range(seats)]
    for state, (seat, move, _) in record.positions():
        fuel[seat] += state.cost(move) if isinstance(move, Buy) else 0
        cities[seat] += state.cost(move) if isinstance(move, Build) else 0
        after = state.copy()
        after.play(move)
        for was, now in zip(state.players, after.players, strict=True):
            if state.phase is Phase.BUREAUCRACY:
                income[was.seat] += now.money - was.money
            for plant in set(now.plants) - set(was.plants):
                plants[was.seat].append((plant, was.money - now.money))
    for seat, facts in enumerate(seat_facts(record)):
        assert (facts.fuel, facts.cities, facts.plants) == (fuel[seat], cities[seat], plants[seat])
        spent = facts.fuel + facts.cities + sum(price for _, price in facts.plants)
        assert 50 + income[seat] - spent == facts.rounds[-1].money == record.seats[seat].money
        assert len(facts.rounds) == record.rounds


def test_the_quick_reading_of_moves_gives_the_same_ones():
    record = api.play(["random"] * 2, seed=1)
    assert bare_moves(record) == [turn.move for turn in record.moves]
    odd = [Build("köln"), Build('a",')]
    assert bare_moves(replace(record, transcript=pack([0, 1], odd, [0, 0]))) == [
        parse_move(str(move)) for move in odd
    ]


def test_json_and_csv_hold_the_means_of_the_stored_games(league_of, run):
    league = league_of("Stalls")
    bots = {bot["name"]: bot for bot in json.loads(run("stats", league, "--json"))["bots"]}
    rows = list(csv.DictReader(run("stats", league, "--csv").splitlines()))
    for name, bot in bots.items():
        seats = [seat for game in api.games(league) for seat in game.seats if seat.bot == name]
        assert bot["games"] == len(seats) == 40
        assert bot["final"]["money"] == pytest.approx(fmean(seat.money for seat in seats))
        assert bot["won"] == pytest.approx(fmean(seat.place == 1 for seat in seats))
        assert bot["won"] + sum(each["share"] for each in bot["lost"].values()) == pytest.approx(1)
        first = bot["by_round"][0]
        assert {"round", "cities", "capacity", "money"} <= set(first)
        assert set(bot["spent"]) == {"plants", "fuel", "cities"}
        own = [row for row in rows if row["bot"] == name]
        assert [float(row["money"]) for row in own] == [each["money"] for each in bot["by_round"]]


def test_a_large_file_gives_a_stated_sample(league_of):
    league = league_of("Stalls")
    stats = read(league, most=10)
    assert (stats.games, stats.stored, stats.bots[0].games) == (10, 40, 10)
    assert stats == read(league, most=10)
    assert "a random sample of 10 of 40 games" in overview(stats, 80)[0].plain


@pytest.mark.parametrize("width", [60, 80, 120])
def test_the_screens_fit(league_of, width):
    league = league_of("Stalls")
    for screen in (overview(read(league), width), comparison(read(league, "mine"), width)):
        assert max(line.cell_len for line in screen) <= max(width, 66)


def test_bad_input_and_damage_get_a_clear_error(league_of, run, tmp_path):
    league = league_of("Stalls")
    assert "Did you mean 'mine'" in run("stats", league, "--bot", "mien", status=2)
    assert "go with --versus" in run("stats", league, "--games", 10, status=2)
    records.writer(tmp_path / "empty.db").close()
    assert "No games of a yet" in run("stats", tmp_path / "empty.db", "--bot", "a")
    copy = shutil.copy(league.with_suffix(".db"), tmp_path / "copy.db")
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("UPDATE moves SET transcript = x'00' WHERE game = 7")
    assert "game 7: the game's stored moves are damaged" in run("stats", copy, status=1)
    with Results(copy.with_suffix(".db")) as results:
        assert not statistics_by_bot(results, 1000).keys() & {s.bot for s in results.game(7).seats}


def test_one_pass_gives_each_bot_the_statistics_of_its_own_sample(league_of):
    with Results(league_of("Stalls").with_suffix(".db")) as results:
        names = [bot.name for bot in results.entrants()]
        alone = {name: statistics(results, name, 10) for name in names}
        assert statistics_by_bot(results, 10) == alone


def test_lost_lists_the_games_that_a_bot_did_not_win(league_of, run):
    league = league_of("Hasty", 120)
    listed = run("games", league, "--bot", "mine", "--lost", "--json").splitlines()
    lost = [
        g.id for g in api.games(league) if any(s.bot == "mine" and s.place > 1 for s in g.seats)
    ]
    assert [json.loads(line)["id"] for line in listed] == lost
    assert 0 < len(lost) < 120
    assert "--lost goes with --bot" in run("games", league, "--lost", status=2)


def test_a_replay_closes_each_round_with_a_line_for_each_player(league_of, run):
    league = league_of("Stalls")
    record, text = next(api.games(league)), run("replay", league, 1)
    closings = re.findall(r"^After round (\d+).*\n((?:.+\n){4})", text, re.MULTILINE)
    assert [int(number) for number, _ in closings] == list(range(1, record.rounds + 1))
    for seat in record.seats:
        assert re.search(rf"{seat.bot} +\d+ +\d+ +{seat.powered} +{seat.money} ", closings[-1][1])


@pytest.mark.parametrize("loss", [Loss.CAPACITY, Loss.ENDED])
def test_no_finding_sets_a_number_against_itself(loss):
    cause = SimpleNamespace(share=0.5, final=Holdings(14.81, 14.79, 14.79, 20), behind=2)
    said = _cause(SimpleNamespace(lost={loss: cause}), loss, "mine")
    assert said.count("14.8") == 1
