"""`entrants`, read from a contest's files. test_story.py plays one."""

import math
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from arena.league.file import load_league
from arena.model.bots import Clocks
from arena.programs import packing
from arena.programs.store import Store
from arena.results import arrivals
from arena.results.admin import Admin
from arena.results.rows import Settings
from arena.results.tokens import Tokens
from arena.results.versions import keep_league
from arena.results.writer import Writer
from arena.seats.pool import Pool
from powergrid import Rules
from support.leagues import BOT, load, refusal, write
from support.records import writer

FINAL = 'bots = [{ entrants = "contest.toml", memory = "300MB" }, "greedy"]'


def contest(folder, handed_in, *, sandbox=True, server="", **settings):
    """`handed_in` has an owner and a bot's name for each upload. Returns their versions."""
    write(folder, {"contest.toml": f'bots = [{{ file = "gone.py" }}]\n[server]\n{server}'})
    store, versions = Store.beside(folder / "contest.db"), []
    with writer(folder / "contest.db", served=True, **settings) as results:
        for number, (owner, name) in enumerate(handed_in):
            write(folder, {f"{number}/upload": f"{BOT}# {number}"})
            bot = packing.read(folder / f"{number}/upload", "bot.py", store, 2**20)
            bot = replace(bot, name=name, sandbox=sandbox)
            sent = arrivals.Arrival(
                owner, name, "", datetime.now().timestamp(), 1, stored_as="0" * 32
            )
            arrivals.accept(results, arrivals.add(results, sent), bot, 1)
            versions.append(bot.version)
        results.retire("withdrawn")
        results.enter("dialled", "v1", owner="dan")
        results.note_refusal("eve", "e", "it has no bot.py")
    Tokens(folder / "contest.db").issue(["ann", "bob", "eve", "fay"])
    return versions


def test_each_team_has_its_last_upload_or_a_reason(tmp_path):
    handed_in = [("ann", "a"), ("ann", "a"), ("bob", "x"), ("bob", "withdrawn"), ("Greedy", "g")]
    versions = contest(tmp_path, handed_in)
    league = load(tmp_path, FINAL)
    assert [(b.name, b.owner, b.version, b.sandbox, b.limits.memory) for b in league.bots[:-1]] == [
        ("ann", "ann", versions[1], True, 300 * 2**20),
        ("bob", "bob", versions[2], True, 300 * 2**20),
        ("Greedy-2", "Greedy", versions[4], True, 300 * 2**20),
    ]
    assert {each.bot.name: str(each) for each in league.failed} == {
        "dan": "no upload: its bot played from its own machine, and left no code",
        "eve": "refused: it has no bot.py",
        "fay": "never submitted",
    }
    assert load(tmp_path, FINAL.replace(".toml", ".db")).bots == league.bots


@pytest.mark.parametrize("in_the_contest", [True, False])
@pytest.mark.parametrize(
    ("league", "entry", "confined"),
    [("", "", True), ("sandbox = false", "", True), ("sandbox = true", ", sandbox = false", False)],
)
def test_only_its_entry_can_waive_the_sandbox(tmp_path, in_the_contest, league, entry, confined):
    server = f"sandbox = {str(in_the_contest).lower()}"
    contest(tmp_path, [("ann", "a")], sandbox=in_the_contest, server=server)
    final = FINAL.replace('memory = "300MB"', f'memory = "300MB"{entry}')
    bot = load(tmp_path, f"{league}\n{final}").bot("ann")
    assert (bot.sandbox, bot.private, bot.isolate) == (confined, True, True)


@pytest.mark.parametrize("mishap", ["deleted", "changed", "no manifest"])
def test_a_damaged_upload_names_its_team_and_the_rest_play(tmp_path, mishap):
    contest(tmp_path, [("ann", "a"), ("bob", "b")])
    files = load(tmp_path, FINAL).bot("bob").files
    kept = files.origin(files.bundle.files[0])
    if mishap == "changed":
        kept.write_text(kept.read_text().replace("# 1", "# 7"))
    else:
        (kept if mishap == "deleted" else files.store / "manifests" / files.bundle.digest).unlink()
    league = keep_league(load(tmp_path, FINAL), tmp_path / "league.db")
    assert [bot.name for bot in league.bots] == ["ann", "greedy"]
    assert {each.bot.name: each.cause for each in league.failed}["bob"] == "its upload is damaged"
    assert any(note.startswith("bob is left out") for note in league.notes)


def test_an_edit_to_the_copy_for_reading_reaches_no_game(tmp_path):
    contest(tmp_path, [("ann", "a")])
    ann = keep_league(load(tmp_path, FINAL), tmp_path / "league.db").bot("ann")
    readable = tmp_path / "league.bundles/unpacked" / ann.version / "bot.py"
    code = readable.read_text()
    readable.write_text("A remark by the lecturer")
    ann = keep_league(load(tmp_path, FINAL), tmp_path / "league.db").bot("ann")
    with Pool() as pool:
        assert (pool.prepare(replace(ann, sandbox=False)).folder / "bot.py").read_text() == code


@pytest.mark.parametrize("key", ["isolate = false", "options = { a = 1 }"])
def test_an_entry_cannot_change_how_uploads_play(tmp_path, key):
    contest(tmp_path, [("ann", "a")])
    assert "not with entrants" in refusal(tmp_path, FINAL.replace('memory = "300MB"', key))


def test_what_the_organiser_lacks_is_no_teams_failure(tmp_path):
    assert "no file" in refusal(tmp_path, FINAL)
    write(tmp_path, {"contest.toml": ""})
    assert "there is no contest.db yet" in refusal(tmp_path, FINAL)
    contest(tmp_path, [])
    assert "no team has uploaded" in refusal(tmp_path, FINAL)
    contest(tmp_path, [("ann", "a")])
    assert load_league(tmp_path / "league.toml").find("ann")
    (tmp_path / "contest.bundles").rename(tmp_path / "elsewhere")
    assert "contest.bundles" in refusal(tmp_path, FINAL)


NOON = 1_900_000_000
CLOSES = f"[server]\ncloses = {datetime.fromtimestamp(NOON, UTC).isoformat()}"


def set_times(folder, *times, withdrawn=()):
    """Each upload's arrival, and each withdrawal, in seconds after the deadline."""
    with Admin(folder / "contest.db", []) as admin, admin.database.transaction():
        for id, time in enumerate(times, 1):
            admin.database.rows("UPDATE uploads SET arrived = ? WHERE id = ?", [NOON + time, id])
        for id, time in withdrawn:
            admin.database.rows("UPDATE uploads SET withdrawn = ? WHERE id = ?", [NOON + time, id])


def statuses(league):
    return {each.bot.name: each.bot.receipt.status for each in league.failed}


def test_the_last_upload_in_time_plays_and_the_late_one_is_named(tmp_path):
    first, on_time, late, _ = contest(tmp_path, [("ann", "a")] * 3 + [("bob", "b")])
    set_times(tmp_path, -60, 0, 0.5, 60)
    assert load(tmp_path, FINAL).bot("ann").version == late
    write(tmp_path, {"contest.toml": CLOSES})  # The server never knew of it.
    league = load(tmp_path, FINAL)
    ann = league.bot("ann")
    assert (ann.version, ann.receipt.attempt.time, ann.receipt.attempt.late) == (
        on_time,
        NOON,
        False,
    )
    assert [(each.name, each.late) for each in ann.receipt.others] == [
        (f"a {first}", False),
        (f"a {late}", True),
    ]
    assert any(f"and not a {late} of 2030-03-17 17:46:40 UTC (late)" in n for n in league.notes)
    assert statuses(league)["bob"] == "late"
    with Admin(tmp_path / "contest.db", []) as admin:
        line = admin.extend("ann", datetime.fromtimestamp(NOON + 10, UTC), "")
        ann = load(tmp_path, FINAL).bot("ann")
        assert (ann.version, ann.receipt.attempt.late) == (late, False)
        admin.undo(line.id, "")
    assert load(tmp_path, FINAL.replace(".toml", ".db")).bot("ann").version == on_time


def test_a_late_attempt_does_not_hide_one_that_was_refused_in_time(tmp_path):
    contest(tmp_path, [("ann", "a")])
    write(tmp_path, {"contest.toml": CLOSES})
    with writer(tmp_path / "contest.db", served=True) as results:
        for when, reason in [(-20, "no class"), (-10, "no torch")]:
            sent = arrivals.Arrival("fay", "f", "", NOON + when, 1, stored_as="0" * 32)
            arrivals.refuse(results, arrivals.add(results, sent), reason)
        results.note_refusal("fay", "f", "submissions closed", NOON + 10)
    [fay] = [each for each in load(tmp_path, FINAL).failed if each.bot.name == "fay"]
    assert str(fay) == "refused: no torch"
    attempts = [(each.time - NOON, each.late) for each in fay.bot.receipt.others]
    assert attempts == [(-20, False), (-10, False), (10, True)]


def test_after_the_deadline_a_team_may_leave_but_not_choose_an_older_bot(tmp_path):
    versions = contest(tmp_path, [("ann", "old"), ("ann", "new"), ("bob", "b")])
    write(tmp_path, {"contest.toml": CLOSES})
    set_times(tmp_path, -30, -20, -10, withdrawn=[(2, 5), (3, 5)])
    league = load(tmp_path, FINAL)
    assert (league.bot("ann").version, statuses(league)["bob"]) == (versions[1], "withdrawn")


def test_the_results_say_why_a_team_has_no_bot_and_who_is_in_it(tmp_path):
    contest(tmp_path, [("ann", "a"), ("bob", "withdrawn"), ("cheat", "c"), ("local", "test")])
    tokens = Tokens(tmp_path / "contest.db")
    tokens.keep_members({"ann": ["Ann Roe", "Kim Lee"], "fay": ["Fay Wu"]})
    tokens.replace("ann")
    with Admin(tmp_path / "contest.db", []) as admin:
        admin.ban("cheat", "")
    league = load(tmp_path, FINAL)
    assert any(note.startswith("Team local is left out") for note in league.notes)
    with Writer.open(
        tmp_path / "league.db", Settings("Final", 2, Rules()), league.listed, []
    ) as db:
        stored = {bot.name: bot.receipt for bot in db.entrants()}
        [columns] = db.database.rows("SELECT handed_in, late, status FROM versions WHERE id = 1")
    assert stored.pop("greedy") is None
    assert (stored["ann"], columns[0]) == (league.bot("ann").receipt, stored["ann"].attempt.time)
    assert {name: (receipt.status, receipt.members) for name, receipt in stored.items()} == {
        "ann": (None, ("Ann Roe", "Kim Lee")),
        "bob": ("withdrawn", ()),
        "cheat": ("banned", ()),
        "dan": ("no upload", ()),
        "eve": ("refused", ()),
        "fay": ("never submitted", ("Fay Wu",)),
    }


def test_a_contest_without_tokens_has_its_one_team(tmp_path):
    contest(tmp_path, [("local", "test")])
    (tmp_path / "contest.secrets").unlink()
    assert load(tmp_path, FINAL).find("local")


def test_the_contests_terms_hold_unless_the_final_has_its_own(tmp_path):
    terms = {"seats": 3, "rules": Rules(max_rounds=40), "clocks": Clocks(5, 20)}
    contest(tmp_path, [("ann", "a")], **terms)
    league = load(tmp_path, FINAL)
    assert {key: getattr(league, key) for key in terms} == terms
    assert not any(note.startswith("In contest") for note in league.notes)
    league = load(tmp_path, f"Seats = 4\nclock.move = 1\nrules.max_rounds = 30\n{FINAL}")
    assert (league.seats, league.clocks, league.rules.max_rounds) == (4, Clocks(1, 20), 30)
    assert league.notes[-1] == (
        "In contest, seats was 3 and is 4 here; max_rounds was 40 and is 30 here; "
        "move was 5 s and is 1 s here."
    )


def test_a_final_may_set_a_clock_where_the_contest_had_none(tmp_path):
    contest(tmp_path, [("ann", "a")], clocks=Clocks(math.inf, math.inf))
    assert load(tmp_path, FINAL).clocks == Clocks(math.inf, math.inf)
    assert load(tmp_path, f"clock.move = 2\n{FINAL}").clocks == Clocks(2)
