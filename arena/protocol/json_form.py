"""Requests in protobuf's JSON form, as `stdio` bots read them.

Fields keep their own names, zero values are written, and each legal move gains `text`, its
notation. Protobuf's own writer takes milliseconds for a decision. Little changes from one decision
to the next, so this one keeps the text of each part of a message, by the part's bytes.
"""

import json
import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from arena.protocol.moves import move_from
from arena.v1.bot_pb2 import Clock, Decision, GameOver, LegalMove, PlayRequest, Start
from arena.v1.game_pb2 import View

Writer = Callable[[Any], str]

_NEVER_REPEATED = (Start, Decision, GameOver, View, Clock)
_CACHED_PARTS = 2048  # of each type


def json_line(request: PlayRequest) -> bytes:
    """One line of ASCII, with its line end."""
    return f"{_message_writer(PlayRequest)(request)}\n".encode()


@cache
def _message_writer(kind: Any) -> Writer:
    fields = [
        (field.name, f'"{field.name}":', field.has_presence, _field_writer(field))
        for field in kind.DESCRIPTOR.fields
    ]

    def write(message: Any) -> str:
        members = [
            key + written(getattr(message, name))
            for name, key, optional, written in fields
            if not optional or message.HasField(name)
        ]
        if kind is LegalMove:
            members.append(f'"text":{json.dumps(str(move_from(message.move)))}')
        return f"{{{','.join(members)}}}"

    return write


@cache
def _part_writer(kind: Any) -> Callable[[bytes], str]:
    write = _message_writer(kind)
    return lru_cache(_CACHED_PARTS)(lambda data: write(kind.FromString(data)))


def _field_writer(field: Any) -> Writer:
    if field.message_type is None:
        write = _value_writer(field)
        return (lambda values: f"[{','.join(map(write, values))}]") if field.is_repeated else write
    kind: Any = GetMessageClass(field.message_type)
    if kind in _NEVER_REPEATED:
        return _message_writer(kind)
    part = _part_writer(kind)
    if field.is_repeated:
        return lambda parts: f"[{','.join([part(each.SerializeToString()) for each in parts])}]"
    return lambda message: part(message.SerializeToString())


def _value_writer(field: Any) -> Writer:
    if field.enum_type:
        names = {value.number: f'"{value.name}"' for value in field.enum_type.values}
        return lambda number: names.get(number) or str(number)
    writers: dict[int, Writer] = {
        FieldDescriptor.TYPE_BOOL: ("false", "true").__getitem__,
        FieldDescriptor.TYPE_INT32: str,
        FieldDescriptor.TYPE_UINT64: '"{}"'.format,
        FieldDescriptor.TYPE_DOUBLE: _double,
        FieldDescriptor.TYPE_STRING: json.encoder.encode_basestring_ascii,
    }
    return writers[field.type]


def _double(number: float) -> str:
    return repr(number) if math.isfinite(number) else f'"{json.dumps(number)}"'
