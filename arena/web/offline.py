"""The replay viewer and one game in a single HTML file, which needs no server."""

import base64
import hashlib
import json
import re
from pathlib import Path
from string import Template
from typing import Any

from arena.results.reader import Results
from arena.web.assets import MEDIA, POLICY, assets
from arena.web.lineage import Lineage
from arena.web.replay import stored_replay

_IMPORT = re.compile(r'(?<= from ")\./([\w-]+\.js)(?=")')
_STYLE = re.compile(r'(?<=href="static/)[\w-]+\.css')


def replay_page(results: Results, game: int) -> str:
    """Raises `NoSuchGame`, `TooLong`, or `ArenaError` if its moves are damaged."""
    return viewer_page(stored_replay(results, game, Lineage(results)))


def viewer_page(replay: dict[str, Any]) -> str:
    # Only "<" can end a script element, and JSON can do without it.
    data = json.dumps(replay, separators=(",", ":")).replace("<", "\\u003c")
    modules = _modules("offline.js")
    imports = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
    return Template(assets()["offline.html"]).substitute(
        policy=f"{POLICY}; script-src data: 'sha256-{digest}'",
        icon=_data_url("icon.svg", assets()["icon.svg"]),
        styles="\n".join(assets()[name] for name in _STYLE.findall(assets()["index.html"])),
        imports=imports,
        main=modules["offline.js"],
        game=data,
    )


def _modules(first: str) -> dict[str, str]:
    """A script and all that it imports, as data URLs. Those can import only by a bare name."""
    names = [first]
    for name in names:
        names += [found for found in _IMPORT.findall(assets()[name]) if found not in names]
    return {name: _data_url(name, _IMPORT.sub(r"\1", assets()[name])) for name in names}


def _data_url(name: str, text: str) -> str:
    return f"data:{MEDIA[Path(name).suffix]};base64,{base64.b64encode(text.encode()).decode()}"
