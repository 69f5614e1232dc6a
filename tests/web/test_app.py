"""What the server gives out, and what it keeps to itself."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from arena.model.games import Fault, FaultKind
from arena.web.responses import host_names
from arena.web.serving import serving
from support import records
from support.cli import wait_until
from support.pages import data, fetch, played, store

SEED = 7_654_321_987_654_321_987_654_321
PAGES = ["league", "bot?name=a", "bot?name=b", "games", "games?faults", "replay?game=1"]
FAULTS = {
    0: Fault(FaultKind.CRASH, "OSError: /home/ann/w.npz is gone. It printed: a line of its log"),
    1: Fault(FaultKind.UNREACHABLE, "cannot resolve backroom"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    game = played(["a", "b"], seed=SEED, faults=FAULTS)
    return store(tmp_path_factory.mktemp("app") / "league.db", [game], seed=SEED + 1)


@pytest.fixture(scope="module")
def url(results):
    with serving(results, None) as (url, _):
        yield url


def test_no_page_shows_a_seed_an_address_a_log_or_a_path(url, results):
    text = "".join(fetch(f"{url}data/{page}") for page in PAGES)
    assert "OSError: [hidden] is gone" in text
    secrets = [SEED, f"{SEED:x}", SEED + 1, "seed", "/home", "of its log", "backroom", results.name]
    assert [secret for secret in secrets if str(secret) in text] == []


def test_a_contest_shows_owners_but_no_message_or_address(tmp_path):
    path = tmp_path / "contest.db"
    with records.writer(path, "a", served=True) as writer, serving(path, None) as (url, _):
        writer.enter("b", "", owner="team", address="10.1.2.3:99", details={"token": "sesame"})
        writer.store([played(["a", "b"], faults={1: Fault(FaultKind.CRASH, "my opening book")})])
        wait_until(lambda: data(url, "league").get("latest"))
        text = "".join(fetch(f"{url}data/{page}") for page in PAGES)
    assert '"owner":"team"' in text
    assert '"kind":"crash"' in text
    assert [word for word in ("10.1.2.3", "sesame", "opening book") if word in text] == []


@pytest.mark.parametrize(
    ("what", "status", "words"),
    [
        ("replay?game=2", 404, "no such game"),
        ("replay", 404, "no such game"),
        ("replay?game=-1", 400, "whole number"),
        (f"games?before={'9' * 5000}", 400, "whole number"),
        ("league?page=%C2%B2", 400, "whole number"),
        ("bot?name=%00%FF'", 404, "no such bot"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_address_gets_a_sentence(url, what, status, words):
    assert words in data(url, what, status)["message"]


def test_it_only_reads_and_serves_only_its_own_files(url):
    fetch(f"{url}data/games", 405, method="POST")
    fetch(f"{url}static/..%2Fapp.py", 404)
    fetch(f"{url}league.db", 404)


def test_on_loopback_it_answers_only_to_local_names(url):
    fetch(url, headers={"Host": "localhost:1"})
    fetch(url, headers={"Host": "[::1]:1"})
    fetch(url, 400, headers={"Host": "rebound.example"})
    assert host_names("0.0.0.0") == host_names("192.0.2.1") == ["*"]


def test_a_large_field_is_paged(tmp_path):
    names = [f"bot{number}" for number in range(60)]
    games = [
        records.game([a, b]) for n, a in enumerate(names) for b in (names[n - 1], names[n - 7])
    ]
    with serving(store(tmp_path / "large.db", games), None) as (url, _):
        first, second, beyond = (data(url, f"league?page={page}") for page in (1, 2, 99))
        rivals = data(url, "bot?name=bot7&page=2")["rivals"]
    assert sorted(row["name"] for row in first["rows"] + second["rows"]) == sorted(names)
    assert (len(first["rows"]), len(first["grid"]), len(rivals)) == (50, 16, 9)
    assert beyond == second


def test_it_follows_a_restart(tmp_path):
    path = store(tmp_path / "league.db", records.games(3, "a b"))
    with serving(path, None) as (url, _):
        assert len(data(url, "games")["games"]) == 3
        with records.writer(path, "c d", restart=True) as writer:
            writer.store([records.game("c d")])
        wait_until(lambda: [row["name"] for row in data(url, "league")["rows"]] == ["c", "d"])
        assert len(data(url, "games")["games"]) == 1


def test_an_endless_game_is_refused_before_its_moves_are_read(tmp_path):
    game = replace(records.game("a b"), rounds=50_000, transcript=b"never read")
    with serving(store(tmp_path / "league.db", [game]), None) as (url, _):
        assert "'arena replay' prints" in data(url, "replay?game=1", 422)["message"]


def test_damage_is_reported_without_the_files_path(tmp_path):
    game = played(["a", "b"])
    path = store(tmp_path / "league.db", [replace(game, transcript=b"junk"), played(["a", "b"])])
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE games SET seats = x'00' WHERE id = 2")
    with serving(path, None) as (url, _):
        for page in ("replay?game=1", "replay?game=2", "league", "games"):
            answer = json.dumps(data(url, page, 500))
            assert "arena verify" in answer
            assert tmp_path.name not in answer
