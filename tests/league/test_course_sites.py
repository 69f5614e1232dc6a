"""`files`, with downloads as the course sites name them."""

from datetime import datetime

import pytest

from support.downloads import hand_in, reasons
from support.leagues import BOT, load, refusal

OLD, NEW = f"{BOT}# old", f"{BOT}# new"
TITLE = "Artificial Intelligence 2, the final project, which is due in March"


def final(folder, files, pattern="lms/*"):
    hand_in(folder / "lms", files)
    return load(folder, f'bots = [{{ files = "{pattern}" }}, "greedy"]')


def code(bot):
    """Its files' contents by their names."""
    return {entry.path: bot.files.origin(entry).read_text() for entry in bot.files.bundle.files}


def names(league):
    return [bot.name for bot in league.bots[:-1]]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Ann Smith_123456_assignsubmission_file_bot.zip", "Ann Smith"),
        ("team_7_4711_assignsubmission_file_/final.zip", "team_7"),
        ("Participant_31_assignsubmission_file_bot.zip", "Participant 31"),
        ("smithann_LATE_12345_7890123_bot-1.zip", "smithann"),
        (f"{TITLE}_asmith_attempt_2030-03-01-12-00-00_bot.zip", "asmith"),
        ("123456-78901 - Ann-Marie Smith - Mar 1, 2030 1200 PM/a.zip", "Ann-Marie Smith"),
        ("123456-78901 - Owls - Ann Smith - 1 March 2030 1200 - a.zip", "Owls"),
        ("unpacked here/smithann_12345_7890123_bot.zip", "smithann"),
        ("run_2030_0301_b.zip", "run_2030_0301_b"),
    ],
)
def test_a_bot_is_named_for_its_team(tmp_path, file, name):
    assert names(final(tmp_path, {file: {"bot.py": BOT}})) == [name]


@pytest.mark.parametrize(
    ("older", "newer", "time"),
    [
        (
            f"{TITLE}_ann_attempt_2030-03-01-12-00-00_z.zip",
            f"{TITLE}_ann_attempt_2030-03-10-09-05-00_bot.py",
            datetime(2030, 3, 10, 9, 5),
        ),
        (
            "51-700 - ann - Mar 9, 2030 1100 PM/bot.zip",
            "51-700 - ann - Mar 10, 2030 905 AM/bot.py",
            datetime(2030, 3, 10, 9, 5),
        ),
        (
            "51-700 - ann - Mar 10, 2030 1230 AM - bot.zip",
            "51-700 - ann - Mar 10, 2030 115 AM - bot.py",
            datetime(2030, 3, 10, 1, 15),
        ),
        ("ann_510_9999_bot.zip", "ann_LATE_510_10000_bot.py", None),
    ],
)
@pytest.mark.parametrize("by_old", [False, True])
def test_the_newest_attempt_plays_and_the_older_is_named(tmp_path, older, newer, time, by_old):
    pattern = "lms/**/*.zip" if by_old else "lms/*"
    league = final(tmp_path, {older: {"bot.py": OLD}, newer: NEW}, pattern)
    ann, _ = league.bots
    assert (ann.name, list(code(ann).values())) == ("ann", [NEW])
    assert ann.receipt.attempt.time == (time and time.timestamp())
    [other] = ann.receipt.others
    assert other.name in older
    assert league.notes == (f"ann plays {ann.receipt.attempt}, and not {other}.",)


def test_a_broken_newest_attempt_fails_but_a_later_report_displaces_nothing(tmp_path):
    files = {f"P_{who}_attempt_2030-03-01-12-00-00_bot.py": OLD for who in ("ann", "bo")}
    files["P_ann_attempt_2030-03-02-12-00-00_report.pdf"] = ""
    files["P_ann_attempt_2030-03-02-12-00-00.txt"] = "Name: Ann Roe (ann)\nAssignment: P"
    files["P_bo_attempt_2030-03-02-12-00-00_bot.7z"] = "7z"
    files["P_cy_attempt_2030-03-02-12-00-00.txt"] = ""
    league = final(tmp_path, files)
    ann = league.bot("ann").receipt
    assert (ann.members, [each.barred for each in ann.others]) == (("Ann Roe",), ["no code"])
    assert "bot.7z is not" in reasons(league)["bo"]
    assert [each.name for each in league.failed[0].bot.receipt.others] == ["bot.py"]
    assert "there is no code in P_cy" in reasons(league)["cy"]


def test_attempts_whose_dates_cannot_be_read_are_not_guessed_at(tmp_path):
    files = {f"51-700 - ann - {day} mars 2030 1200/bot.py": BOT for day in (9, 10)}
    assert "which is the newest of" in reasons(final(tmp_path, files))["ann"]


@pytest.mark.parametrize("pattern", ["lms/*", "lms/*.zip"])
@pytest.mark.parametrize(
    ("first", "second", "told_apart"),
    [
        ("Participant_1_assignsubmission_file_", "Participant_2_assignsubmission_file_", "1 2"),
        ("leekim_101_5001_", "leekim_202_5002_", "101 202"),
        ("P_a_lee_attempt_2030-03-01-12-00-00_", "P_b_lee_attempt_2030-03-02-12-00-00_", "a b"),
    ],
)
def test_students_of_one_name_have_a_row_each(tmp_path, first, second, told_apart, pattern):
    league = final(tmp_path, {f"{first}a.zip": {"bot.py": BOT}, f"{second}a.rar": "Rar!"}, pattern)
    [plays], [fails] = names(league), reasons(league)
    one, other = told_apart.split()
    assert (one in plays, other in fails, plays == fails) == (True, True, False)


@pytest.mark.parametrize("pattern", ["lms/*", "lms/*.py"])
@pytest.mark.parametrize(
    "files",
    [
        ("Bo_13_assignsubmission_file_bot.py", "Bo_13_assignsubmission_file_tools.py"),
        ("Bo_130_7001_bot-1.py", "Bo_130_7002_tools-1.py"),
    ],
)
def test_all_of_a_students_files_are_one_bot(tmp_path, files, pattern):
    contents = {"bot.py": f"import tools\n{BOT}", "tools.py": "pass"}
    league = final(tmp_path, dict(zip(files, contents.values(), strict=True)), pattern)
    assert (names(league), code(league.bots[0])) == (["Bo"], contents)
    assert final(tmp_path, {}, pattern).bots[0].version == league.bots[0].version


def test_loose_files_with_a_command_can_run(tmp_path):
    files = {"bot.toml": 'command = "./run.sh"', "run.sh": "#!/bin/sh\r\n"}
    league = final(tmp_path, {f"Bo_1_assignsubmission_file_{n}": t for n, t in files.items()})
    assert code(league.bot("Bo"))["run.sh"] == "#!/bin/sh\n"


@pytest.mark.parametrize("joint", ["/", "_"])
def test_an_archive_among_other_files(tmp_path, joint):
    handed_in = {
        "plot": {"bot.zip": {"bot.py": NEW}, "plot.py": "print(1)"},
        "two": {"bot.zip": {"bot.py": NEW}, "old_bot.py": OLD},
        "main": {"backup.zip": {"bot.py": OLD}, "bot.py": NEW},
        "data": {"data.zip": {"make.py": ""}, "agent.py": NEW},
        "unclear": {"a.zip": {"bot.py": OLD}, "b.zip": {"bot.py": NEW}},
        "cut": {"bot.zip": b"PK\3\4", "plot.py": "print(1)"},
    }
    files = {
        f"{team}_1_assignsubmission_file{joint}{name}": content
        for team, own in handed_in.items()
        for name, content in own.items()
    }
    league = final(tmp_path, files)
    assert names(league) == ["data", "main", "plot", "two"]
    for bot in league.bots[:-1]:
        [entry] = (each for each in bot.files.bundle.files if each.path == bot.program.file)
        assert bot.files.origin(entry).read_text() == NEW
    assert league.bot("two").receipt.remark.endswith("from bot.zip, and not from old_bot.py")
    assert "several bots: a.zip, b.zip" in reasons(league)["unclear"]
    assert "bot.zip cannot be unpacked" in reasons(league)["cut"]
    assert not any("running" in reason for reason in reasons(league).values())


def test_two_entries_give_a_student_one_bot_and_canvas_says_who_was_late(tmp_path):
    hand_in(tmp_path / "lms", {"a_101_5001_bot.zip": {"bot.py": BOT}, "b_LATE_102_5002_b.py": BOT})
    entries = '{ files = "lms/*.zip" }, { files = "lms/*.py", memory = "1GB" }'
    league = load(tmp_path, f"bots = [{entries}]")
    found = [(bot.name, bot.receipt.attempt.late, bot.limits.memory) for bot in league.bots]
    assert found == [("a", False, None), ("b", True, 2**30)]
    assert league.notes == ("b plays b.py (late).",)


def test_an_older_moodles_copies_for_a_groups_members_are_one_bot(tmp_path):
    copies = {"Team-A-Ann Roe_1": OLD, "Team-A-Bo Ng_2": OLD, "Bats-Kim Lee_3": OLD}
    files = {f"{who}_assignsubmission_file_bot.py": text for who, text in copies.items()}
    league = final(tmp_path, files)
    assert names(league) == ["Bats-Kim Lee", "Team-A"]
    assert league.bot("Team-A").receipt.members == ("Ann Roe", "Bo Ng")


def test_two_teams_that_hand_in_the_same_stay_two(tmp_path):
    files = {f"Team-{n}_{n}_assignsubmission_file_bot.py": BOT for n in (1, 2)}
    assert names(final(tmp_path, files)) == ["Team-1", "Team-2"]


METADATA = """---
submission_11:
  :submitters:
  - :name: Zoë Roe
    :sid: '1'
  - :name: No
  :created_at: 2030-03-01 12:00:00.123456000 -08:00
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 0.0
submission_12:
  :submitters:
  - :name: Kim Lee
  :created_at: 2030-03-01 20:00:01.000000000 Z
"""


@pytest.mark.parametrize(("inner", "pattern"), [("", "lms/*/bot.py"), ("export/", "lms/*")])
def test_gradescope_has_its_names_in_a_file(tmp_path, inner, pattern):
    files = {f"{inner}submission_{id}/bot.py": BOT for id in (11, 12)}
    league = final(tmp_path, files | {f"{inner}submission_metadata.yml": METADATA}, pattern)
    noon = datetime.fromisoformat("2030-03-01T20:00Z").timestamp()
    assert [(b.name, b.receipt.members, b.receipt.attempt.time) for b in league.bots[:-1]] == [
        ("Zoë Roe, No", ("Zoë Roe", "No"), noon),
        ("Kim Lee", ("Kim Lee",), noon + 1),
    ]


@pytest.mark.parametrize("text", ["", "a: [", "submission_11: 3", b"\xff"])
def test_damaged_metadata_is_the_organisers_to_mend(tmp_path, text):
    hand_in(tmp_path / "lms", {"submission_11/bot.py": BOT, "submission_metadata.yml": text})
    assert "not as Gradescope writes it" in refusal(tmp_path, 'bots = [{ files = "lms/*" }]')
