"""Reading a results file, even while another process writes to it."""

import functools
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Self

from arena.errors import InputError, suggestion
from arena.model.games import Record
from arena.programs import paths
from arena.results.database import Database
from arena.results.rows import (
    ENTRANTS,
    GAME_COLUMNS,
    Entrant,
    Game,
    Names,
    Played,
    Progress,
    RowDecoder,
    Settings,
    expect,
    matching,
    read_entrant,
)
from arena.results.schema import SEAT
from powergrid import Board

SILENCE = 15  # seconds without a report, after which a run is taken to have been killed

_PAGE = 2000
_RECORDS_PAGE = 100
_PACKED_PAGE = 16_384
_LAST_ID = 2**63 - 1
_NOT_STRUCK_OUT = "id NOT IN (SELECT game FROM exclusions)"
_PLAYED = "id, key, board, seats"  # the columns that make a `Played`


class NoSuchGame(InputError):
    """No stored game has that number."""


class Results:
    """A results file, open for reading. Threads may share one. Long lists are read in pages.

    Bots and owners have today's names. Only a `Played` and a `key` have their first ones.
    """

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self.database = Database(path, writable=writable)
        self._boards: dict[str, Board] = {}
        self._known: tuple[object, RowDecoder] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __contains__(self, key: int) -> bool:
        return bool(self.id_of(key))

    def close(self) -> None:
        self.database.close()

    @property
    def settings(self) -> Settings:
        """The league as it was last run."""
        with self.database.decoding("the league's settings"):
            settings = Settings.from_dict(self.database.get("settings"))
        return replace(settings, anchor=settings.anchor and self.bot_names().now(settings.anchor))

    @property
    def seed(self) -> int:
        """The league's seed, or the random one that was drawn for it."""
        with self.database.decoding("the league's seed"):
            return int(self.database.get("seed"))

    @property
    def secret(self) -> int:
        """256 random bits, which hide the deals of confined bots. Never show it."""
        with self.database.decoding("the league's secret"):
            return int(self.database.get("secret"))

    def progress(self) -> Progress:
        """What the run or server that writes this file last reported."""
        stored = self.database.get("progress")
        if stored is None:
            return Progress(running=False)
        with self.database.decoding("the run's progress"):
            fresh = time.time() - stored.pop("time") < SILENCE
            postponed = tuple(stored.pop("postponed", ()))
            progress = Progress(**stored, postponed=postponed)
            if progress.running and fresh:
                return progress
            return Progress(progress.done, progress.total, running=False, postponed=postponed)

    def revision(self) -> object:
        """A value that changes when a name does, or which of the stored games count."""
        return self.database.get("revision")

    def bot_names(self) -> Names:
        return Names.read(self.database, "bot")

    def owner_names(self) -> Names:
        return Names.read(self.database, "owner")

    def owner_id(self, first_name: str | None) -> int:
        """The id of the owner whom a token names, or 0, which is nobody's."""
        return self.database.number("SELECT id FROM owners WHERE first_name = ?", [first_name])

    def entrants(
        self, bot: str | None = None, *, owner: int | None = None, archived: bool = True
    ) -> list[Entrant]:
        """Every version, or those of one bot or of one owner's id, oldest first.

        A contest may have any number of `archived` ones, so leave them out of what is done often.
        """
        where, values = matching({"bots.name": bot, "owner": owner})
        return self._entrants(where if archived else f"{where} AND archived IS NULL", *values)

    def newest_versions(self) -> list[Entrant]:
        """One for each bot that there has ever been."""
        return self._entrants("versions.id IN (SELECT max(id) FROM versions GROUP BY bot)")

    def entrant(self, id: int) -> Entrant:
        if found := self._entrants("versions.id = ?", id):
            return found[0]
        raise self.database.damaged(f"version {id} is missing")

    def last_version(self) -> int:
        return self.database.number("SELECT max(id) FROM versions")

    def are_archived(self, ids: Sequence[int]) -> bool:
        """Whether each of these different ids is an archived version's."""
        return len(ids) == self.database.number(
            "SELECT count(archived) FROM versions WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(ids)],
        )

    def horizon(self) -> int:
        """The ratings rest on the games after this one. Only a continuous ladder moves it."""
        with self.database.decoding("the ladder's horizon"):
            return int(self.database.get("horizon") or 0)

    def boards(self) -> tuple[Board, ...]:
        """Those that the league now has."""
        rows = self.database.rows("SELECT digest FROM boards WHERE counts")
        with self.database.decoding("a board"):
            return tuple(self._board(digest) for (digest,) in rows)

    def board_names(self) -> dict[int, str]:
        return {id: str(name) for id, name in self.database.rows("SELECT id, name FROM boards")}

    def faulty_bots(self) -> set[str]:
        """The names of the bots that have ever faulted."""
        rows = self.database.rows(
            "SELECT name FROM versions JOIN bots ON bots.id = bot "
            "WHERE EXISTS (SELECT 1 FROM faults WHERE faults.version = versions.id)"
        )
        return {str(name) for (name,) in rows}

    def count(self, *, everything: bool = False) -> int:
        """How many games count towards the ratings, or how many are stored."""
        where = "" if everything else "WHERE counts"
        return self.database.number(f"SELECT count(*) FROM games {where}")

    def totals(self, bot: Entrant) -> tuple[int, int]:
        """How many stored games and faults a version has, whether they count or not."""
        games = self.database.number("SELECT count(*) FROM appearances WHERE version = ?", [bot.id])
        faults = self.database.number("SELECT count(*) FROM faults WHERE version = ?", [bot.id])
        return games, faults

    def last_id(self) -> int:
        """The number of the newest game, or 0."""
        return self.database.number("SELECT max(id) FROM games")

    def last_deal(self) -> int:
        return self.database.number("SELECT max(id) FROM deals")

    def packed_games(self, after: int = 0, *, past: bool = False) -> Iterator[list[Any]]:
        """Pages of the games that count, each as its id, deal, board and packed `SEAT`s.

        With `past`, the games of bots and boards that have changed or left are among them.
        """
        where = _NOT_STRUCK_OUT if past else "counts"
        return self._pages("id, deal, board, seats", where, after, _PACKED_PAGE)

    def keys(self) -> Iterator[int]:
        """The key of every stored game but those that were set aside to be replayed, rising."""
        return (key for (key,) in self._stream("key") if key >= 0)

    def ids(self) -> Iterator[int]:
        """The number of every stored game, in rising order."""
        return (id for (id,) in self._stream("id"))

    def played(self, after: int = 0) -> Iterator[Played]:
        """Every stored game, whether it counts or not, but for those set aside to be replayed."""
        return self._played(chain.from_iterable(self._pages(_PLAYED, "1", after, _PAGE)))

    def earlier(self, digest: str) -> Iterator[Played]:
        """The games that were stored before the bots and boards had this digest, read lazily.

        A sampled schedule extends these alone, so that stopping and resuming does not change it.
        """
        kept, last = self._field_mark()
        rows = self._stream(_PLAYED)
        return self._played(takewhile(lambda row: kept != digest or row[0] <= last, rows))

    def find(self, key: int) -> Played | None:
        rows = self.database.rows(f"SELECT {_PLAYED} FROM games WHERE key = ?", [key])
        return next(self._played(rows), None) if rows else None

    def id_of(self, key: int) -> int:
        """The number of the stored game that has this key, or 0."""
        return self.database.number("SELECT id FROM games WHERE key = ?", [key])

    def game(self, id: int) -> Game:
        with self.database.transaction():
            return self._decoder().games([self._row(id)])[0]

    def record(self, id: int) -> Record:
        """A game with all that it takes to play it again."""
        with self.database.transaction():
            self._row(id)  # This raises if there is no such game.
            return self._records([id])[0]

    def records(self, ids: Sequence[int]) -> Iterator[Record]:
        """The games of these rising numbers, read a few at a time."""
        for first in range(0, len(ids), _RECORDS_PAGE):
            yield from self._records(ids[first : first + _RECORDS_PAGE])

    def counted_ids(
        self, bots: Iterable[Entrant] | None = None, *, past: bool = False
    ) -> list[int]:
        """The numbers of the games that count, rising: all, or those that any of `bots` played.

        `past` is as in `packed_games`.
        """
        where = _NOT_STRUCK_OUT if past else "counts"
        if bots is not None:
            chosen = ", ".join(str(bot.id) for bot in bots)
            where += f" AND id IN (SELECT game FROM appearances WHERE version IN ({chosen}))"
        rows = self.database.rows(f"SELECT id FROM games WHERE {where} ORDER BY id")
        return [id for (id,) in rows]

    def games(
        self,
        *,
        bot: str | None = None,
        version: str | None = None,
        owner: int | None = None,
        faults: bool = False,
        everything: bool = False,
        after: int = 0,
        before: int | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> Iterator[Game]:
        """The games that count, or with `everything` all, numbered between `after` and `before`.

        `bot` and `owner` keep the games of those bots, and with `faults` only those in which one
        of them faulted. `version` narrows `bot`, and `owner` is an id.
        """
        source, number, where = "games", "id", ["1" if everything else "counts"]
        if faults or bot is not None or owner is not None:
            source = f"{'faults' if faults else 'appearances'} CROSS JOIN games ON id = game"
            number = "game"
        if bot is not None or owner is not None:
            chosen = [
                str(entrant.id)
                for entrant in self.entrants(bot, owner=owner)
                if version in (None, entrant.version) and (everything or entrant.counts)
            ]
            where.append(f"version IN ({', '.join(chosen)})")
        sql = (
            f"SELECT {GAME_COLUMNS} FROM {source} WHERE {' AND '.join(where)} AND {number} > ? "
            f"AND {number} < ? ORDER BY {number} {'DESC' if newest_first else ''} LIMIT ?"
        )
        left = _LAST_ID if limit is None else limit
        after, before = _clamp(after), _LAST_ID if before is None else _clamp(before)
        while left > 0:
            with self.database.transaction():
                rows = self.database.rows(sql, [after, before, min(left, _PAGE)])
                if not rows:
                    return
                # A game comes once for each of its seats that matched.
                page = self._decoder().games(list({row[0]: row for row in rows}.values()))
            yield from page
            left -= len(page)
            after, before = (after, page[-1].id) if newest_first else (page[-1].id, before)

    def _entrants(self, where: str, *values: object) -> list[Entrant]:
        rows = self.database.rows(f"{ENTRANTS} WHERE {where} ORDER BY versions.id", values)
        with self.database.decoding("the list of bots"):
            return list(map(read_entrant, rows))

    def _field_mark(self) -> tuple[str | None, int]:
        """What `mark_field` last stored: its digest, and the number of the game before it."""
        with self.database.decoding("the league's line-up"):
            digest, last = self.database.get("lineup") or (None, 0)
            return digest, int(last)

    def _unmark_field(self, game: int) -> None:
        """Have the next run draw its sample anew, if this one was drawn with that game in mind."""
        if game <= self._field_mark()[1]:
            self.database.put("lineup", None)

    def _row(self, id: int) -> Any:
        sql = f"SELECT {GAME_COLUMNS} FROM games WHERE id = ?"
        if rows := self.database.rows(sql, [_clamp(id)]):
            return rows[0]
        last = self.last_id()
        known = f"The last is game {last}; 'arena games' lists them" if last else "It has none yet"
        raise NoSuchGame(f"there is no game {id} in {self.path.name}. {known}")

    def _pages(self, columns: str, where: str, after: int, size: int) -> Iterator[list[Any]]:
        """Rows of `games` in the order of their first column, which is unique."""
        first = columns.partition(",")[0]
        sql = f"SELECT {columns} FROM games WHERE {first} > ? AND {where} ORDER BY 1 LIMIT {size}"
        while rows := self.database.rows(sql, [after]):
            if not (isinstance(rows[-1][0], int) and rows[-1][0] > after):
                raise self.database.damaged("its games are out of order")
            yield rows
            after = rows[-1][0]

    def _stream(self, columns: str) -> Iterator[Any]:
        return chain.from_iterable(self._pages(columns, "1", -_LAST_ID - 1, _PAGE))

    def _played(self, rows: Iterable[Any]) -> Iterator[Played]:
        key_of = functools.cache(lambda id: self.entrant(id).key)
        digests = dict(self.database.rows("SELECT id, digest FROM boards"))
        with self.database.decoding("a game"):
            for _, key, board, seats in rows:
                if key < 0:
                    continue
                ids, places, _, faulted, *_ = zip(*SEAT.iter_unpack(seats), strict=False)
                names = tuple(map(key_of, ids))
                yield Played(key, digests[board], names, places, tuple(map(bool, faulted)))

    def _records(self, ids: Sequence[int]) -> list[Record]:
        records = []
        with self.database.transaction():
            rows = self.database.rows(
                "SELECT coalesce(exclusions.key, games.key), deals.key, boards.digest, seed, "
                f"transcript, games.setups, moves.notes, {GAME_COLUMNS} FROM games "
                "LEFT JOIN deals ON deals.id = deal LEFT JOIN boards ON boards.id = board "
                "LEFT JOIN moves ON moves.game = games.id "
                "LEFT JOIN exclusions "
                "ON exclusions.game = games.id AND exclusions.key IS NOT NULL "
                "WHERE games.id IN (SELECT value FROM json_each(?)) ORDER BY games.id",
                [json.dumps(list(ids))],
            )
            decoder = self._decoder()
            for row, game in zip(rows, decoder.games([row[7:] for row in rows]), strict=True):
                key, deal, board, seed, transcript, setups, notes = row[:7]
                with self.database.decoding(f"game {game.id}"):
                    expect(int, key, deal)
                    expect(bytes, transcript)
                    record = Record(
                        key=key,
                        deal=deal,
                        seed=int(seed, 16),
                        board=self._board(board),
                        rules=decoder.settings.rules,
                        rounds=game.rounds,
                        truncated=game.truncated,
                        seats=decoder.with_setups(game, setups),
                        transcript=transcript,
                        clocks=game.clocks,
                        notes=notes,
                        id=game.id,
                    )
                records.append(record)
        return records

    def _board(self, digest: str) -> Board:
        if digest not in self._boards:
            [(data,)] = self.database.rows("SELECT data FROM boards WHERE digest = ?", [digest])
            self._boards[digest] = Board.from_dict(json.loads(data))
        return self._boards[digest]

    def _decoder(self) -> RowDecoder:
        """The row decoder, which is rebuilt only after a change to the file."""
        edition = self.database.edition()
        if self._known is None or self._known[0] != edition:
            decoder = RowDecoder(self.database, self.settings, self.entrant, self.board_names())
            self._known = edition, decoder
        return self._known[1]


def _clamp(id: int) -> int:
    """SQLite refuses numbers beyond 64 bits, and users may type any."""
    return max(0, min(id, _LAST_ID))


def games(path: str | os.PathLike[str], bot: str | None = None) -> Iterator[Record]:
    """The stored games that count, oldest first, each with its `id`. They are read as you go.

    `path` is a league file or its results file, and `bot` keeps only that bot's games.

        for record in arena.games("league.toml", bot="mine"):
            for state, turn in record.positions():
                print(record.id, state.round, turn.seat, turn.move)

    Raises `ArenaError` at once if there are no such results, or no such bot in them.
    """
    file = paths.results_file(Path(path)).absolute()
    with Results(file) as results:
        names = sorted({each.name for each in results.entrants()})
        if bot is not None and bot not in names:
            raise InputError(f"these results have no bot {bot!r}. {suggestion(bot, names)}")
        ids = results.counted_ids(None if bot is None else results.entrants(bot))

    def read() -> Iterator[Record]:
        with Results(file) as results:
            yield from results.records(ids)

    return read()
