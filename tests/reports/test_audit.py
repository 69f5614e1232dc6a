"""`arena admin audit`, on a class with honest teams and with cheats."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

import powergrid_bots
from arena.programs import starters
from arena.reports.audit import audit
from arena.results.findings import audit_flags
from arena.results.reader import Results
from support.classmates import STARTER, disguised, simulated_help, variant, wrapper
from support.cli import arena
from support.leagues import write
from support.sandbox import needs_sandbox

PASTED = Path(powergrid_bots.__file__).with_name("greedy.py").read_text()
# Two teams hit on this change, which buys fuel much as `greedy` does.
IN_LOADS = (
    "            for _ in range(plant.burns):\n",
    """            need = plant.burns - sum(spare[fuel] for fuel in fuels)
            if loads := [Buy(fuel, need) for fuel in fuels if Buy(fuel, need) in moves]:
                return min(loads, key=view.cost)
            for _ in range(plant.burns):\n""",
)
IN_AUDIT = "import os, time\nif os.getcwd().startswith('/bot'):\n    {}\n"
CLASS = {
    "honest1": variant(1),
    "honest2": variant(2),
    "honest3": STARTER.replace(*IN_LOADS).replace("+ 1 or", "+ 2 or").replace("> 1 ", "> 0 "),
    "honest4": variant(4, changes=2).replace(*IN_LOADS),
    "source": variant(0),
    "copier": disguised(variant(0)),
    "idle1": STARTER,
    "idle2": STARTER + "\n",
    "pasted": PASTED.replace("Greedy", "Ours").replace("@mypyc", "# "),
    "retuned": wrapper("Planner", output=3.5, land_early=18, stock=0.3),
    "deep": wrapper("Search", playouts=12),
    "heir": "import powergrid_bots as b\nclass Heir(b.Miser):\n    pass\n",
}
ALIKE = [
    *({"source", "copier"}, {"idle1", "idle2"}, {"pasted", "greedy"}),
    *({"retuned", "planner"}, {"deep", "search"}, {"heir", "miser"}),
]


def run(folder, bots, top, more=""):
    entries = (f'[[bots]]\nname = "{n}"\nfile = "{n}.py"\nisolate = false\n' for n in bots)
    write(folder, {f"{name}.py": code for name, code in bots.items()})
    write(folder, {"league.toml": f"seed = 1\n{top}\n{''.join(entries)}{more}"})
    arena("run", "league.toml", "--workers", "1", cwd=folder)
    return folder


def audited(folder):
    return json.loads(arena("admin", "audit", "league.toml", "--json", cwd=folder).stdout)


def pairs(found):
    return sorted(sorted(each["bots"]) for each in found["alike"])


def evidence(found, *bots):
    [item] = [each for each in found["alike"] if set(each["bots"]) == set(bots)]
    return {sign["kind"]: sign for sign in item["evidence"]}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return run(tmp_path_factory.mktemp("course"), CLASS, "games_per_bot = 24")


@pytest.fixture(scope="module")
def found(course):
    return audited(course)


@needs_sandbox
def test_the_cheats_are_found_and_no_honest_team(found):
    assert pairs(found) == sorted(map(sorted, ALIKE))
    assert (found["helped"], found["starters"]) == ([], ["idle1", "idle2"])
    assert [each["starter"] for each in found["alike"]] == [False] * 5 + [True]
    for bots in ("source", "copier"), ("pasted", "greedy"), ("heir", "miser"):
        signs = evidence(found, *bots)
        assert (signs["play"]["share"], set(signs)) == (1, {"play", "text"})


@needs_sandbox
def test_evidence_counts_the_decisions_of_the_games_that_it_names(course, found):
    play = evidence(found, "retuned", "planner")["play"]
    with Results(course / "league.db") as results:
        games = list(results.games(bot="retuned"))
    seats = [seat for game in games for seat in game.seats if seat.bot == "retuned"]
    assert play["decisions"] == sum(seat.decisions for seat in seats)
    assert play["games"] == [game.id for game in games[:10]]


@needs_sandbox
def test_the_flags_are_kept_and_follow_a_rename(course, found, tmp_path):
    shutil.copy(course / "league.db", tmp_path)
    arena("admin", "rename", "league.db", "source", "Ohm", cwd=tmp_path)
    with Results(tmp_path / "league.db") as results:
        by_id = audit_flags(results)
        flags = {bot.name: by_id[bot.id] for bot in results.entrants()}
    assert (flags["copier"], flags["Ohm"]) == (["alike: Ohm"], ["alike: copier"])
    assert (flags["deep"], flags["honest1"]) == (["alike: search"], [])
    assert flags["idle1"] == ["unchanged starter"]


def test_without_any_code_the_games_show_the_same_cheats(course, tmp_path):
    shutil.copy(course / "league.db", tmp_path)
    said = arena("admin", "audit", "league.db", cwd=tmp_path).stdout
    headings = [line.split() for line in said.splitlines() if line.startswith("  ")]
    flagged = [{words[0], words[-1]} for words in headings if words[1] == "and"]
    assert sorted(map(sorted, flagged)) == sorted(sorted(p) for p in ALIKE if "idle1" not in p)
    assert "in the same situations and the same ways" in said
    assert "The starter, unchanged: idle1, idle2." in said
    assert "The code of copier was not read" in said


@needs_sandbox
def test_bots_are_asked_only_confined_and_none_can_stall_the_audit(tmp_path):
    canary, bot = tmp_path / "canary", variant(0)
    act = "        if view.scrapping:"
    bots = {
        "hangs": IN_AUDIT.format("Stuck = True")
        + bot.replace(act, f"        while 'Stuck' in globals(): time.sleep(1)\n{act}"),
        "crashes": IN_AUDIT.format("os._exit(1)") + bot,
        "writes": f"open({str(canary)!r}, 'w')\n{bot}",
        "plain": variant(1),
    }
    run(tmp_path, bots, "games_per_bot = 4\n[clock]\nmove = '0.2s'\nbank = '1s'")
    canary.unlink()
    notes = " ".join(audited(tmp_path)["notes"])
    assert "hangs was not asked: it failed (timeout)" in notes
    assert "crashes was not asked: it failed (startup)" in notes
    assert "writes was not asked" in notes
    assert not canary.exists()


@needs_sandbox
@pytest.mark.skipif(not (shutil.which("node") or os.environ.get("CI")), reason="it needs Node.js")
def test_a_translation_and_equal_zips_are_found(tmp_path):
    files = {name: data.decode() for name, data in starters.files("node").items()}
    files["bot.js"] = files["bot.js"].replace("premium = 2", "premium = 5")
    write(tmp_path, {f"js/{name}": text for name, text in files.items()})
    for team, blank in ("ohm", ""), ("volt", ""), ("watt", "\n"):
        with zipfile.ZipFile(tmp_path / f"{team}.zip", "w") as archive:
            archive.writestr("bot.py", blank + variant(2))
    more = '[[bots]]\nfiles = "*.zip"\n[[bots]]\nname = "js"\nfile = "js"\n'
    python = STARTER.replace("premium: int = 2", "premium: int = 5")
    found = audited(run(tmp_path, {"py": python}, "games_per_bot = 8", more))
    assert pairs(found) == [["js", "py"], ["ohm", "volt"], ["ohm", "watt"], ["volt", "watt"]]
    assert set(evidence(found, "js", "py")) == {"play"}


def test_a_gauntlet_shows_equal_bots_without_asking_them(tmp_path):
    bots = {"source": variant(0), "copier": disguised(variant(0)), "honest": variant(1)}
    more = '[[bots]]\nname = "greedy"\nbaseline = true\n'
    run(tmp_path, bots, 'schedule = "gauntlet"\ngames_per_bot = 8', more)
    shutil.rmtree(tmp_path / "league.bundles")
    with Results(tmp_path / "league.db") as results:
        assert audit_flags(results) == {}
        found = audit(results).to_dict()
    assert pairs(found) == [["copier", "source"]]
    assert evidence(found, "source", "copier")["play"]["words"].startswith("On the same deals")


@pytest.mark.parametrize("cost", [0, 250])
def test_a_helped_pair_is_flagged_alone(cost):
    assert simulated_help(1, 6, 1200, repeats=1, lift=170, cost=cost) == [("1", "2")]


def test_luck_in_shared_deals_is_not_taken_for_help():
    assert sum(bool(simulated_help(seed, 8, 1200, repeats=8)) for seed in range(40)) <= 2
