"""The proof's hash `H`, and the Merkle trees over a codeword's rows."""

import struct

from . import keccak

TRANSCRIPT = b"PH2 tran"
ROW = b"PH2 row "
NODE = b"PH2 node"
# What one call takes after its tag and its hash: 15 words.
ROOM = 120


def H(tag: bytes, h: bytes, words: bytes) -> bytes:
    """TurboSHAKE128 of 160 bytes. With the domain byte and the padding's last bit, they fill its rate once."""
    block = tag + h + words.ljust(ROOM, b"\0") + b"\x1f" + bytes(6) + b"\x80"
    state = keccak.permute([*struct.unpack("<21Q", block), 0, 0, 0, 0], keccak.LAST_12_ROUNDS)
    return struct.pack("<4Q", *state[:4])


def hash_row(row: bytes) -> bytes:
    h = row[:32]
    for i in range(32, len(row), ROOM):
        h = H(ROW, h, row[i : i + ROOM])
    return h


def hash_node(left: bytes, right: bytes) -> bytes:
    return H(NODE, left, right)


def root_over(level: list[bytes]) -> bytes:
    """The level's length is a power of two."""
    while len(level) > 1:
        level = [hash_node(left, right) for left, right in zip(level[0::2], level[1::2], strict=True)]
    return level[0]
