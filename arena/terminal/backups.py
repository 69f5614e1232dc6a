"""What `arena backup` and `arena restore` show."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from arena.results.backup import OnProgress
from arena.results.restoring import Contents, Steps
from arena.terminal.screen import console
from arena.terminal.text import plural


@contextmanager
def steps_on_screen() -> Iterator[Steps]:
    """A bar for the present step, in a terminal only."""
    screen = console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, console=screen, transient=True, disable=not screen.is_interactive
    ) as bar:

        def begin(step: str) -> OnProgress:
            for earlier in bar.task_ids:
                bar.remove_task(earlier)
            task = bar.add_task(step, total=None)
            return lambda share: bar.update(task, total=1, completed=share)

        yield begin


def described(contents: Contents) -> str:
    parts = {"its bots' code": contents.bundles, "its secrets": contents.secrets}
    more = [part for part, present in parts.items() if present]
    extras = f", with {' and '.join(more)}" if more else ""
    return f"{plural(contents.games, 'game')} of {contents.name}{extras}"
