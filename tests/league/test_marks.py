"""No mark is wrong: after an interruption, a void game, a ban, or a load that fails."""

import csv
import gzip
import io
import json
import shutil
from dataclasses import replace

import pytest

import arena as api
from arena.errors import ArenaError, InputError
from arena.league.file import load_league
from arena.league.marking import write_code
from arena.model.bots import Failed
from arena.model.games import FORFEITED, Fault, FaultKind
from arena.model.receipts import Attempt, Receipt
from arena.reports.audit import audit
from arena.reports.league_reader import FileReader
from arena.results.admin import Admin
from arena.results.findings import Findings, audit_flags, keep_findings
from arena.results.reader import Results
from arena.results.rows import Settings
from arena.results.versions import keep_league
from arena.results.writer import Writer
from arena.web.export import export
from powergrid import Rules, load_board
from released.stored import copy_fixtures
from support.cli import arena
from support.leagues import BOT, write
from support.records import CRASH, game, games, spec, writer
from support.sandbox import needs_sandbox

DICE = BOT.replace("view.legal_moves()[-1]", "self.rng.choice(view.legal_moves())")
FINAL = """
schedule = "gauntlet"
seats = 3
games_per_bot = 6
forfeit = true
rules.max_rounds = 3
clock.move = "60s"
[[bots]]
files = "lms/*.py"
sandbox = false
[[bots]]
name = "greedy"
baseline = true
[[bots]]
name = "random"
baseline = true
"""


def run(folder, **options):
    return api.run(folder / "final.toml", workers=1, **options)


def sheet(folder):
    rows = api.standings(folder / "final.toml", baselines=True).to_dict()["baselines"]
    return {row["name"]: row for row in rows}


def statuses(folder):
    return {name: (row["status"], row["games"]) for name, row in sheet(folder).items()}


def moves(folder, bot):
    return [[turn.move for turn in each.moves] for each in api.games(folder / "final.db", bot)]


def stored(folder):
    with Results(folder / "final.db") as results:
        return results.count(everything=True)


def site(folder):
    """The front page's data, the text of every file of data, and what the export said."""
    said = []
    export(folder / "final.db", folder / "site", lambda now: 0, said.append, folder / "final.toml")
    texts = {path: gzip.decompress(path.read_bytes()) for path in folder.glob("site/**/*.gz")}
    return json.loads(texts[folder / "site/data/league/1.json.gz"]), str(texts), said


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    folder = tmp_path_factory.mktemp("final")
    write(folder, {"final.toml": FINAL, "lms/ann.py": DICE, "lms/zoe.py": f"{DICE}# Ours"})
    run(folder)
    return folder


@pytest.fixture
def final(played, tmp_path):
    return shutil.copytree(played, tmp_path / "final")


def test_equal_code_gets_equal_marks_until_the_first_game_is_played(final):
    assert moves(final, "ann") == moves(final, "zoe")
    assert sheet(final)["ann"]["ahead"] == sheet(final)["zoe"]["ahead"]
    write(final, {"lms/late.py": f"{DICE}# We have seen the replays"})
    run(final, games_per_bot=12)
    assert moves(final, "ann") == moves(final, "zoe")
    ann, late = ({g.seed for g in api.games(final / "final.db", bot)} for bot in ("ann", "late"))
    assert (len(ann), len(late), ann & late) == (12, 12, set())
    assert [name for name, row in sheet(final).items() if row["remarks"]] == ["late"]


@needs_sandbox
def test_confined_teams_get_equal_marks_from_a_small_seed(tmp_path):
    league = "seed = 1" + FINAL.replace("sandbox = false", "")
    write(tmp_path, {"final.toml": league, "lms/ann.py": DICE, "lms/zoe.py": f"{DICE}# Ours"})
    run(tmp_path)
    assert moves(tmp_path, "ann") == moves(tmp_path, "zoe") != []


def test_an_interrupted_final_has_a_row_for_every_team_and_no_early_mark(final):
    write(final, {"lms/bob.py": BOT.replace("return", "return 1 / 0 +")})
    with pytest.raises(ArenaError, match="--strict"):
        run(final, strict=True)
    write(final, {"lms/new.py": BOT, "lms/zoe.py": BOT})
    done = arena("standings", "final.toml", "--baselines", "--csv", cwd=final, status=1)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["name"]: (row["status"], bool(row["ahead_greedy"])) for row in rows} == {
        "ann": ("rated", True),
        **dict.fromkeys(["bob", "new", "zoe"], ("unfinished", False)),
    }
    assert "have no mark yet" in " ".join(done.stderr.split())
    page, _, said = site(final)
    [bob] = [row for row in page["rows"] if row["name"] == "bob"]
    assert (bob["elo"], bob["reason"]) == ("unfinished", "1 of its 6 games are played")
    assert "bob" not in [row["bot"] for row in page["grid"]]
    assert page["marks"]["warning"] == "Unfinished: no mark yet for 3 of 4 teams."
    assert "no mark yet" in said[0]
    run(final)
    assert set(statuses(final).values()) == {("rated", 6)}


def test_an_interrupted_round_robin_gives_no_mark(tmp_path):
    crashes = BOT.replace("return", "return 1 / 0 +")
    league = FINAL.replace('schedule = "gauntlet"', "")
    write(tmp_path, {"final.toml": league, "lms/bob.py": crashes})
    with pytest.raises(ArenaError, match="--strict"):
        run(tmp_path, strict=True)
    assert statuses(tmp_path) == {"bob": ("unfinished", 1)}


def test_the_next_run_replaces_a_void_game_and_an_undo_brings_it_back(final):
    before = sheet(final)
    with Admin(final / "final.db", []) as admin:
        key = admin.record(1).key
        admin.void(1, "power cut")
        assert statuses(final) == {"ann": ("unfinished", 5), "zoe": ("rated", 6)}
        run(final)
        assert sheet(final) == before
        assert admin.record(1).key == admin.record(13).key == key
        admin.undo(1, "")
        assert admin.counted_ids() == list(range(1, 13))
    run(final)
    assert (sheet(final), stored(final)) == (before, 13)


def test_a_ban_takes_a_team_out_of_a_final_that_is_played_and_can_be_undone(final):
    before = sheet(final)["zoe"]["ahead"]
    arena("admin", "ban", "final.toml", "zoe", "--reason", "copied", cwd=final)
    for _ in range(2):
        table = api.standings(final / "final.toml")
        assert ({row.name for row in table.bots}, table.games) == ({"ann", "greedy", "random"}, 6)
        assert statuses(final) == {"ann": ("rated", 6), "zoe": ("banned", 0)}
        run(final)
    assert [row["name"] for row in site(final)[0]["marks"]["rows"]] == ["ann"]
    with Admin(final / "final.db", []) as admin:
        for name, refusal in [("zoe", "banned already"), ("greedy", "no team's"), ("x", "no own")]:
            with pytest.raises(InputError, match=refusal):
                admin.ban(name, "")
        admin.undo(1, "")
    assert (sheet(final)["zoe"]["ahead"], stored(final)) == (before, 12)


def test_a_banned_team_is_not_published_and_keeps_its_flags_through_another_audit(final):
    with Results(final / "final.db") as results:
        teams = [bot for bot in results.entrants() if not bot.baseline]
    cheat, source = teams[:2]
    with Admin(final / "final.db", []) as admin:
        keep_findings(admin, Findings([cheat.id, source.id], [(cheat.id, source.id)], [], []))
        admin.ban(cheat.name, "")
        keep_findings(admin, Findings([source.id], [], [], []))
        assert audit_flags(admin)[source.id] == [f"alike: {cheat.name}"]
        assert any(f"left out: {cheat.name}." in note for note in audit(admin).notes)
    _, published, _ = site(final)
    assert (f'"{source.name}"' in published, f'"{cheat.name}"' in published) == (True, False)


def test_a_team_that_was_banned_half_way_comes_back_unfinished(final):
    with Admin(final / "final.db", []) as admin:
        admin.void(1, "")
        admin.ban("ann", "")
        run(final)
        admin.undo(2, "")
    assert statuses(final)["ann"] == ("unfinished", 5)


def test_a_ban_in_a_contest_reaches_its_final_at_once(tmp_path):
    folder = copy_fixtures(tmp_path, "1232c6f")

    def has_volt():
        tables = [api.standings(folder / name) for name in ("contest.db", "final.db")]
        return [any(row.owner == "Volt" and row.games for row in t.bots) for t in tables]

    said = arena("admin", "ban", "contest.toml", "Volt", cwd=folder).stdout
    assert "final.db: Volt is banned" in said
    assert has_volt() == [False, False]
    run(folder)
    assert has_volt() == [False, False]
    arena("admin", "undo", "contest.toml", 10, cwd=folder)
    assert has_volt() == [True, True]
    run(folder)
    assert stored(folder) == 64


def test_a_game_that_ends_after_a_ban_does_not_count(tmp_path):
    with writer(tmp_path / "c.db", served=True) as results, Admin(results.path, []) as admin:
        results.enter("cheat", "v1", owner="Volt")
        with pytest.raises(InputError, match="To ban its owner, write 'Volt'"):
            admin.ban("cheat", "")
        admin.ban("Volt", "")
        results.store([game("cheat@v1 a"), game("a b")])
        with FileReader(results.path) as reader:
            assert reader.standings().games == 1
            admin.undo(1, "")
            results.store([game("cheat@v1 a")])
            assert reader.standings().games == 3


def test_a_bot_that_fails_to_start_now_and_then_is_last_in_those_games_only(tmp_path):
    """Its dice fail it at the first load. Later no load works, but it has finished games."""
    start = f"""
    def __init__(self):
        if self.rng.random() > 0.8 or os.path.exists({str(tmp_path)!r} + "/bro" + "ken"):
            raise ValueError("no start")
"""
    write(tmp_path, {"final.toml": f"seed = 1{FINAL}", "lms/ann.py": f"import os\n{BOT}{start}"})
    run(tmp_path)
    first = sheet(tmp_path)["ann"]
    assert (first["status"], first["games"]) == ("rated", 6)
    assert first["faults"] < 6
    (tmp_path / "broken").touch()
    run(tmp_path, games_per_bot=24)
    row = sheet(tmp_path)["ann"]
    assert (row["status"], row["games"], row["forfeits"]) == ("rated", 24, 0)
    assert row["faults"] == first["faults"] + 18


def test_the_sheet_has_each_teams_record_and_the_site_only_its_public_part(tmp_path):
    attempt, late = Attempt("bot.zip", 1_900_000_000, False), Attempt("fix.zip", barred="late")
    ann = replace(spec("ann@v1"), receipt=Receipt(attempt, (late,), ("=Member 1", "Member 2")))
    gone = Failed(replace(spec("gone"), receipt=Receipt(status="withdrawn")), "withdrawn")
    bots = [ann, gone, replace(spec("easy"), baseline=True)]
    path, settings = tmp_path / "final.db", Settings("Final", 2, Rules())
    with Writer.open(path, settings, bots, [load_board("europe")]) as results:
        results.store(games(1, "easy ann@v1", faults={1: CRASH}))
        results.store(games(2, "easy ann@v1", faults={1: Fault(FaultKind.TIMEOUT, FORFEITED)}))
        keep_findings(results, Findings([1], [(1, "planner")], [], []))
    text = arena("standings", path, "--baselines", "--csv").stdout
    first, second = csv.DictReader(io.StringIO(text))
    assert (
        first.items()
        >= {
            "version": "v1",
            "handed_in": "2030-03-17T17:46:40Z",
            "late": "false",
            "faults": "1",
            "forfeits": "2",
            "members": "'=Member 1; Member 2",
            "flags": "alike: planner",
            "remarks": "not played: fix.zip (late)",
        }.items()
    )
    assert (second["status"], second["flags"]) == ("withdrawn", "not audited")
    private = ["Member 2", "planner", "fix.zip"]
    shown = repr(api.standings(path, baselines=True))
    page, published, _ = site(tmp_path)
    assert [word for word in private if word in shown] == private
    assert [word for word in private if word in published] == []
    assert ["Forfeits", "2"] in page["marks"]["rows"][0]["record"]


def test_each_teams_code_gets_a_folder_of_its_own_whatever_its_name(final):
    with Admin(final / "final.db", []) as admin:
        admin.rename("ann", "../up", "")
        admin.rename("zoe", "..:up", "")
        admin.ban("..:up", "")
    assert "2 teams" in arena("admin", "code", "final.toml", "code", cwd=final).stdout
    files = {str(path.relative_to(final / "code")) for path in final.glob("code/**/*.py")}
    assert files == {"_._up/ann.py", "_._up-2/zoe.py"}
    assert (final / "code/_._up/ann.py").read_text() == DICE
    with Results(final / "final.db") as results, pytest.raises(InputError, match="new folder"):
        write_code(results, final / "lms")


def test_a_lone_file_from_a_course_site_has_the_name_that_its_author_gave_it(tmp_path):
    files = "Ann Roe_71_assignsubmission_file_my_bot.py", "zoe_512_7890_bot.py", "kim_lee.py"
    write(tmp_path, {"final.toml": FINAL} | {f"lms/{name}": DICE for name in files})
    league = keep_league(load_league(tmp_path / "final.toml"), path := tmp_path / "final.db")
    with Writer.open(path, Settings("Final", 3, Rules()), league.listed, []) as results:
        write_code(results, code := tmp_path / "code")
    written = {path.relative_to(code).as_posix() for path in code.rglob("*.py")}
    assert written == {"Ann Roe/my_bot.py", "zoe/bot.py", "kim_lee/kim_lee.py"}


def test_a_contests_code_is_what_its_final_plays(tmp_path):
    folder = copy_fixtures(tmp_path, "1232c6f")
    written = []
    for name in ("contest", "final"):
        with Results(folder / f"{name}.db") as results:
            write_code(results, root := folder / f"{name}-code")
        written.append({p.relative_to(root): p.read_bytes() for p in root.rglob("*.py")})
    assert written[0] == written[1] != {}
