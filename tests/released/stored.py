"""What releases have stored."""

import hashlib
import json
import shutil
import zlib

from arena.results.reader import Results
from support.cli import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "ee56aba"
LEAGUES = ("round_robin", "sample", "unseeded")
DUEL = ("duel", "builder", "miser", "--filler", "random", "--filler", "greedy", "--seed", 3)
DUEL += ("--workers", 1, "--json")


def copy_fixtures(folder, release="ee56aba"):
    """Even reading a results file can change it, so nothing opens the originals."""
    return shutil.copytree(FIXTURES.with_name(release), folder / release)


def rows(path):
    """Every game that counts. One that was played again would have other times."""
    with Results(path) as results:
        return list(results.records(results.counted_ids()))


def games(path):
    """By each game's key: its seed, who came where, and a digest of its moves."""
    found = {}
    for record in rows(path):
        movers, moves, _ = json.loads(zlib.decompress(record.transcript))
        digest = hashlib.sha256(json.dumps([movers, moves]).encode()).hexdigest()[:16]
        places = [f"{seat.bot}@{seat.version}:{seat.place}" for seat in record.seats]
        found[str(record.key)] = " ".join([f"{record.seed:x}"[:16], *places, digest])
    return found
