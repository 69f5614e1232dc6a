import json
import shlex
import sys

import arena as api
from arena.ratings.sequential import Estimate
from arena.schedules.duel import Cost
from arena.terminal.verdicts import VersusView
from powergrid import Phase
from powergrid_bots import Greedy
from support.cli import ROOT, arena


def versus(league, *more, **keywords):
    return arena("stats", league, "--versus", "greedy", "--workers", 1, *more, **keywords)


def test_the_flawed_phase_is_found_and_the_league_is_left_alone(league_of):
    league = league_of("Stalls")
    before = league.with_suffix(".db").read_bytes()
    found = json.loads(versus(league, "--games", 40, "--json").stdout)
    phases = {each["phase"]: each for each in found["phases"]}
    assert list(phases) == ["auction", "resources", "building", "bureaucracy", "all"]
    assert all((each["games"], each["faults"]) == (40, 0) for each in phases.values())
    assert phases["auction"]["low"] > 200
    for same in ("resources", "building", "bureaucracy"):  # both bots play these alike
        assert phases[same]["low"] < phases[same]["elo"] == 0 < phases[same]["high"]
    assert league.with_suffix(".db").read_bytes() == before

    again = versus(league, "--games", 40).stdout
    assert "Playing" not in again
    assert "The auction phase costs mine most" in again
    assert versus(league, "--games", 42, "--csv").stdout.splitlines()[1].startswith("auction,42,")
    assert len(list(api.games(found["results"]))) == 5 * 42


def test_a_program_hands_over_exactly_one_phase(tmp_path):
    (tmp_path / "league.toml").write_text("seats = 2\nrules.max_rounds = 4\nclock.move = 30")
    program = shlex.join([sys.executable, str(ROOT / "examples/standalone/bot.py")])
    done = versus("league.toml", "--bot", f"cmd:{program}", "--games", 2, "--json", cwd=tmp_path)
    unlike_greedy = set()
    for record in api.games(tmp_path / json.loads(done.stdout)["results"], "bot (auction)"):
        assert not any(seat.fault for seat in record.seats)
        for state, (seat, move, _) in record.positions():
            if record.seats[seat].bot == "bot (auction)" and move != Greedy().act(state.view()):
                unlike_greedy.add(state.phase)
    assert unlike_greedy
    assert Phase.AUCTION not in unlike_greedy


def test_faults_are_counted_and_say_whose_they_are(league_of):
    league = league_of("Crashes", 8)
    assert "faults, each a last place" in versus(league, "--games", 2).stdout
    record = next(api.games(league.with_name("league-mine-versus-greedy.db"), "mine (auction)"))
    [seat] = [seat for seat in record.seats if seat.bot == "mine (auction)"]
    assert seat.fault.message.startswith("mine: ValueError: no map")


def test_it_must_know_whose_phases_to_take(tmp_path):
    (tmp_path / "league.toml").write_text("")
    assert "needs --bot" in versus(tmp_path / "league.toml", status=2).stderr


def test_the_sentence_claims_only_what_the_intervals_show():
    def sentence(*gaps):
        costs = [Cost(p, 9, Estimate(*gap), 0) for p, gap in zip("xy", gaps, strict=True)]
        return VersusView("mine", "planner", costs).sentence()

    assert sentence((30, -1.0, 60.0), (0, -9.0, 9.0)).startswith("No phase is shown")
    assert sentence((30, 5.0, 60.0), (99, 70.0, 130.0)).endswith(
        "y phase costs mine most: about 99 Elo."
    )
    assert "though x may cost as much" in sentence((60, 5.0, 80.0), (99, 70.0, 130.0))
