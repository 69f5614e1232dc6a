"""What the PettingZoo and Gymnasium environments share: `render`, and the options of `reset`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from powergrid import Player, Position, SetupError, Trust, load_board, new_game
from powergrid.rl.limits import board_ranks

RENDER_MODES = ["ansi", "human"]


def checked_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise SetupError(f"render_mode is 'ansi', 'human' or None, not {mode!r}")
    return mode


def render(position: Position, names: Sequence[str], mode: str | None) -> str | None:
    """The position as text, which "ansi" returns and "human" prints. `names` are by seat."""
    if mode is None:
        warnings.warn("render() needs a render_mode: 'ansi' or 'human'", stacklevel=3)
        return None
    text = "\n".join(_lines(position, names)) + "\n"
    if mode == "ansi":
        return text
    print(text)
    return None


def changes(options: Mapping[str, Any] | None, known: Sequence[str]) -> dict[str, Any]:
    """The known options of a `reset`. Wrappers pass on their own, so others only get a warning."""
    for key in options or ():
        if key not in known:
            message = f"reset() ignores the option {key!r}. It takes {', '.join(known)}"
            warnings.warn(message, stacklevel=3)
    return {key: value for key, value in (options or {}).items() if key in known}


def changed_setup(
    setup: Mapping[str, Any], seats: int, changes: Mapping[str, Any]
) -> dict[str, Any]:
    """`new_game`'s keywords after a change, which is tried first. A new board forgets the areas."""
    changed = {**setup, **changes}
    if "board" in changes:
        changed |= {"board": load_board(changes["board"]), "areas": changes.get("areas")}
    board_ranks(new_game(seats, **changed)._game.layout.zone)  # refuses a board that does not fit
    return changed


def _lines(position: Position, names: Sequence[str]) -> list[str]:
    lines = [
        f"{position.board.name}, round {position.round}, Step {position.step}: {position.phase}",
        f"Market: {_spaced(position.current_market)} | {_spaced(position.future_market)}",
        f"Fuel on sale: {_fuel(position.tracks)}",
    ]
    if auction := position.auction:
        lines.append(f"Seat {auction.leader} bids {auction.bid} for plant {auction.plant}")
    width = max(map(len, names))
    for seat in position.order:
        player, mark = position.player(seat), ">" if seat == position.to_move else " "
        lines.append(
            f"{mark} {seat} {names[seat]:<{width}} {player.money:>4} Elektro, {_holdings(player)}"
        )
    if trust := position.trust:
        lines.append(f"  The Trust: {_holdings(trust)}")
    return lines


def _holdings(owner: Player | Trust) -> str:
    return f"cities {len(owner.cities)}, plants {_spaced(owner.plants)}, {_fuel(owner.fuel)}"


def _spaced(plants: Sequence[int]) -> str:
    return " ".join(str(int(plant)) for plant in plants) or "none"


def _fuel(tokens: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {fuel}" for fuel, count in tokens.items() if count) or "no fuel"
