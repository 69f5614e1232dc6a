"""Games as the page lists and draws them, without the private parts of a fault's message.

Only what all players can see goes in, so neither the seed nor the order of the deck.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from arena.errors import InputError
from arena.model.bots import name_key
from arena.model.games import Fault, FaultKind, Record, SeatRecord, steps
from arena.narration import action_words, consequences_of, is_routine, seat_names, verdict
from arena.reports.reviews import curve_through
from arena.results.reader import Results
from arena.results.rows import Entrant, Game
from arena.terminal.text import duration
from powergrid import Auction, Build, Buy, Move, Pass, PlaceTrust, Player, Position
from powergrid.drawing import LETTERS, board_svg

_MIN_TIME_SHOWN = 0.001  # seconds of thought
_CITY_MOVES = Build, PlaceTrust
_MAX_ROUNDS = 300  # A game takes about ten, and the rules stop one at 100 unless told otherwise.
# These are about the machines, and the cause may be a bare host name, which no pattern can spot.
_FIXED = {
    FaultKind.UNREACHABLE: "it could not be reached",
    FaultKind.STARTUP: "it could not be started",
}
_PRINTED = re.compile(r"\.? ?It printed: .*")
_SECRET = re.compile(
    r"""
      \b[a-z][a-z0-9+.-]{1,15}://[^\s'"<>)]+                       # a URL
    | (?<=['"])(?:[a-z]:|~|\.\.?)?[/\\][^'"]+(?=['"])               # a quoted path
    | (?<![\w<])(?:[a-z]:|~\w*|\.\.?)?[/\\]+[\w.][^\s/\\'"<>]*       # a path, and any more of it
      (?:(?:\ [^\s/\\'"<>]+){0,3}[/\\][^\s/\\'"<>]*)*
    | \b[\w.-]+(?:[/\\][\w.-]+)+\.[a-z]\w{0,7}\b                    # a file in a folder
    | \b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?                          # IPv4
    | \[?(?<!\w)(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b(?:\]:\d+|\])?  # IPv6
    | \b[a-z][\w.-]*(?<!\.py)(?<!\.js):\d{2,5}\b                    # a host and a port
    | (?<=bearer\ )\S+
    | (?<=token=)\S+ | (?<=secret=)\S+ | (?<=password=)\S+ | (?<=key=)\S+ | (?<=seed=)\S+
    | (?P<long>\b(?=[\w-]*\d)[\w-]{18,})                           # a token or a seed
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A part of a name in a program: "plant", "step2", "BestPlant", "MAX", "3rd" or "2024".
_WORD = re.compile(
    r"""
      (?:[a-z]{1,16}|[A-Z]{1,16})\d{0,3}
    | \d{1,4}(?:st|nd|rd|th)?
    | [A-Z]?[a-z]{2,16}(?:\d{0,3}(?:[A-Z][a-z]{2,16}|At|By|Id|In|Is|Of|On|To)){0,8}\d{0,3}
    """,
    re.VERBOSE,
)

_map = functools.lru_cache(256)(board_svg)  # Many games have the same areas.


class Access(Enum):
    """How much a reader may see of what a bot said: its notes and its fault messages."""

    NONE = auto()
    PUBLIC = auto()  # its notes, and its messages once they are masked
    OWNER = auto()


def masked(text: str) -> str:
    """Without what looks like a path, an address, a token, a seed or a line of a log."""
    return _SECRET.sub(_mask, _PRINTED.sub("", text))


def _mask(found: re.Match[str]) -> str:
    """A long name that is made of words and small numbers is no token."""
    parts = [part for part in re.split("[_-]", found["long"] or "") if part]
    words = sum(not part.isdigit() for part in parts)
    ordinary = 2 * words > len(parts) and all(map(_WORD.fullmatch, parts))
    return found[0] if ordinary else "[hidden]"


class NoSuchBot(InputError):
    """No bot has that name or version. The message names no file, so anyone may see it."""


class Lineage:
    """The versions of a league's bots, and what a visitor may see of each.

    `owner` is the id of a visitor who has signed in. With `all_private`, as in any contest, no
    bot's notes or fault messages are public. `entrants` may lack archived versions, if `load` gives
    all the versions of a bot.
    """

    def __init__(
        self,
        entrants: Iterable[Entrant],
        owner: int = 0,
        *,
        all_private: bool,
        load: Callable[[str], list[Entrant]] = lambda name: [],
    ) -> None:
        self._owner, self._all_private, self._load = owner, all_private, functools.cache(load)
        self._by_version = {(bot.name, bot.version): bot for bot in entrants if not bot.is_banned}
        self._by_name: dict[str, list[Entrant]] = defaultdict(list)
        for bot in self._by_version.values():
            self._by_name[bot.name].append(bot)

    def names(self) -> list[str]:
        """In the order of their arrival."""
        return list(self._by_name)

    def versions(self, name: str) -> list[Entrant]:
        if versions := self._load(name):
            return versions
        if name not in self._by_name:
            alike = [other for other in self._by_name if name_key(other) == name_key(name)]
            hint = f" There is one called {alike[0]}." if alike else ""
            raise NoSuchBot(f"This league has no such bot.{hint}")
        return self._by_name[name]

    def version(self, name: str, number: int | None = None) -> Entrant:
        """Without a number, the version that is in the table, or else the newest."""
        if number is None:
            versions = self._by_name.get(name) or self.versions(name)
            return next((bot for bot in versions if bot.in_table or bot.failure), versions[-1])
        versions = self.versions(name)
        if not 1 <= number <= len(versions):
            raise NoSuchBot(f"This bot's versions go from 1 to {len(versions)}.")
        return versions[number - 1]

    def number(self, name: str, version: str) -> int | None:
        """None while the bot has had only one version."""
        bot = self._find(name, version)
        several = bot and (bot.number > 1 or bot.archived or len(self._by_name[name]) > 1)
        return bot.number if bot and several else None

    def access(self, seat: SeatRecord) -> Access:
        if (bot := self._find(seat.bot, seat.version)) is None:
            return Access.NONE
        if self.is_own(bot):
            return Access.OWNER
        return Access.NONE if self._all_private or bot.private else Access.PUBLIC

    def is_own(self, bot: Entrant) -> bool:
        return bot.submitted and bot.owner_id == self._owner

    def _find(self, name: str, version: str) -> Entrant | None:
        if bot := self._by_version.get((name, version)):
            return bot
        return next((bot for bot in self._load(name) if bot.version == version), None)


def _outcome(seat: SeatRecord, access: Access) -> dict[str, Any]:
    """How a seat did. Each field is named here, so that a new one is not public by accident."""
    return {
        "bot": seat.bot,
        "place": seat.place,
        "powered": seat.powered,
        "fault": seat.fault and shown_fault(seat.fault, access),
    }


def shown_fault(fault: Fault, access: Access) -> dict[str, Any]:
    message = fault.message if access is Access.OWNER else ""
    if access is Access.PUBLIC:
        message = _FIXED.get(fault.kind) or masked(fault.message)
    return {
        "kind": fault.kind,
        "message": message,
        "move": fault.move,
        "round": fault.round,
        "phase": fault.phase,
    }


def latest_games(results: Results, lineage: Lineage, **which: Any) -> list[dict[str, Any]]:
    """A line for each game that `Results.games` finds, newest first."""
    return [game_line(game, lineage) for game in results.games(newest_first=True, **which)]


def game_line(game: Game, lineage: Lineage) -> dict[str, Any]:
    return {
        "id": game.id,
        "board": game.board,
        "rounds": game.rounds,
        "truncated": game.truncated,
        "counts": game.counts,
        "seats": [
            _outcome(seat, lineage.access(seat))
            | {"version": lineage.number(seat.bot, seat.version)}
            for seat in sorted(game.seats, key=lambda s: s.place)
        ],
    }


def isolate_names(text: str, names: Iterable[str]) -> str:
    """Put each such name between Unicode's isolate marks, which the page turns into `<bdi>`."""
    if text.isascii():
        return text
    found = sorted(filter(_is_right_to_left, names), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, found)), "\u2068\\g<0>\u2069", text) if found else text


def _is_right_to_left(name: str) -> bool:
    return any(unicodedata.bidirectional(letter) in ("R", "AL", "AN") for letter in name)


def setting(opening: Position) -> dict[str, Any]:
    """All that stays the same during a game, and its first position."""
    board, slots = opening.board, {city: opening.slots(city) for city in opening.cities}
    return {
        "board": board.name,
        "map": _map(board, tuple(opening.areas)),
        "letters": {str(owner): letter for owner, letter in LETTERS.items()},
        "slot_costs": board.slot_costs,
        "step2_cities": opening.step2_cities,
        "end_cities": opening.end_cities,
        "plants": {
            plant.number: {"fuel": plant.fuel, "burns": plant.burns, "powers": plant.powers}
            for plant in board.plants
        },
        "prices": dict(board.prices),
        "opening": _frame(opening, range(opening.seats)) | {"slots": slots},
    }


class MoveLog:
    """The moves from a position on, each with its words and what it changed."""

    def __init__(self, start: Position, names: Sequence[str]) -> None:
        self.moves: list[dict[str, Any]] = []
        self._names, self._right_to_left = names, list(filter(_is_right_to_left, names))
        self._position, self._frame = start, _frame(start, range(start.seats))

    def add(self, move: Move, after: Position, seconds: float = 0, note: str | None = None) -> None:
        before, self._position = self._position, after
        seat = before.to_move
        assert seat is not None
        action = f"{self._names[seat]} {action_words(before, move, after)}."
        consequences: Sequence[str] = ()
        if is_routine(before, after):
            changes = self._routine_changes(seat, move, after)
        else:
            # Only an auction's winner pays or gains by another's move.
            seats = sorted({seat, sale.leader}) if (sale := before.auction) else [seat]
            changes = _update(self._frame, _frame(after, seats))
            consequences = consequences_of(before, move, after, self._names)
        city = move.city if isinstance(move, _CITY_MOVES) else None
        if city:
            changes["slots"] = {city: after.slots(city)}
        if names := self._right_to_left:
            action = isolate_names(action, names)
            consequences = [isolate_names(each, names) for each in consequences]
        entry = {
            "seat": seat,
            "action": action,
            "consequences": consequences,
            "time": duration(seconds) if seconds >= _MIN_TIME_SHOWN else "",
            "city": city,
            "changes": changes,
        }
        if note:
            entry["note"] = note
        self.moves.append(entry)

    def _routine_changes(self, seat: int, move: Move, after: Position) -> dict[str, Any]:
        """What comparing whole frames would give, from the few parts that can have changed."""
        frame = self._frame
        changes: dict[str, Any] = {}
        if (phase := after.phase) is not frame["phase"]:
            frame["phase"] = changes["phase"] = phase
        if (to_move := after.to_move) != frame["to_move"]:
            frame["to_move"] = changes["to_move"] = to_move
        if auction := after.auction:
            if (old := frame["auction"]) is None:
                frame["auction"], changes["auction"] = _bidding(auction), _bidding(auction)
            else:
                changes["auction"] = _update(old, _bidding(auction))
            return changes
        if isinstance(move, Buy):
            changes["tracks"] = _update(frame["tracks"], after.tracks)
        player, held = after.player(seat), frame["players"][seat]
        may_differ = not isinstance(move, Pass) or player.money != held["money"]
        if may_differ and (holdings := _update(held, _holdings(player))):
            changes["players"] = {seat: holdings}
        return changes


def _frame(position: Position, seats: Iterable[int]) -> dict[str, Any]:
    """All that the page shows of a position, but for the cities' slots and the other seats."""
    auction, trust, deck = position.auction, position.trust, position.deck
    return {
        "round": position.round,
        "step": position.step,
        "phase": position.phase,
        "to_move": position.to_move,
        "order": position.order,
        "current": position.current_market,
        "future": position.future_market,
        "step3_in_market": position.step3_in_market,
        "discount": position.discount,
        "auction": auction and _bidding(auction),
        "deck": {"size": deck.size, "top": deck.top},
        "tracks": position.tracks,
        "refill": position.refill,
        "players": {seat: _holdings(position.player(seat)) for seat in seats},
        "trust": trust
        and {"plants": trust.plants, "fuel": trust.fuel, "cities": len(trust.cities)},
    }


def _bidding(auction: Auction) -> dict[str, Any]:
    plant, bid, leader, bidders = auction
    return {"plant": plant, "bid": bid, "leader": leader, "bidders": bidders}


def _holdings(player: Player) -> dict[str, Any]:
    return {
        "money": player.money,
        "plants": player.plants,
        "fuel": player.fuel,
        "cities": player.city_count,
        "capacity": player.capacity,
    }


def _update(frame: dict[Any, Any], parts: dict[Any, Any]) -> dict[Any, Any]:
    """Write `parts` into `frame`, at any depth. Returns those of them that were different."""
    changes = {}
    for key, new in parts.items():
        if new != (old := frame[key]):
            if type(new) is not dict:
                frame[key] = changes[key] = new
            elif old is None:
                frame[key], changes[key] = new.copy(), new
            elif inner := _update(old, new):
                changes[key] = inner
    return changes


class TooLong(InputError):
    """The game is too long for the viewer. The message names no file, so anyone may see it."""


def check_length(record: Record, game: int) -> None:
    if record.rounds > _MAX_ROUNDS:
        raise TooLong(
            f"Game {game} has {record.rounds:,} rounds, and the viewer takes {_MAX_ROUNDS} at "
            "most. 'arena replay' prints a game of any length."
        )


def stored_replay(
    record: Record,
    league: str,
    lineage: Lineage,
    game: Game | None = None,
    *,
    by_round: bool = False,
) -> dict[str, Any]:
    """If `game` says that its result does not stand, it has no winner."""
    access = list(map(lineage.access, record.seats))
    shown = replay(record, record.id or 0, access, league, by_round=by_round)
    for entry, seat in zip(shown["seats"], record.seats, strict=True):
        entry["version"] = lineage.number(seat.bot, seat.version)
    if game and game.annulment:
        words = replace(game, reason="").annulment  # The reason is for the organiser's log.
        shown |= {"void": True, "verdict": words, "curve": shown["curve"][:-1]}
    return shown


def replay(
    record: Record, game: int, access: Sequence[Access], league: str = "", *, by_round: bool = False
) -> dict[str, Any]:
    """Each of `moves` holds only what it changed in the position, starting from `opening`.

    `access` is by seat. The `curve` has a point for each phase. `by_round` it has one for each
    round, and takes a tenth of the time, since no round has to be played out.
    """
    check_length(record, game)
    opening = last = record.opening()
    noted = [each is not Access.NONE for each in access]
    log = MoveLog(opening, seat_names([seat.bot for seat in record.seats]))
    starts, span = [(0, opening)], "round" if by_round else "phase"
    for _, turn, last in steps(record, opening):
        note = turn.note if noted[turn.seat] else None
        log.add(turn.move, last, turn.seconds, note)
        if span in log.moves[-1]["changes"] and not last.is_over:
            starts.append((len(log.moves), last))
    curve = curve_through(record, starts, len(log.moves))
    return {
        "id": game,
        "name": league,
        **setting(opening),
        **ending(record, [player.city_count for player in last.players], access),
        "moves": log.moves,
        "curve": [{"moves": point.moves, "chances": point.chances} for point in curve],
    }


def ending(record: Record, networks: list[int], access: Sequence[Access]) -> dict[str, Any]:
    """How each seat did, and who won."""
    names = seat_names([seat.bot for seat in record.seats])
    return {
        "seats": [
            _outcome(seat, access[number]) | {"name": names[number]}
            for number, seat in enumerate(record.seats)
        ],
        "verdict": isolate_names(verdict(record.seats, networks), names),
    }
