"""What releases have stored, and a reader that needs only the documented results format."""

import hashlib
import json
import shutil
import sqlite3
import struct
import zlib
from contextlib import closing

from support.cli import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "ee56aba"
LEAGUES = ("round_robin", "sample", "unseeded")
DUEL = ("duel", "builder", "miser", "--filler", "random", "--filler", "greedy", "--seed", 3)
DUEL += ("--workers", 1, "--json")


def copy_fixtures(folder, release="ee56aba"):
    """Even reading a results file can change it, so nothing opens the originals."""
    return shutil.copytree(FIXTURES.with_name(release), folder / release)


def rows(path):
    """Every game as it is stored. A game that was played again would have other times."""
    query = """SELECT id, key, finished, seats, seed, transcript
        FROM games JOIN moves ON game = id WHERE counts ORDER BY id"""
    with closing(sqlite3.connect(path)) as file:
        return file.execute(query).fetchall()


def games(path):
    """By each game's key: its seed, who came where, and a digest of its moves."""
    with closing(sqlite3.connect(path)) as file:
        bots = dict(file.execute("SELECT id, name || '@' || version FROM bots"))
    found = {}
    for _, key, _, seats, seed, transcript in rows(path):
        movers, moves, _ = json.loads(zlib.decompress(transcript))
        digest = hashlib.sha256(json.dumps([movers, moves]).encode()).hexdigest()[:16]
        places = [f"{bots[bot]}:{n}" for bot, n, *_ in struct.iter_unpack("<HBBBHiIfff", seats)]
        found[str(key)] = " ".join([seed[:16], *places, digest])
    return found
