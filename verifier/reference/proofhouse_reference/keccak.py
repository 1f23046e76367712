"""Keccak-f of FIPS 202. `hashlib` has no way to run fewer rounds, and the layers need the constants too."""

from .field import WORD

ROUNDS = 24
LANES = 25


def lane(x: int, y: int) -> int:
    return x % 5 + 5 * (y % 5)


def _round_constants() -> list[int]:
    constants, register = [], 1
    for _ in range(ROUNDS):
        constant = 0
        for j in range(7):
            constant |= (register & 1) << (2**j - 1)
            register = register << 1 ^ (register >> 7) * 0x171
        constants.append(constant)
    return constants


def _offsets() -> list[int]:
    offsets, x, y = [0] * LANES, 1, 0
    for t in range(24):
        offsets[lane(x, y)] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


RC = _round_constants()
# ρ rotates lane `l` by OFFSETS[l], and π moves it to PI[l].
OFFSETS = _offsets()
PI = [lane(y, 2 * x + 3 * y) for y in range(5) for x in range(5)]
# The lanes that χ reads for each lane: itself, and those at x + 1 and x + 2.
CHI = [(lane(x, y), lane(x + 1, y), lane(x + 2, y)) for y in range(5) for x in range(5)]


def permute(a: list[int], rounds: range) -> list[int]:
    b = [0] * LANES
    for i in rounds:
        c = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        d = [c[x - 1] ^ (c[x - 4] << 1 & WORD) ^ c[x - 4] >> 63 for x in range(5)]
        for before, theta, offset, target in zip(a, d * 5, OFFSETS, PI, strict=True):
            moved = (before ^ theta) << offset
            b[target] = (moved & WORD) | moved >> 64
        a = [b[own] ^ (~b[second] & b[third]) for own, second, third in CHI]
        a[0] ^= RC[i]
    return a


ALL_ROUNDS = range(ROUNDS)
LAST_12_ROUNDS = range(12, ROUNDS)
OF_ZERO = permute([0] * LANES, ALL_ROUNDS)
