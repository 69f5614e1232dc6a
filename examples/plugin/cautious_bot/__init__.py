"""A package with each of the arena's hooks. A plugin needs only those that it has a use for."""

import os
from pathlib import Path

import arena
from cautious_bot.swiss import swiss
from powergrid import Plant, View
from powergrid_bots import Greedy


class Cautious(Greedy):
    """Greedy, but keeps some money back at auctions."""

    def __init__(self, reserve: int = 20) -> None:
        self.reserve = reserve

    def limit(self, view: View, plant: Plant) -> int:
        return min(super().limit(view, plant), view.me.money - self.reserve)


@arena.hookimpl
def arena_bots() -> dict[str, type[arena.Bot]]:
    return {"cautious": Cautious}


@arena.hookimpl
def arena_boards() -> dict[str, Path]:
    return {"alps": Path(__file__).with_name("alps.toml")}


@arena.hookimpl
def arena_schedules():
    return {"swiss": swiss}


@arena.hookimpl
def arena_games_stored(records: list[arena.Record]) -> None:
    for record in records:
        winner = min(record.seats, key=lambda seat: seat.place)
        announce(f"Game {record.id}: {winner.bot} wins on {record.board.name}")


@arena.hookimpl
def arena_run_finished(standings) -> None:
    announce(f"{standings.bots[0].name} leads after {standings.games} games")


def announce(line: str) -> None:
    """Add a line to the file that $CAUTIOUS_NEWS names. A chat message could go here."""
    if path := os.environ.get("CAUTIOUS_NEWS"):
        with Path(path).open("a", encoding="utf-8") as news:
            print(line, file=news)
