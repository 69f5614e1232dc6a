"""What the chaos benchmark does to files during a run, and how it puts them right afterwards."""

import shutil
from pathlib import Path

BOT_MISHAPS = ("edit", "rename", "deletion", "rename of the folder", "deletion of the folder")
RESULTS_MISHAPS = ("rename", "deletion", "replacement")

_BOT = "from powergrid_bots import {0}\n\n\nclass Child({0}):\n    pass\n"


def write_bot(file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    file.write_text(_BOT.format("Greedy"))


def spoil_bot(file: Path, mishap: str) -> None:
    """The edit plays other moves, so any game that it played would differ from a quiet run's."""
    write_bot(file)
    match mishap:
        case "edit":
            file.write_text(_BOT.format("Miser"))
        case "rename":
            file.replace(file.with_stem("renamed"))
        case "deletion":
            file.unlink()
        case "rename of the folder":
            shutil.rmtree(elsewhere := file.parent.with_name("elsewhere"), ignore_errors=True)
            file.parent.rename(elsewhere)
        case "deletion of the folder":
            shutil.rmtree(file.parent, ignore_errors=True)  # the bot may be writing its .pyc


def spoil_results(file: Path, mishap: str) -> None:
    other = file.with_stem("other")
    match mishap:
        case "rename":
            file.replace(other)
        case "deletion":
            file.unlink()
        case "replacement":
            other.write_text("something else")
            other.replace(file)
