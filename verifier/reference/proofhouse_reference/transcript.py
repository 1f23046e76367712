"""A piece's transcript, which reads what the prover sends and draws the challenges."""

from enum import IntEnum
from typing import NamedTuple

from .failure import Invalid, check
from .hash import ROOM, TRANSCRIPT, H
from .reader import Reader, elements_of, le, words_of
from .tables import Point


class Role(IntEnum):
    LONE_LEAF = 1
    LEAF = 2
    NODE = 3
    SEAL = 4


class Comparison(NamedTuple):
    """A check that passed, as a line of the vectors' `checks` gives it."""

    position: int
    name: str
    value: int


class Transcript:
    def __init__(self, piece: bytes, role: Role, chips: int = 0, trace: list[Comparison] | None = None) -> None:
        self.reader = Reader(piece, Invalid("truncated"))
        self.state = le(64, 2) + le(64, role) + le(64, chips) + le(64, 0)
        self.pending = b""
        self.trace = trace

    def squeeze(self) -> bytes:
        self.state = H(TRANSCRIPT, self.state, self.pending)
        self.pending = b""
        return self.state

    def draw(self) -> int:
        return elements_of(self.squeeze()[:24])[0]

    def draw_point(self, coordinates: int) -> Point:
        return [self.draw() for _ in range(coordinates)]

    def receive(self, words: int) -> bytes:
        """What the prover sends."""
        sent = self.reader.take(8 * words)
        for i in range(0, len(sent), 8):
            if len(self.pending) == ROOM:
                self.squeeze()
            self.pending += sent[i : i + 8]
        return sent

    def word(self) -> int:
        return words_of(self.receive(1))[0]

    def digest(self) -> bytes:
        return self.receive(4)

    def element(self) -> int:
        return self.elements(1)[0]

    def elements(self, count: int) -> list[int]:
        return elements_of(self.receive(3 * count))

    def answer(self, words: int) -> bytes:
        """Part of the answer to a query. A root binds it already, so it is not appended."""
        return self.reader.take(8 * words)

    def check_equal(self, name: str, left: int, right: int) -> None:
        check(name, left == right)
        if self.trace is not None:
            self.trace.append(Comparison(self.reader.position, name, left))
