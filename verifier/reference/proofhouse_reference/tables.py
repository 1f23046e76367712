"""Points, `eq`, and a table's value at a point. A point's first coordinate is for an index's lowest bit."""

from collections.abc import Sequence

from .field import add, mul, product, scale, total

Point = list[int]


def variables(count: int) -> int:
    """Those of an index below `count`. So the count is rounded up to a power of two, and zero to one."""
    return max(count - 1, 0).bit_length()


def bits_of(value: int, count: int) -> list[int]:
    return [value >> i & 1 for i in range(count)]


def eq(r: Point, s: Point) -> int:
    return product(*(1 ^ a ^ b for a, b in zip(r, s, strict=True)))


def eq_index(r: Point, index: int) -> int:
    return 0 if index >> len(r) else eq(r, bits_of(index, len(r)))


def eq_table(r: Point) -> list[int]:
    """`eq(r, i)` for every `i`."""
    table = [1]
    for coordinate in r:
        ones = scale(coordinate, table)
        table = add(table, ones) + ones
    return table


def evaluate(table: Sequence[int], r: Point) -> int:
    """Binds one variable at a time. The table is zero past its end."""
    rest = list(table[: 1 << len(r)]) or [0]
    for coordinate in r:
        rest += [0] * (len(rest) % 2)
        even, odd = rest[0::2], rest[1::2]
        rest = add(even, scale(coordinate, add(even, odd)))
    return rest[0]


def evaluate_word(word: int, z: Point) -> int:
    return total(weight for i, weight in enumerate(eq_table(z)) if word >> i & 1)


def shifted(first: Sequence[int], second: Sequence[int], shift: int, count: int) -> int:
    """Σ first[i]·second[shift + i], for `i` below `count`."""
    return total(mul(first[i], second[shift + i]) for i in range(count))
