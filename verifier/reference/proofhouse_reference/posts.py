"""Posts, which are goals as messages on the bus, and the lists that they are hashed into."""

import hashlib
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from . import rules
from .claims import Cohort, Key, Scheme, Share, State
from .reader import be, le
from .rules import sha3
from .tables import variables

LENGTH = 102
LATTICE, HASH = 1, 2


class Span(NamedTuple):
    """The chips balance the bus if the posts of the list `start` are pushed, and those of `end` are pulled."""

    start: bytes
    end: bytes


class End(IntEnum):
    NODE = 0
    OLD_ROOT = 1
    CHECKPOINT = 2
    HIDDEN_DATA = 3


def _post(channel: int, *fields: bytes) -> bytes:
    return (le(8, channel) + b"".join(fields)).ljust(LENGTH, b"\0")


def list_digest(posts: list[bytes], rest: bytes | None = None) -> bytes:
    """The list of these posts, in front of `rest` if there is one. No list is empty."""
    for post in reversed(posts):
        rest = sha3(b"\xf0" + bytes(32) + post if rest is None else b"\xf1" + rest + post)
    assert rest is not None
    return rest


def turns(index: int, size: int) -> int:
    """From the root down to that leaf, lowest bit first, with a one after them."""
    bits, level = 0, 0
    while size > 1:
        left = rules.split(size)
        if index < left:
            size = left
        else:
            bits, index, size = bits | 1 << level, index - left, size - left
        level += 1
    return bits | 1 << level


def whole_list(digest: bytes) -> bytes:
    return _post(1, bytes(7), digest)


def walk(value: bytes, head: bytes, steps: int) -> bytes:
    return _post(2, value, head, le(64, steps))


def path(root: bytes, index: int, size: int, end: End, payload: bytes = b"") -> bytes:
    return _post(3, root, le(72, turns(index, size)), le(8, end), payload)


def path_of_no_turns(root: bytes, node: bytes) -> bytes:
    return path(root, 0, 1, End.NODE, node)


def state_path(claim: State) -> bytes:
    return _post(5, claim.root, claim.key, claim.value or bytes(32), le(8, claim.value is not None))


def cohort_path(claim: Cohort) -> bytes:
    member = sha3(b"\xf2" + rules.cohort_leaf_hash(claim) + claim.sums.encode())
    return _post(
        6, claim.root, claim.root_sums.encode(), member, le(24, turns(claim.index, 1 << variables(claim.count)))
    )


def share(claim: Share) -> bytes:
    numbers = claim.k, claim.row, turns(claim.column, 2 * claim.k), turns(claim.row, 4 * claim.k)
    return _post(23, claim.data_root, rules.share_leaf_hash(claim.symbol), *(le(16, number) for number in numbers))


def subtree(root: bytes, first: int, count: int) -> bytes:
    return _post(25, root, le(32, first), le(32, count))


@dataclass(frozen=True)
class SignatureGoal:
    """Two are equal if one would repeat the other, so the number is not compared."""

    key: Key
    context: bytes
    message: bytes
    number: int = field(compare=False)

    def posts(self) -> list[bytes]:
        """Each `fails` is zero, like the rest of its post."""
        framed = b"\0" + le(8, len(self.context)) + self.context + self.message
        number = le(32, self.number)
        if self.key.scheme == Scheme.ML_DSA_44:
            tr = hashlib.shake_256(self.key.data).digest(64)
            return [_post(14, number, tr[:32], hashlib.shake_256(tr + framed).digest(64))]

        layers = 7 if self.key.scheme == Scheme.SLH_DSA_128S else 22
        absorbed = 16 + len(self.key.data) + len(framed)  # The hidden randomizer comes first.
        T = self.key.data + framed + b"\x80" + bytes(-(absorbed + 9) % 64) + be(64, 8 * absorbed)
        later = [T[i : i + 64] for i in range(48, len(T), 64)]
        blocks = [_post(9, number, le(8, after + 1), le(8, after), block) for after, block in enumerate(later[::-1])]
        return [_post(8, le(8, layers), number, T[:48], le(8, len(later))), *blocks]


@dataclass(frozen=True)
class Seat:
    signatures: tuple[SignatureGoal, ...]
    weight: int
    families: int


@dataclass(frozen=True)
class ThresholdGoal:
    """Two are equal if one would repeat the other. The context and the message are in the seats' signatures."""

    seats: tuple[Seat, ...]
    weight: int
    families: int

    def posts(self) -> list[bytes]:
        digest = bytes(32)
        for seat in reversed(self.seats):
            ballot = list_digest([post for signature in seat.signatures for post in signature.posts()])
            digest = sha3(b"\xf3" + digest + ballot + le(64, seat.weight) + le(8, seat.families))
        return [_post(24, digest, le(96, self.weight), le(8, self.families))]


# Any other goal is just its one post, and is never left out as a repeat.
Goal = bytes | SignatureGoal | ThresholdGoal


def posts_of(goals: list[Goal]) -> list[bytes]:
    return [post for goal in goals for post in ([goal] if isinstance(goal, bytes) else goal.posts())]
