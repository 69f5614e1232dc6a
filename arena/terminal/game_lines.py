"""Games and faults, a line each. The columns are sized beforehand, so that lists can stream."""

from collections.abc import Collection, Iterable, Iterator

from rich.cells import cell_len, set_cell_size

from arena.model.record import FaultKind
from arena.results.values import Cause, Game
from arena.terminal.text import plain

FINISHERS = "Finishing order (cities powered)"


def finishers(game: Game) -> str:
    """The bots in finishing order, each with the cities that it powered or with its fault."""
    words, place = [], None
    for seat in sorted(game.seats, key=lambda seat: seat.place):
        words.append("" if place is None else " = " if seat.place == place else " > ")
        words.append(f"{plain(seat.bot)} ({seat.fault.kind if seat.fault else seat.powered})")
        place = seat.place
    return "".join(words)


def game_lines(games: Iterable[Game], last: int, boards: Iterable[str]) -> Iterator[str]:
    """A header, then the games, which are numbered up to `last` and played on `boards`."""
    digits, width = _widest("Game", str(last)), _widest("Board", *boards)
    yield f"{'Game':>{digits}}  {'Board':<{width}}  Rounds  {FINISHERS}"
    for game in games:
        board = set_cell_size(plain(game.board), width)
        remarks = ("  (cut short)" if game.truncated else "") + _exclusion(game)
        yield f"{game.id:>{digits}}  {board}  {game.rounds:>6}  {finishers(game)}{remarks}"


def fault_lines(games: Iterable[Game], last: int, bots: Collection[str]) -> Iterator[str]:
    """A header, then the faults of `bots`."""
    digits, width, kinds = _widest("Game", str(last)), _widest("Bot", *bots), _widest(*FaultKind)
    yield f"{'Game':>{digits}}  {'Bot':<{width}}  {'Fault':<{kinds}}  Cause"
    for game in games:
        for seat in game.seats:
            if (fault := seat.fault) and seat.bot in bots:
                when = ", ".join(filter(None, [f"round {fault.round}", fault.phase]))
                bot = set_cell_size(plain(seat.bot), width)
                cause = plain(f"{when}: {fault.message}" if fault.message else when)
                yield f"{game.id:>{digits}}  {bot}  {fault.kind:<{kinds}}  {cause}"


def _exclusion(game: Game) -> str:
    if game.cause == Cause.VOID:
        return f"  (void: {plain(game.reason)})" if game.reason else "  (void)"
    if game.cause == Cause.REPLAYED:
        return "  (set aside to be played again)"
    return "" if game.counts else "  (out of the table)"


def _widest(*texts: str) -> int:
    return max(cell_len(plain(text)) for text in texts)
