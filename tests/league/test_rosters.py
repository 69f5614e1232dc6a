"""Rosters as course sites export them."""

import csv
import subprocess
import sys

import pytest

from arena.errors import InputError
from arena.league.roster import read_roster
from support.cli import arena

CLASSROOM = '"identifier","github_username","github_id","name"\n"s1","a","1","Ann"\n"s2","","",""\n'
CANVAS = (
    "Student,ID,SIS Login ID,Section\n    Points Possible,,,\n"
    '"Lee, Kim",1,kl,A\n"Roe, Ann",2,ar,A\n"Student, Test",3,x,A\n'
)
GRADEBOOK = (
    "LastName,FirstName,ID,Section,Essay\n,,,,Manual Posting\n    Points Possible,,,,10\n"
    "Lee,Kim,1,A,\nRoe,Ann,2,A,\nStudent,Test,3,A,\n"
)
GROUPS = (
    "name,canvas_user_id,login_id,sections,group_name,canvas_group_id\n"
    "Kim Lee,1,kl,A,Owls,7\nAnn Roe,2,ar,A,Owls,7\nBen Li,3,bl,A,Bats,8\nTest Student,4,x,A,,\n"
)
MOODLE = "First name,Last name,Email address,Groups\nKim,Lee,k@example.org,A\nAnn,Roe,,A\n"
TEAMS = "name,email,team\nKim,k@example.org,Owls\nAnn,a@example.org,owls\nBen,b@example.org,Bats\n"


def read(tmp_path, text, column=None, encoding="utf-8"):
    (path := tmp_path / "roster.csv").write_bytes(text.encode(encoding))
    return read_roster(path, column)


@pytest.mark.parametrize(
    ("text", "column", "owners", "note"),
    [
        (CLASSROOM, None, ["s1", "s2"], "named by identifier, since name is blank"),
        (CLASSROOM, "GitHub username", ["a"], "No token for line 3"),
        (CANVAS, None, ["Lee, Kim", "Roe, Ann"], "line 2, 'Points Possible'"),
        (GRADEBOOK, None, ["Kim Lee", "Ann Roe"], "line 2, 'Manual Posting'"),
        (GROUPS, None, ["Owls", "Bats"], "line 5, 'Test Student'"),
        ("name,group_name\nKim,\nAnn,\n", None, ["Kim", "Ann"], ""),
        ("ID,Student\n1,Kim\n2,Test Student\n", None, ["Kim"], "line 3, 'Test Student'"),
        (MOODLE, None, ["Kim Lee", "Ann Roe"], "named by first and last name"),
        (MOODLE, "groups", ["A"], ""),
        (TEAMS + "Cat,c@example.org,\n", None, ["Owls", "Bats"], "No token for line 5"),
        ("Name,Username\nLi Wei,lw1\nLi Wei,lw2\n", None, ["lw1", "lw2"], "repeated"),
        ("Student\nAnn\nBen\nTotal\n", None, ["Ann", "Ben"], "line 4, 'Total'"),
        (
            "Team;Size\nTotal Recall;2\nSum 41;1\nOwls;2\nTotal;5\n",
            None,
            ["Total Recall", "Sum 41", "Owls"],
            "line 5",
        ),
        ("Ann\nStudent\nBen\n", None, ["Ben"], "line 1, above the headings"),
        ("Nr;Mannschaft\n1;Eulen\n", "mannschaft", ["Eulen"], ""),
    ],
)
def test_everyone_gets_a_token_or_a_note(tmp_path, text, column, owners, note):
    roster = read(tmp_path, text, column)
    assert list(roster.owners) == owners
    assert note in " ".join(roster.notes) if note else not roster.notes


def test_an_unknown_heading_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match="--column"):
        read(tmp_path, "Nr;Mannschaft\n1;Eulen\n")
    with pytest.raises(InputError, match="Did you mean 'mannschaft'"):
        read(tmp_path, "Nr;Mannschaft\n1;Eulen\n", "Manschaft")


@pytest.mark.parametrize(
    ("encoding", "names", "called"),
    [
        ("cp1250", ["Łukasz", "Zoë Müller"], "Windows-1250"),
        ("cp1250", ["Jiří Veselý", "Šťastný"], "Windows-1250"),
        ("cp1251", ["Иван Петров", "Анна"], "Windows-1251"),
        ("gbk", ["王芳", "李小龙", "张伟"], "GB18030"),
        ("cp1252", ["José Muñoz", "Søren", "Zoë"], "Windows-1252"),
    ],
)
def test_a_code_page_is_found_and_named(tmp_path, encoding, names, called):
    roster = read(tmp_path, "\r\n".join(["name", *names]), encoding=encoding)
    assert list(roster.owners) == names
    assert f"read as {called}" in roster.notes[0]


def test_results_in_a_code_page_are_rated_under_the_right_names(tmp_path):
    (tmp_path / "games.csv").write_text("game,bot,place\n1,Łukasz,1\n1,Ann,2\n", "cp1250")
    done = arena("rate", "games.csv", "--csv", cwd=tmp_path)
    assert ("Łukasz" in done.stdout, "read as Windows-1250" in done.stderr) == (True, True)


def test_an_encoding_that_is_named_is_not_guessed(tmp_path):
    def rate(encoding, **options):
        return arena("rate", "games.csv", "--csv", "--encoding", encoding, cwd=tmp_path, **options)

    (tmp_path / "games.csv").write_text("game,bot,place\n1,Núñez,1\n1,Ann,2\n", "mac-roman")
    done = rate("mac-roman")
    assert ("Núñez" in done.stdout, done.stderr) == (True, "")
    assert "there is no encoding 'klingon'" in rate("klingon", status=2).stderr
    assert "line 2: this is not text in utf-8" in rate("utf-8", status=2).stderr
    (tmp_path / "league.toml").touch()
    flags = "--roster", "games.csv", "--column", "bot", "--encoding", "mac-roman"
    assert "Núñez," in arena("token", "issue", "league.toml", *flags, cwd=tmp_path).stdout


def test_our_own_boards_and_the_help_need_no_detection():
    code = (
        "import sys, arena.cli.main, powergrid; powergrid.new_game(4, 'europe');"
        "sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-I", "-c", code]).returncode == 0


def test_a_team_gets_one_token_with_its_members_addresses(tmp_path):
    def issue(*flags):
        return arena("token", "issue", "league.toml", *flags, "--out", "out.csv", cwd=tmp_path)

    (tmp_path / "league.toml").touch()
    (tmp_path / "roster.csv").write_text(TEAMS)
    issue("--roster", "roster.csv")
    issue("late")
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [(row["owner"], row["email"]) for row in rows] == [
        ("Owls", "k@example.org; a@example.org"),
        ("Bats", "b@example.org"),
        ("late", ""),
    ]


@pytest.mark.parametrize(
    ("text", "members"),
    [
        (GROUPS, {"Owls": ["Kim Lee", "Ann Roe"], "Bats": ["Ben Li"]}),
        (TEAMS, {"Owls": ["Kim", "Ann"], "Bats": ["Ben"]}),
        ("team,members\nOwls,Kim Lee; Ann Roe\n", {"Owls": ["Kim Lee", "Ann Roe"]}),
        ("team,email\nOwls,k@example.org\n", {"Owls": ["k@example.org"]}),
        ("Owls\n", {"Owls": []}),
    ],
)
def test_a_team_has_its_members(tmp_path, text, members):
    assert read(tmp_path, text).members == members


def test_a_stray_full_stop_does_not_split_a_team(tmp_path):
    with pytest.raises(InputError, match=r"line 3: is 'Owls\.' the same as 'Owls' on line 2"):
        read(tmp_path, "name,team\nKim,Owls\nAnn,Owls.\n")
