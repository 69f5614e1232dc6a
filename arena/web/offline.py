"""The replay viewer and one game in a single HTML file, which needs no server."""

import base64
import hashlib
import json
import posixpath
import re
from pathlib import Path
from string import Template
from typing import Any

from arena.reports.reader import LeagueReader
from arena.web.assets import MEDIA, POLICY, assets
from arena.web.lineage import Lineage
from arena.web.replay import stored_replay

_IMPORT = re.compile(r'(?<= from ")[./\w-]+\.js(?=")')
_STYLE = re.compile(r'(?<=href="static/)[/\w-]+\.css')


def replay_page(reader: LeagueReader, game: int) -> str:
    """The file is for passing on, so it holds only what any visitor may see."""
    (_, record), league = reader.replay(game), reader.outline()
    names = {seat.bot for seat in record.seats}
    entrants = [bot for name in names for bot in reader.entrants(name)]
    lineage = Lineage(entrants, all_private=league.served)
    return viewer_page(stored_replay(record, league.name, lineage))


def viewer_page(replay: dict[str, Any]) -> str:
    # Only "<" can end a script element, and JSON can do without it.
    data = json.dumps(replay, separators=(",", ":")).replace("<", "\\u003c")
    modules = _modules("board/offline.js")
    imports = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
    return Template(assets()["board/offline.html"]).substitute(
        policy=f"{POLICY}; script-src data: 'sha256-{digest}'",
        icon=_data_url("icon.svg", assets()["shared/icon.svg"]),
        styles="\n".join(assets()[name] for name in _STYLE.findall(assets()["league/index.html"])),
        imports=imports,
        main=modules["board/offline.js"],
        game=data,
    )


def _modules(first: str) -> dict[str, str]:
    """A script and all that it imports, as data URLs by their paths in `static`."""
    modules, waiting = {}, [first]
    while waiting:
        if (name := waiting.pop()) not in modules:
            text = _with_bare_imports(name)
            modules[name] = _data_url(name, text)
            waiting += _IMPORT.findall(text)
    return modules


def _with_bare_imports(name: str) -> str:
    """A script at a data URL has no folder, so it can import only by the import map's names."""
    folder = posixpath.dirname(name)
    return _IMPORT.sub(lambda found: posixpath.normpath(f"{folder}/{found[0]}"), assets()[name])


def _data_url(name: str, text: str) -> str:
    return f"data:{MEDIA[Path(name).suffix]};base64,{base64.b64encode(text.encode()).decode()}"
