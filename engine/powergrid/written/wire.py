"""Protobuf's wire format and its JSON form, for messages of 32-bit numbers, text and messages."""

import json
from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8

from powergrid.core import bits

_VARINT: Final = 0
_LENGTH_DELIMITED: Final = 2
# These are characters of JSON.
_QUOTE: Final[u8] = 34
_COMMA: Final[u8] = 44
_MINUS: Final[u8] = 45
_ZERO: Final = 48
_COLON: Final[u8] = 58
_LIST: Final[u8] = 91
_LIST_END: Final[u8] = 93
_OBJECT: Final[u8] = 123
_OBJECT_END: Final[u8] = 125


@mypyc_attr(acyclic=True)
class Writer:
    """A message that is being written in the wire format.

    Its methods take a field's number and its name, since each form needs one of them.
    """

    def __init__(self) -> None:
        self._out = BytesWriter()
        self._outer: list[BytesWriter] = []

    def number(self, field: i64, name: bytes, value: i64) -> None:
        """The wire format leaves zero out."""
        if value:
            self.optional(field, name, value)

    def optional(self, field: i64, name: bytes, value: i64) -> None:
        _varint(self._out, field << 3 | _VARINT)
        _varint(self._out, value)

    def flag(self, field: i64, name: bytes, value: bool) -> None:
        self.number(field, name, int(value))

    def choice(self, field: i64, name: bytes, value: i64, words: list[bytes]) -> None:
        """A value of the enum whose values have these names in JSON."""
        self.number(field, name, value)

    def numbers(self, field: i64, name: bytes, values: vec[i64]) -> None:
        if len(values):
            self.open(field, name)
            for value in values:
                _varint(self._out, value)
            self.close()

    def choices(self, field: i64, name: bytes, values: vec[i64], words: list[bytes]) -> None:
        self.numbers(field, name, values)

    def part(self, field: i64, name: bytes, data: bytes) -> None:
        """What `written` or `text` has given in this form."""
        _varint(self._out, field << 3 | _LENGTH_DELIMITED)
        _varint(self._out, len(data))
        self._out.write(data)

    def parts(self, field: i64, name: bytes, members: i64, table: list[bytes]) -> None:
        """Those parts of the table whose ranks are in the set."""
        self.open_list(name)
        while members:
            self.part(field, b"", table[bits.lowest(members)])
            members = bits.without_lowest(members)
        self.close_list()

    def open(self, field: i64, name: bytes) -> None:
        """Begin a message within this one. In a list, it has no name."""
        _varint(self._out, field << 3 | _LENGTH_DELIMITED)
        self._outer.append(self._out)
        self._out = BytesWriter()

    def close(self) -> None:
        data = self._out.getvalue()
        self._out = self._outer.pop()
        _varint(self._out, len(data))
        self._out.write(data)

    def open_list(self, name: bytes) -> None:
        pass

    def close_list(self) -> None:
        pass

    def text(self, value: str) -> bytes:
        return value.encode()

    def written(self) -> bytes:
        return self._out.getvalue()


@final
@mypyc_attr(acyclic=True)
class JsonWriter(Writer):
    """A message that is being written as ASCII JSON, with its zeros.

    A comma follows every value, and the end of an object or a list overwrites the last.
    """

    def __init__(self) -> None:
        super().__init__()
        self._out.append(_OBJECT)

    def number(self, field: i64, name: bytes, value: i64) -> None:
        self.optional(field, name, value)

    def optional(self, field: i64, name: bytes, value: i64) -> None:
        self._name(name)
        _digits(self._out, value)
        self._out.append(_COMMA)

    def flag(self, field: i64, name: bytes, value: bool) -> None:
        self.part(field, name, b"true" if value else b"false")

    def choice(self, field: i64, name: bytes, value: i64, words: list[bytes]) -> None:
        self.part(field, name, words[value])

    def numbers(self, field: i64, name: bytes, values: vec[i64]) -> None:
        self.open_list(name)
        for value in values:
            self.optional(field, b"", value)
        self.close_list()

    def choices(self, field: i64, name: bytes, values: vec[i64], words: list[bytes]) -> None:
        self.open_list(name)
        for value in values:
            self.choice(field, b"", value, words)
        self.close_list()

    def part(self, field: i64, name: bytes, data: bytes) -> None:
        self._name(name)
        self._out.write(data)
        self._out.append(_COMMA)

    def open(self, field: i64, name: bytes) -> None:
        self._name(name)
        self._out.append(_OBJECT)

    def close(self) -> None:
        self._end(_OBJECT_END)
        self._out.append(_COMMA)

    def open_list(self, name: bytes) -> None:
        self._name(name)
        self._out.append(_LIST)

    def close_list(self) -> None:
        self._end(_LIST_END)
        self._out.append(_COMMA)

    def text(self, value: str) -> bytes:
        return json.dumps(value).encode()

    def written(self) -> bytes:
        self._end(_OBJECT_END)
        return self._out.getvalue()

    def _name(self, name: bytes) -> None:
        if len(name):
            out = self._out
            out.append(_QUOTE)
            out.write(name)
            out.append(_QUOTE)
            out.append(_COLON)

    def _end(self, bracket: u8) -> None:
        out = self._out
        if out[len(out) - 1] == _COMMA:
            out.truncate(len(out) - 1)
        out.append(bracket)


def _varint(out: BytesWriter, value: i64) -> None:
    if value < 0:  # 64 bits of two's complement
        for _ in range(9):
            out.append(u8(value & 127 | 128))
            value >>= 7
        value = 1
    while value > 127:
        out.append(u8(value & 127 | 128))
        value >>= 7
    out.append(u8(value))  # With any other type, this is a slow call through Python.


def _digits(out: BytesWriter, value: i64) -> None:
    if value < 0:
        out.append(_MINUS)
        value = -value
    if value > 9:
        _digits(out, value // 10)
    out.append(u8(_ZERO + value % 10))


@final
@mypyc_attr(acyclic=True)
class Reader:
    """A message's fields, by number. It must be as protobuf writes it, with no unknown fields."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._parts: dict[int, list[bytes]] = {}
        at: i64 = 0
        while at < len(data):
            tag, at = _varint_at(data, at)
            value, at = _varint_at(data, at)
            if tag & 7 == _VARINT:
                self._numbers[tag >> 3] = value
            else:
                self._parts.setdefault(tag >> 3, []).append(data[at : at + value])
                at += value

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def optional(self, field: int) -> int | None:
        return self._numbers.get(field)

    def numbers(self, field: int) -> list[int]:
        values: list[int] = []
        for data in self._all(field):
            at: i64 = 0
            while at < len(data):
                value, at = _varint_at(data, at)
                values.append(value)
        return values

    def texts(self, field: int) -> list[str]:
        return [data.decode() for data in self._all(field)]

    def has_part(self, field: int) -> bool:
        return field in self._parts

    def part(self, field: int) -> "Reader":
        """An empty message, if the field is not set."""
        return Reader(b"".join(self._all(field)))

    def parts(self, field: int) -> list["Reader"]:
        return [Reader(data) for data in self._all(field)]

    def _all(self, field: int) -> list[bytes]:
        return self._parts.get(field) or []


def _varint_at(data: bytes, at: i64) -> tuple[i64, i64]:
    """A signed 32-bit number, and where the next value begins."""
    value: i64 = 0
    shift: i64 = 0
    while True:
        byte: i64 = data[at]
        at += 1
        if shift < 32:
            value |= (byte & 127) << shift
        if byte < 128:
            return (value & 0x7FFF_FFFF) - (value & 0x8000_0000), at
        shift += 7
