"""The exported matrices: the chips' gates and the steps' forms.

The file's hash is checked first, so its counts are trusted. Its long lists stay as flat arrays until they are run.
"""

import hashlib
import sys
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from .reader import elements_of, le

SHA3_256 = "cc40cd2b29dfc846bd676a0f364b50645e7c416f4fa908b436165d7a56859980"
MAGIC = b"PH2 mats"


class WrongMatrices(ValueError):
    """The file is not the published one. That says nothing about any proof."""


class Output(IntEnum):
    """What is read of a permutation's output."""

    DIGEST = 0
    CAPACITY = 1
    STATE = 2

    @property
    def lanes(self) -> range:
        return (range(4), range(17, 25), range(25))[self]


@dataclass(frozen=True)
class Stage:
    """Each gate is two numbers: its left wire and its right."""

    ands: Sequence[int]
    xors: Sequence[int]


@dataclass(frozen=True)
class Interaction:
    pull: bool
    presence: int
    wires: Sequence[int]


@dataclass(frozen=True)
class Permutation:
    kind: Output
    inputs: Sequence[int]
    outputs: Sequence[int]


@dataclass(frozen=True)
class Chip:
    slots: int
    stages: list[Stage]
    zeros: Sequence[int]
    interactions: list[Interaction]
    permutations: list[Permutation]


@dataclass(frozen=True)
class Step:
    """A form is three numbers, a constraint is three forms, and a hash is 25."""

    constants: list[int]
    forms: Sequence[int]
    constraints: Sequence[int]
    hashes: Sequence[int]


def items(numbers: Sequence[int], size: int) -> Iterator[tuple[int, ...]]:
    """The items of a flat list, in which each has `size` numbers."""
    return zip(*(numbers[i::size] for i in range(size)), strict=True)


class _File:
    def __init__(self, data: bytes) -> None:
        self.numbers = array("I", data[len(MAGIC) :])
        if sys.byteorder == "big":
            self.numbers.byteswap()
        self.position = 0

    def number(self) -> int:
        self.position += 1
        return self.numbers[self.position - 1]

    def flat(self, size: int = 1) -> Sequence[int]:
        length = size * self.number()
        self.position += length
        return self.numbers[self.position - length : self.position]

    def chip(self) -> Chip:
        return Chip(
            slots=self.number(),
            stages=[Stage(self.flat(2), self.flat(2)) for _ in range(self.number())],
            zeros=self.flat(),
            interactions=[Interaction(self.number() == 1, self.number(), self.flat()) for _ in range(self.number())],
            permutations=[Permutation(Output(self.number()), self.flat(), self.flat()) for _ in range(self.number())],
        )

    def step(self) -> Step:
        constants = elements_of(b"".join(le(32, number) for number in self.flat(6)))
        return Step(constants, forms=self.flat(3), constraints=self.flat(3), hashes=self.flat(25))


class Matrices:
    def __init__(self, data: bytes) -> None:
        found = hashlib.sha3_256(data).hexdigest()
        if found != SHA3_256:
            raise WrongMatrices(f"the file's SHA3-256 is {found}, and the published one is {SHA3_256}")
        file = _File(data)
        self.chips = [file.chip() for _ in range(file.number())]
        # Indexed by a node's kind: the step for leaves, and then that for nodes.
        self.steps = [file.step(), file.step()]
