"""A marked contest with six teams, by the commands and the files that the two pages show."""

import csv
import gzip
import io
import json
import re
import shlex
import shutil
from contextlib import closing

import pytest

from support.cli import ROOT, Command, arena, require
from support.leagues import write
from support.manual import blocks, page
from support.sandbox import needs_sandbox

TEAMS = ["Ohm", "Volt", "Watt", "Tesla", "Rudeword", "Joule"]
ADDRESS = "arena.example.org:50050"
GREEDY = """\
import time
from powergrid_bots import Greedy
class Ours(Greedy):
    def act(self, view):
"""
CODE = {
    # The contest's games are cut short below, so that this one gets through its trial.
    "Watt/bot.py": GREEDY
    + "        if view.round > 2: time.sleep(600)\n"
    + "        return super().act(view)",
    "Volt/bot.toml": 'command = "node bot.js"\nprotocol = "stdio"',
    "Volt/bot.js": blocks("docs/protocol.md", "js")[0],
    "Tesla/bot.py": "import classified_package",
    "Rudeword/bot.py": GREEDY
    + "        self.note('classified note')\n"
    + "        if view.round == 3: raise ValueError('classified plan')\n"
    + "        return super().act(view)",
}


def shown(name, start):
    """The arguments of the first command on a page that starts so."""
    found = re.search(rf"(?:^|`)arena ({re.escape(start)}[^`>#\n]*)", page(name), re.MULTILINE)
    return shlex.split(found[1])


@pytest.mark.parametrize("name", ["contest.toml", "final.toml"])
def test_the_page_shows_the_ready_files(name):
    assert page(f"tournaments/{name}").partition("\n\n")[2] in blocks("docs/contest.md", "toml")


@needs_sandbox
def test_from_the_roster_to_the_published_results(tmp_path):
    require(shutil.which("node", path="/usr/bin:/usr/local/bin"), "Node.js")
    contest, final = page("tournaments/contest.toml"), page("tournaments/final.toml")
    roster = "".join(f"Student {n},s{n}@example.org,{team}\n" for n, team in enumerate(TEAMS * 2))
    files = {
        "contest.toml": "rules.max_rounds = 2\n" + contest.replace("= 200", "= 4"),
        "final.toml": 'rules.max_rounds = 5\nclock = { move = "2s", bank = 0 }\n'
        + final.replace("= 400", "= 8"),
        "roster.csv": "name,email,team\n" + roster,
    }
    write(tmp_path, files | CODE)

    def lecturer(start, *more, status=0):
        return arena(*shown("docs/contest.md", start), *more, cwd=tmp_path, status=status).stdout

    def student(team, start, status=0):
        words = [word.replace(ADDRESS, address) for word in shown("docs/entering.md", start)]
        words = [word.replace("mine", team) for word in words]
        done = arena(*words, cwd=tmp_path, env={"ARENA_TOKEN": tokens[team]}, status=status)
        return done.stdout + done.stderr

    lecturer("token issue")
    sheet = csv.DictReader(io.StringIO((tmp_path / "tokens.csv").read_text("utf-8-sig")))
    tokens = {row["owner"]: row["token"] for row in sheet}
    assert list(tokens) == TEAMS
    serve = "serve", "contest.toml", "--listen", "127.0.0.1:0", "--workers", 1
    with closing(Command(tmp_path, *serve)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]
        student("Ohm", "new mine")
        assert "You are Ohm" in student("Ohm", f"watch {ADDRESS} --about")
        tokens["Volt"] = lecturer("token replace").strip()
        for team in ("Ohm", "Volt", "Watt", "Rudeword"):
            student(team, "submit mine/ --upload")
        assert "classified_package" in student("Tesla", "submit mine/ --upload", status=1)
        student("Ohm", "download")
        status = {row["owner"]: row for row in json.loads(lecturer("admin status", "--json"))}
        assert [team for team in TEAMS if not status[team]["bots"]] == ["Tesla", "Joule"]
        lecturer("admin rename")
        arena("admin", "rename", "contest.toml", "Watt", "Kilo", cwd=tmp_path)

    rows = dict(re.findall(r"(?m)^(\S+) +(no bot|\S+)", lecturer("check", status=1)))
    assert {team: word for team, word in rows.items() if word != "passed"} == {
        "Rudeword": "faulted",
        "Kilo": "faulted",
        "Joule": "no bot",
        "Tesla": "no bot",
    }
    run = arena(*shown("docs/contest.md", "run"), "--workers", 1, cwd=tmp_path)
    said = run.stdout + run.stderr
    assert "Kilo: timeout" in said
    assert "Kilo has failed" in said
    assert "Watt" not in said
    arena("admin", "hide", "contest.toml", "Rudeword", cwd=tmp_path)
    again = arena("run", "final.toml", "--workers", 1, cwd=tmp_path)
    assert "Nothing to play" in again.stdout + again.stderr
    lecturer("verify")
    lecturer("admin audit")

    marks = {row["name"]: row for row in csv.DictReader(io.StringIO(lecturer("standings")))}
    assert {name: (row["status"], row["games"], row["faults"]) for name, row in marks.items()} == {
        "Ohm": ("rated", "8", "0"),
        "Voltage": ("rated", "8", "0"),
        "hidden-3": ("rated", "8", "8"),
        "Kilo": ("rated", "8", "8"),
        "Joule": ("never submitted", "0", "0"),
        "Tesla": ("refused", "0", "0"),
    }
    assert all(row["owner"] == name for name, row in marks.items())
    assert "classified_package" in marks["Tesla"]["reason"]
    assert (marks["Kilo"]["ahead_greedy"], marks["Joule"]["ahead_greedy"]) == ("0.0", "")
    assert float(marks["Ohm"]["low_planner"]) < float(marks["Ohm"]["high_planner"])
    assert marks["Ohm"]["members"] == "Student 0; Student 6"
    assert marks["Ohm"]["version"] == status["Ohm"]["bots"][0]["version"]
    assert marks["Ohm"]["handed_in"] == status["Ohm"]["bots"][0]["time"]
    assert marks["Ohm"]["flags"] == "unchanged starter"
    lecturer("admin code")
    starter = ROOT / "examples/file/bot.py"
    assert (tmp_path / "code/Ohm/bot.py").read_bytes() == starter.read_bytes()

    lecturer("web final.toml --export")
    published = b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in tmp_path.glob("site/**/*.*")
    )
    for text in ("Voltage", "hidden-3", "never submitted"):
        assert text.encode() in published
    for text in (
        "Rudeword",
        "classified",
        "Student 0",
        "unchanged starter",
        str(tmp_path),
        *tokens.values(),
    ):
        assert text.encode() not in published
