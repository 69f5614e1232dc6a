"""Protobuf's wire format and its JSON form, for messages of 32-bit numbers, text and messages."""

import json
from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8

from powergrid.core import bits

_VARINT: Final = 0
_LENGTH_DELIMITED: Final = 2
_FIELDS: Final = 24  # more than any field's number in a view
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
        _frame(self._out, field, data)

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


def framed(field: i64, data: bytes) -> bytes:
    """A serialised message as a field of another. Joined fields make a message."""
    out = BytesWriter()
    _frame(out, field, data)
    return out.getvalue()


def _frame(out: BytesWriter, field: i64, data: bytes) -> None:
    _varint(out, field << 3 | _LENGTH_DELIMITED)
    _varint(out, len(data))
    out.write(data)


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
    """The fields of the message in `data[start:end]`, by their numbers.

    It must be as protobuf writes it: fields in order, a list's entries in a row, unknown ones last.
    """

    def __init__(self, data: bytes, start: i64, end: i64) -> None:
        self._data, self._end = data, end
        self._firsts = firsts = vec[i64]([end] * _FIELDS)  # where each field's first entry begins
        at = start
        while at < end:
            tag, after = _varint_at(data, at)
            if not 0 < tag >> 3 < _FIELDS or tag & 7 & ~_LENGTH_DELIMITED:
                break  # No known field has such a number or wire type.
            if firsts[tag >> 3] == end:
                firsts[tag >> 3] = at
            value, at = _varint_at(data, after)
            if tag & 7 != _VARINT:
                at += value

    def has(self, field: i64) -> bool:
        return self._firsts[field] < self._end

    def number(self, field: i64) -> i64:
        return self._number_at(field, self._firsts[field], self._end)

    def first_numbers(self, field: i64) -> list[int]:
        """Field 1 of each message in a list, which is quicker than to read them whole."""
        values: list[int] = []
        start, end = self._span(field, self._firsts[field])
        while end:
            values.append(self._number_at(1, start, end))
            start, end = self._span(field, end)
        return values

    def numbers(self, field: i64) -> list[int]:
        values: list[int] = []
        at, end = self._span(field, self._firsts[field])
        while at < end:
            value, at = _varint_at(self._data, at)
            values.append(value)
        return values

    def texts(self, field: i64) -> list[str]:
        texts: list[str] = []
        start, end = self._span(field, self._firsts[field])
        while end:
            texts.append(self._data[start:end].decode())
            start, end = self._span(field, end)
        return texts

    def part(self, field: i64) -> "Reader":
        """An empty message, if the field is not set."""
        start, end = self._span(field, self._firsts[field])
        return Reader(self._data, start, end)

    def parts(self, field: i64) -> list["Reader"]:
        parts: list[Reader] = []
        start, end = self._span(field, self._firsts[field])
        while end:
            parts.append(Reader(self._data, start, end))
            start, end = self._span(field, end)
        return parts

    def _number_at(self, field: i64, at: i64, end: i64) -> i64:
        if at < end:
            tag, at = _varint_at(self._data, at)
            if tag == field << 3 | _VARINT:
                return _varint_at(self._data, at)[0]
        return 0

    def _span(self, field: i64, at: i64) -> tuple[i64, i64]:
        """Where the contents of the entry at `at` begin and end, or zeros for another field."""
        if at < self._end:
            tag, at = _varint_at(self._data, at)
            if tag == field << 3 | _LENGTH_DELIMITED:
                length, at = _varint_at(self._data, at)
                return at, at + length
        return 0, 0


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
