"""Rosters as course sites export them."""

import csv

import pytest

from arena.errors import InputError
from arena.server.roster import read_roster
from support.cli import arena

CLASSROOM = '"identifier","github_username","github_id","name"\n"s1","a","1","Ann"\n"s2","","",""\n'
CANVAS = (
    "Student,ID,SIS Login ID,Section\n    Points Possible,,,\n"
    '"Lee, Kim",1,kl,A\n"Roe, Ann",2,ar,A\n"Student, Test",3,x,A\n'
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
        ("gbk", ["王芳", "李小龙", "张伟"], "GBK"),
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
