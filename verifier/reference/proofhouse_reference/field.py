"""F = GF(2⁶⁴)[y] / (y³ + y + 1), where GF(2⁶⁴) = GF(2)[x] / (x⁶⁴ + x⁴ + x³ + x + 1).

An element is the integer whose 24 little-endian bytes are sent. So a word is an element as it is, and addition is `^`.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import getitem, xor

WORD = (1 << 64) - 1
_ELEMENT = (1 << 192) - 1
_TOP_BITS = 1 << 63 | 1 << 127 | 1 << 191
# A product in progress gives each coefficient 128 bits. These are the low halves of the first three.
_LOW_HALVES = WORD | WORD << 128 | WORD << 256
_THREE_COEFFICIENTS = (1 << 384) - 1
# Byte tables cost about as much to build as this many products.
_WORTH_TABLES = 64


def times_x(a: int) -> int:
    tops = a & _TOP_BITS
    return (a ^ tops) << 1 ^ (tops >> 63) * 0b11011


def times_y(a: int) -> int:
    top = a >> 128
    return (a << 64 & _ELEMENT) ^ top << 64 ^ top


def _span(basis: Iterable[int]) -> list[int]:
    """Entry `i` is the sum of the members that the bits of `i` pick."""
    sums = [0]
    for member in basis:
        sums += [earlier ^ member for earlier in sums]
    return sums


def mul(a: int, b: int) -> int:
    """Schoolbook multiplication of polynomials in x and y, four bits of `b` at a time, and then the two reductions."""
    a = (a & WORD) | (a >> 64 & WORD) << 128 | (a >> 128) << 256
    multiples = _span((a, a << 1, a << 2, a << 3))
    wide = 0
    for word in (b >> 128, b >> 64 & WORD, b & WORD):
        wide <<= 64
        for byte in word.to_bytes(8, "big"):
            wide = wide << 8 ^ multiples[byte >> 4] << 4 ^ multiples[byte & 15]
    high = wide >> 384
    wide = (wide & _THREE_COEFFICIENTS) ^ high << 128 ^ high  # y³ = y + 1
    while high := wide >> 64 & _LOW_HALVES:
        wide = (wide & _LOW_HALVES) ^ high << 4 ^ high << 3 ^ high << 1 ^ high  # x⁶⁴ = x⁴ + x³ + x + 1
    return (wide & WORD) | (wide >> 128 & WORD) << 64 | (wide >> 256) << 128


def scale(constant: int, values: Sequence[int]) -> list[int]:
    """Each value times the constant. That is linear over GF(2), so each byte's share of it can be looked up."""
    if len(values) < _WORTH_TABLES:
        return [mul(constant, value) if value else 0 for value in values]
    images = []
    for image in (constant, times_y(constant), times_y(times_y(constant))):
        for _ in range(64):
            images.append(image)
            image = times_x(image)
    tables = [_span(images[i : i + 8]) for i in range(0, 192, 8)]
    return [reduce(xor, map(getitem, tables, value.to_bytes(24, "little"))) if value else 0 for value in values]


def add(left: Iterable[int], right: Iterable[int]) -> list[int]:
    return [a ^ b for a, b in zip(left, right, strict=True)]


def total(values: Iterable[int]) -> int:
    return reduce(xor, values, 0)


def product(*factors: int) -> int:
    return reduce(mul, factors, 1)


def dot(left: Iterable[int], right: Iterable[int]) -> int:
    return total(mul(a, b) for a, b in zip(left, right, strict=True))


def horner(values: Iterable[int], lam: int) -> int:
    """The first value has the highest power."""
    result = 0
    for value in values:
        result = mul(result, lam) ^ value
    return result


def powers(a: int, count: int) -> list[int]:
    """1, a, a², a³, …"""
    result = [1]
    while len(result) < count:
        result.append(mul(result[-1], a))
    return result[:count]


def squares(a: int, count: int) -> list[int]:
    """a, a², a⁴, a⁸, …"""
    result = [a]
    while len(result) < count:
        result.append(mul(result[-1], result[-1]))
    return result[:count]


def pack(bits: Sequence[int]) -> int:
    """Σ xⁱ·bits[i]: what a word comes to when each of its bits is replaced by an element."""
    result = 0
    for bit in reversed(bits):
        result = times_x(result) ^ bit
    return result
