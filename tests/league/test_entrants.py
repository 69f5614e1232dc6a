"""`entrants`, read from a contest's files. test_story.py plays one."""

from dataclasses import replace

import pytest

from arena.league.file import load_league
from arena.programs import packing
from arena.programs.store import Store
from arena.results.tokens import Tokens
from arena.results.versions import keep_league
from arena.seats.pool import Pool
from support.leagues import BOT, load, refusal, write
from support.records import writer

FINAL = 'bots = [{ entrants = "contest.toml", memory = "300MB" }, "greedy"]'


def contest(folder, handed_in, *, sandbox=True, server=""):
    """`handed_in` has an owner and a bot's name for each upload. Returns their versions."""
    write(folder, {"contest.toml": f'bots = [{{ file = "gone.py" }}]\n[server]\n{server}'})
    store, versions = Store.beside(folder / "contest.db"), []
    with writer(folder / "contest.db", served=True) as results:
        for number, (owner, name) in enumerate(handed_in):
            write(folder, {f"{number}/upload": f"{BOT}# {number}"})
            bot = packing.read(folder / f"{number}/upload", "bot.py", store, 2**20)
            bot = replace(bot, name=name, sandbox=sandbox)
            results.enter_upload(bot, owner, 1)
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
        "dan": "it has no accepted upload",
        "eve": "it has no accepted upload: its last try was refused: it has no bot.py",
        "fay": "it has no accepted upload",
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
    assert "there is no file" in refusal(tmp_path, FINAL)
    write(tmp_path, {"contest.toml": ""})
    assert "there is no contest.db yet" in refusal(tmp_path, FINAL)
    contest(tmp_path, [])
    assert "no team has uploaded" in refusal(tmp_path, FINAL)
    contest(tmp_path, [("ann", "a")])
    assert load_league(tmp_path / "league.toml").find("ann")
    (tmp_path / "contest.bundles").rename(tmp_path / "elsewhere")
    assert "contest.bundles" in refusal(tmp_path, FINAL)
