"""Protobuf's wire format, for messages of 32-bit numbers, text and other such messages."""

from collections.abc import Iterable
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

_VARINT: Final = 0
_LENGTH_DELIMITED: Final = 2


@final
@mypyc_attr(acyclic=True)
class Writer:
    """A message that is being written. Each method takes a field's number and its value."""

    def __init__(self) -> None:
        self._out = BytesWriter()

    def number(self, field: i64, value: i64) -> None:
        """Zero is left out, as protobuf does."""
        if value:
            self.optional(field, value)

    def optional(self, field: i64, value: i64) -> None:
        self._varint(field << 3 | _VARINT)
        self._varint(value)

    def numbers(self, field: i64, values: Iterable[int]) -> None:
        packed = Writer()
        for value in values:
            packed._varint(value)
        if data := packed.written():
            self.part(field, data)

    def texts(self, field: i64, values: tuple[str, ...]) -> None:
        for value in values:
            self.part(field, value.encode())

    def part(self, field: i64, data: bytes) -> None:
        self._varint(field << 3 | _LENGTH_DELIMITED)
        self._varint(len(data))
        self._out.write(data)

    def written(self) -> bytes:
        return self._out.getvalue()

    def _varint(self, value: i64) -> None:
        if value < 0:  # 64 bits of two's complement
            for _ in range(9):
                self._out.append(value & 127 | 128)
                value >>= 7
            value = 1
        while value > 127:
            self._out.append(value & 127 | 128)
            value >>= 7
        self._out.append(value)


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
