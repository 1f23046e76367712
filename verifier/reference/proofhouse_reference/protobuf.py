"""Just enough protobuf to read a bundle.

A schema lists a message's fields in the order of their numbers, which in these messages run from 1 with no gap.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile
from typing import TypeAlias

from .failure import malformed
from .reader import Reader

_VARINT, _FIXED64, _DELIMITED, _START_GROUP, _END_GROUP, _FIXED32 = range(6)


class Scalar(Enum):
    UINT32 = auto()
    UINT64 = auto()
    BYTES = auto()
    STRING = auto()


Schema: TypeAlias = Mapping[str, "Scalar | Schema"]


@dataclass(frozen=True)
class Message:
    """Every occurrence of a known field, in order. Of a scalar the last one counts, and those of a message merge."""

    fields: list[tuple[str, "int | bytes | Message"]]

    def has(self, name: str) -> bool:
        return any(found == name for found, _ in self.fields)

    def integer(self, name: str) -> int:
        return [0, *(value for found, value in self.fields if found == name and isinstance(value, int))][-1]

    def each_data(self, name: str) -> list[bytes]:
        return [value for found, value in self.fields if found == name and isinstance(value, bytes)]

    def data(self, name: str) -> bytes:
        return [b"", *self.each_data(name)][-1]

    def each_message(self, name: str) -> list["Message"]:
        return [value for found, value in self.fields if found == name and isinstance(value, Message)]

    def message(self, name: str) -> "Message":
        if not self.has(name):
            raise malformed(f"the message `{name}` is missing")
        return Message([field for part in self.each_message(name) for field in part.fields])

    def one_of(self) -> tuple[str, "Message"]:
        """For a message that is a single `oneof`. Setting one member clears any other."""
        if not self.fields:
            raise malformed("no kind is known")
        name = self.fields[-1][0]
        since_cleared = list(takewhile(lambda field: field[0] == name, reversed(self.fields)))
        return name, Message(since_cleared[::-1]).message(name)


def _varint(reader: Reader) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = reader.le(8)
        value |= (byte & 0x7F) << shift
        if byte < 0x80 and value < 1 << 64:
            return value
    raise malformed("a varint has more than 64 bits")


def _records(data: bytes) -> Iterator[tuple[int, int | bytes | None]]:
    """Each field's number and value. No known field is a group or has a fixed width, so those have no value here."""
    reader = Reader(data, malformed("the protobuf is cut short"))
    groups: list[int] = []
    while reader.left() or groups:
        number, wire_type = divmod(_varint(reader), 8)
        if not 1 <= number < 1 << 29:
            raise malformed("a field's number is out of range")
        value: int | bytes | None = None
        if wire_type == _VARINT:
            value = _varint(reader)
        elif wire_type == _DELIMITED:
            value = reader.take(_varint(reader))
        elif wire_type in (_FIXED64, _FIXED32):
            reader.take(8 if wire_type == _FIXED64 else 4)
        elif wire_type == _START_GROUP:
            groups.append(number)
        elif wire_type == _END_GROUP and groups[-1:] == [number]:
            groups.pop()
        else:
            raise malformed("a wire type is unknown, or ends a group that is not open")
        if not groups:
            yield number, value


def _typed(name: str, kind: Scalar | Schema, value: int | bytes | None) -> int | bytes | Message:
    match kind, value:
        case Scalar.UINT32, int(number):
            return number & 0xFFFF_FFFF  # Protobuf narrows an integer as a cast would.
        case Scalar.UINT64, int(number):
            return number
        case Scalar.BYTES, bytes(data):
            return data
        case Scalar.STRING, bytes(data):
            try:
                data.decode("utf-8")
            except UnicodeDecodeError:
                raise malformed(f"`{name}` is not UTF-8") from None
            return data
        case Mapping() as schema, bytes(data):
            return decode(data, schema)
    raise malformed(f"`{name}` has the wrong wire type")


def decode(data: bytes, schema: Schema) -> Message:
    """Unknown fields are skipped. It recurses only as deep as the schema does."""
    names = dict(enumerate(schema, start=1))
    known = ((names[number], value) for number, value in _records(data) if number in names)
    return Message([(name, _typed(name, schema[name], value)) for name, value in known])
