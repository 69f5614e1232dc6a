"""Find the subcommand, run it, and turn its errors into messages and exit statuses.

A subcommand is two functions in a module of this package: `configure_NAME(parser)` and
`NAME_command(args)`, which may return an exit status. Only that module is imported, which keeps
`--help` quick.
"""

import argparse
import atexit
import contextlib
import importlib
import io
import os
import sys
import threading
from collections.abc import Callable, Sequence

import powergrid
from arena.errors import ArenaError, InputError, suggestion

# Each command has its module and its summary.
_GROUPS = {
    "Writing a bot": {
        "new": ("author", "write a starter bot and a league for it"),
        "bots": ("author", "list the installed bots"),
        "play": ("one_game", "play one game in this process; 'human' takes a seat"),
        "check": ("author", "try a bot as a league would, or every bot of a league"),
        "duel": ("matches", "play until it is known whether one bot is stronger than another"),
        "stats": ("matches", "show how each bot plays, and why it loses"),
        "review": ("review", "find the turns that cost a game, or a bot's usual mistakes"),
        "tune": ("matches", "search for the best values of a bot's options"),
    },
    "Entering a contest": {
        "join": ("enter", "sign up with an invite's code, and get your team's token"),
        "submit": ("enter", "enter a bot in a running league"),
        "watch": ("enter", "follow live standings from a results file or a server"),
        "download": ("enter", "fetch your own uploaded code and its output"),
        "withdraw": ("enter", "take a bot out of a running league"),
        "host": ("enter", "serve a bot over gRPC"),
    },
    "Running a league or a contest": {
        "run": ("matches", "play a league's missing games, with live standings"),
        "serve": ("serve", "run a league that is open to submissions"),
        "token": ("organise", "issue, replace, revoke or list entrants' tokens, or invite anyone"),
        "admin": ("organise", "see who has submitted; rename, extend, ban, void or audit"),
        "backup": ("organise", "copy a league's results, bots' code and secrets into one file"),
        "restore": ("organise", "put a backup back, and keep what it replaces"),
    },
    "Reading results": {
        "standings": ("read", "show a league's table"),
        "games": ("read", "list a league's games"),
        "replay": ("one_game", "show one game, move by move"),
        "web": ("page", "show live standings and replays in a browser"),
        "verify": ("read", "play every stored game's moves again and compare the results"),
        "rate": ("read", "rate any results from a CSV file"),
    },
}
COMMANDS = {name: command for group in _GROUPS.values() for name, command in group.items()}
_INTERRUPTED = 130
_BROKEN_PIPE = 141
_THREADS_TIMEOUT = 2.0  # seconds


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, this is the process's own command, and the process ends after it."""
    if argv is not None:
        return _run(argv)
    _hash_as_a_league_does()
    status = _run(sys.argv[1:])
    if _waits_for_threads():
        timer = threading.Timer(_THREADS_TIMEOUT, _exit_despite_threads, [status])
        timer.daemon = True
        timer.start()
    return status


def _hash_as_a_league_does() -> None:
    """Start again with a league's PYTHONHASHSEED, if a game is to be repeated in this process.

    A bot that loops over a set would otherwise play it differently.
    """
    name, *words = sys.argv[1:] or [""]
    flag = {"play": "--seed", "replay": "--debug"}.get(name)
    repeats = any(word.partition("=")[0] == flag for word in words)
    if not repeats or "PYTHONHASHSEED" in os.environ:
        return
    in_a_debugger = "bdb" in sys.modules or sys.gettrace()  # It would lose its hold on us.
    if os.name == "posix" and not in_a_debugger:
        argv = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, argv, os.environ | {"PYTHONHASHSEED": "0"})


def _waits_for_threads() -> bool:
    """Python does not exit while a thread runs, and a bot in this process may have left one."""
    return any(not t.daemon and t is not threading.main_thread() for t in threading.enumerate())


def _exit_despite_threads(status: int) -> None:
    if _waits_for_threads():
        atexit._run_exitfuncs()
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def _run(argv: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(argv)
        sys.stdout.flush()
        return status
    except ArenaError as error:
        return _refuse(error, error.exit_status)
    except powergrid.SetupError as error:
        return _refuse(error, InputError.exit_status)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        return _refuse(error, ArenaError.exit_status)


def _dispatch(argv: Sequence[str]) -> int:
    name = argv[0] if argv else "--help"
    if name == "--version":
        from importlib.metadata import version

        build = "compiled" if powergrid.COMPILED else "plain Python"
        print(f"arena {version('powergrid-arena')} ({build} engine)")
        return 0
    if name in ("-h", "--help", "help"):
        _print_overview()
        return 0 if argv else InputError.exit_status
    if name not in COMMANDS:
        hint = suggestion(name, COMMANDS, "'arena --help' lists them.", spell="'arena {}'".format)
        raise InputError(f"there is no command {name!r}. {hint}")
    parser, command = load(name)
    return command(parser.parse_args(argv[1:])) or 0


def load(name: str) -> tuple[argparse.ArgumentParser, Callable[[argparse.Namespace], int | None]]:
    """A command's parser, and the function that runs it."""
    from arena.cli.arguments import Parser

    home, summary = COMMANDS[name]
    module = importlib.import_module(f"arena.cli.{home}")
    parser = Parser(prog=f"arena {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    getattr(module, f"configure_{name}")(parser)
    return parser, getattr(module, f"{name}_command")


def _print_overview() -> None:
    print("usage: arena COMMAND [options]\n\nTournaments for bots that play Power Grid Deluxe.\n")
    for title, commands in _GROUPS.items():
        rows = (f"  {name:<11}{summary}" for name, (_, summary) in commands.items())
        print(f"{title}:", *rows, "", sep="\n")
    print("'arena COMMAND --help' explains one. 'arena --version' shows the version and the build.")


def _refuse(error: Exception, status: int) -> int:
    from arena.terminal.screen import warn

    warn(*f"error: {error}".split("\n"))
    return status
