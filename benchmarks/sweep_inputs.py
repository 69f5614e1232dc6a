"""The sweep's leagues, at any multiple of the usual size. Their games have real moves."""

import functools
import itertools
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import arena
from arena.league.file import load_league
from arena.model.games import Fault, FaultKind, Record
from arena.programs import packing
from arena.programs.store import Store
from arena.results.rows import Kind, Settings
from arena.results.tokens import Tokens
from arena.results.versions import keep_league
from arena.results.writer import Writer
from benchmarks.server import STARTER

# These are the usual sizes.
_TEAMS, _GAMES, _VERSIONS, _MEGABYTES, _FEW = 30, 500, 10, 10, 2
_HOUSE = '{ name = "greedy", baseline = true }, { name = "builder" }, { name = "miser" }'
_CRASH = Fault(FaultKind.CRASH, "ValueError: no fuel")
_KEEN = """from powergrid_bots import Greedy
class Keen(Greedy):
    def __init__(self, margin: int = 0): super().__init__()
"""
_CONTEST = """games_per_bot = 1
[server]
closes = 2099-01-01
uploads = true
max_upload = "200MB"
bots_per_owner = 10
submissions_per_minute = 100
"""


def few(folder: Path, scale: int) -> None:
    """A league that is small enough to play, since each of its bots takes a process."""
    _write_teams(folder, _FEW * scale)
    (folder / "keen.py").write_text(_KEEN)
    _write_league(folder, '{ files = "teams/*.py" }')


def teams(folder: Path, scale: int) -> None:
    """A class's files, and their games."""
    _write_teams(folder, _TEAMS * scale)
    _pretend_to_run(_write_league(folder, '{ files = "teams/*.py" }'), _GAMES * scale)
    rng = random.Random(1)
    rows = (
        f"{game},team{team},{place}\n"
        for game in range(_GAMES * scale)
        for place, team in enumerate(rng.sample(range(_TEAMS * scale), 4), 1)
    )
    (folder / "games.csv").write_text("game,bot,place\n" + "".join(rows))


def audited(folder: Path, scale: int) -> None:
    """A few teams that all play alike, which gives an audit the most to do."""
    _write_teams(folder, _FEW * scale)
    _pretend_to_run(_write_league(folder, '{ files = "teams/*.py" }'), 20 * _FEW * scale)


def versions(folder: Path, scale: int) -> None:
    """An author's league, which was run after each change to `mine`."""
    league = _write_league(folder, '{ file = "mine.py" }')
    for number in range(_VERSIONS * scale):
        _write_bot(folder / "mine.py", number)
        _pretend_to_run(league, _GAMES // _VERSIONS)


def heavy(folder: Path, scale: int) -> None:
    """The folder `net`, a bot with weights that cannot be compressed."""
    _write_net(folder, scale)
    _pretend_to_run(_write_league(folder, '{ file = "net" }'), 10)


def contest(folder: Path, scale: int) -> None:
    """Each team has an upload, and team0, whose token is in the file `token`, has had many."""
    _write_net(folder, scale)
    (folder / "league.toml").write_text(f"bots = [{_HOUSE}]\n{_CONTEST}")
    (folder / "final.toml").write_text(
        f'schedule = "gauntlet"\nbots = [{_HOUSE}, {{ entrants = "league.toml" }}]'
    )
    names = [f"team{number}" for number in range(_TEAMS * scale)]
    (folder / "roster.txt").write_text("".join(f"new {name}\n" for name in names))
    league, path = load_league(folder / "league.toml", served=True), folder / "league.db"
    with Writer.open(path, Settings.of(league, Kind.CONTEST), league.bots, league.boards) as writer:
        for number, team in enumerate([*names[1:], *["team0"] * _VERSIONS * scale]):
            _write_bot(upload := folder / f"{number}/upload", number)
            bot = packing.read(upload, "bot.py", Store.beside(path), 2**20)
            entrant = writer.enter(team, bot.version, owner=team, bundle=bot.bundle)
            writer.database.rows(
                "INSERT INTO uploads (owner, name, arrived, state, version, bundle, size) "
                "SELECT owner, ?, ?, 'accepted', id, bundle, 4096 FROM versions WHERE id = ?",
                [team, float(number), entrant.id],
            )
        _invent_games(writer, _GAMES * scale)
    (folder / "token").write_text(Tokens(path).issue(names)["team0"])


MAKERS: dict[str, Callable[[Path, int], None]] = {
    maker.__name__: maker for maker in (few, teams, audited, versions, heavy, contest)
}


def _write_bot(path: Path, number: int) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{STARTER.read_text()}\nNUMBER = {number}\n")


def _write_net(folder: Path, scale: int) -> None:
    _write_bot(folder / "net/bot.py", 0)
    (folder / "net/weights.bin").write_bytes(random.Random(1).randbytes(_MEGABYTES * scale << 20))
    time.sleep(0.1)  # A file that has only just been written is read every time.


def _write_teams(folder: Path, count: int) -> None:
    for number in range(count):
        _write_bot(folder / f"teams/team{number}.py", number)


def _write_league(folder: Path, entry: str) -> Path:
    path = folder / "league.toml"
    path.write_text(f"seed = 1\ngames_per_bot = 80\nbots = [{_HOUSE}, {entry}]\n")
    return path


def _pretend_to_run(file: Path, games: int) -> None:
    league = keep_league(load_league(file), path := file.with_suffix(".db"))
    with Writer.open(path, Settings.of(league, Kind.LEAGUE), league.bots, league.boards) as writer:
        _invent_games(writer, games)


@functools.cache
def _models() -> Sequence[Record]:
    return [arena.play(["greedy"] * 4, seed=seed) for seed in range(40)]


def _invent_games(writer: Writer, count: int) -> None:
    """The same few games under the names of the table's bots, with a fault in one of fifty."""
    rng = random.Random(writer.last_id())
    bots = [bot.key for bot in writer.entrants() if bot.current]

    def renamed(number: int, model: Record) -> Record:
        seats = [
            replace(seat, bot=name, version=version, bundle="")
            for seat, (name, version) in zip(model.seats, rng.sample(bots, 4), strict=True)
        ]
        if number % 50 == 49:
            seats = [replace(seat, fault=_CRASH) if seat.place == 4 else seat for seat in seats]
        return replace(model, key=rng.getrandbits(63), deal=rng.getrandbits(63), seats=tuple(seats))

    writer.store(map(renamed, range(count), itertools.cycle(_models())))
