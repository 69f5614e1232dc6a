"""What ee56aba stored goes on where it stopped, and a seed gives the games that it gave there."""

import json
from contextlib import closing

import pytest

from released.stored import DUEL, FIXTURES, LEAGUES, games, rows
from support.cli import Command, arena, wait_until

EXPECTED = json.loads((FIXTURES / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", LEAGUES)
def test_a_stopped_league_plays_only_the_rest_of_the_same_games(folder, name):
    before = rows(folder / f"{name}.db")
    assert 0 < len(before) < len(EXPECTED[name]["games"])
    arena("run", f"{name}.toml", "--workers", 1, cwd=folder)
    assert rows(folder / f"{name}.db")[: len(before)] == before
    assert games(folder / f"{name}.db") == EXPECTED[name]["games"]


@pytest.mark.parametrize("name", ["round_robin", "sample"])
def test_a_leagues_seed_gives_the_same_games(folder, name):
    arena("run", f"{name}.toml", "--workers", 1, "--results", "new.db", cwd=folder)
    assert games(folder / "new.db") == EXPECTED[name]["games"]


@pytest.mark.parametrize(("results", "stored"), [("duel.db", 10), ("new.db", 0)])
def test_a_duel_plays_the_same_games_to_the_same_verdict(folder, results, stored):
    before = rows(folder / "duel.db")[:stored]
    done = arena(*DUEL, "--max-games", 24, "--results", results, cwd=folder, status=3)
    assert rows(folder / results)[:stored] == before
    assert games(folder / results) == EXPECTED["duel"]["games"]
    verdict, expected = json.loads(done.stdout), EXPECTED["duel"]["verdict"]
    for key in expected.keys() - {"results"}:
        assert verdict[key] == pytest.approx(expected[key]), key


def counts(table):
    keys, parts = ("name", "version", "owner", "games"), ("bots", "retired")
    return [sorted([bot[key] for key in keys] for bot in table[part]) for part in parts]


def test_a_contest_keeps_its_games_its_entrants_and_their_tokens(folder):
    tokens, before = EXPECTED["contest"]["tokens"], rows(folder / "contest.db")
    then = EXPECTED["contest"]["standings"]
    [entrant] = [bot for bot in then["bots"] if bot["owner"]]
    league = folder / "contest.toml"
    wanted = entrant["games"] + 2
    league.write_text(league.read_text().replace("per_bot = 4", f"per_bot = {wanted}"))
    serve = "serve", league, "--listen", "127.0.0.1:0", "--workers", 1
    with closing(Command(folder, *serve)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]

        def table():
            return json.loads(arena("watch", address, "--json").stdout)

        def submit(owner):
            to = "--to", address, "--token", tokens[owner]
            return "submit", "builder", "--name", "anns", "--games", 1, *to

        assert counts(table()) == counts(then)
        assert "token" in arena(*submit("cy"), cwd=folder, status=2).stderr  # it was revoked
        assert "anns" in arena(*submit("bo"), cwd=folder, status=2).stderr  # the name is Ann's
        with closing(Command(folder, *submit("ann"))):
            wait_until(lambda: min(bot["games"] for bot in table()["bots"]) >= wanted)
            assert ["anns", entrant["version"], "ann", wanted] in counts(table())[0]
    assert rows(folder / "contest.db")[:-2] == before
    assert f"Verified {len(before) + 2} games" in arena("verify", league).stdout
