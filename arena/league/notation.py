"""How advice shows a league's keys: as the lines of a file, or as a program's dict."""

from collections.abc import Mapping
from typing import Any, ClassVar

from arena.model.leagues import MAX_BOTS
from arena.programs.description import written_value


class Notation:
    """That of a league file."""

    top = "at the top of the file, above the first line in [brackets]"
    in_entry = "under a [[bots]] line"
    not_an_entry = "start it with a line [[bots]], then give its name"
    fixes: ClassVar[Mapping[str, str]] = {}  # by key, in place of the key's own

    def in_table(self, name: str) -> str:
        return f"under [{name}]"

    def pair(self, key: str, value: object) -> str:
        return f"{key} = {written_value(value)}"

    def entry(self, **keys: Any) -> str:
        pairs = " and ".join(self.pair(key, value) for key, value in keys.items())
        return f"{pairs} under a line [[bots]]"


class DictNotation(Notation):
    top = "at the top level of the dict"
    in_entry = "in a bot's dict"
    not_an_entry = (
        'give a name, or a dict such as {"file": "bot.py"}. A class must be saved in a file'
    )
    fixes: ClassVar[Mapping[str, str]] = {
        "rules": 'give a dict, such as {"max_rounds": 20}',
        "clock": 'give a dict, such as {"move": "1s"}',
        "server": 'give a dict, such as {"uploads": True}',
        "bots": f'give a list, such as ["greedy", {{"file": "bot.py"}}], of at most {MAX_BOTS:,}',
    }

    def in_table(self, name: str) -> str:
        return f'in the dict "{name}"'

    def pair(self, key: str, value: object) -> str:
        return f'"{key}": {self._value(value)}'

    def entry(self, **keys: Any) -> str:
        return f'{self._value(keys)} in the list "bots"'

    def _value(self, value: object) -> str:
        if isinstance(value, dict):
            return f"{{{', '.join(self.pair(key, each) for key, each in value.items())}}}"
        return written_value(value) if isinstance(value, str) else repr(value)


FILE, DICT = Notation(), DictNotation()
