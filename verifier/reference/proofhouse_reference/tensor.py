"""The vectors `u` and `v` of a claim `uᵀMv = value`, each kept as a short sum of tensor products."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from .field import add, mul, scale, total
from .tables import Point, eq_index, evaluate, variables

Factor = list[int]


def eq_factors(r: Point) -> list[Factor]:
    """`eq(r, ·)`, as a factor for each variable."""
    return [[1 ^ coordinate, coordinate] for coordinate in r]


@dataclass(frozen=True)
class Tensor:
    """A vector that is `coefficient` times a tensor product from `offset` on, and zero elsewhere.

    The first factor is for an index's lowest bits, and each one's length is a power of two. Sections and regions lie
    longest first, so the offset is always a multiple of the product's length.
    """

    offset: int
    coefficient: int
    factors: list[Factor]

    def __len__(self) -> int:
        return prod(len(factor) for factor in self.factors)

    def at(self, point: Point) -> int:
        """Its value as a table. That needs none of its entries, which is why a merge is cheap."""
        value, used = self.coefficient, 0
        for factor in self.factors:
            count = variables(len(factor))
            value = mul(value, evaluate(factor, point[used : used + count]))
            used += count
        return mul(value, eq_index(point[used:], self.offset >> used))

    def entries(self) -> list[int]:
        """Those from the offset on."""
        entries = [self.coefficient]
        for factor in self.factors:
            entries = [entry for weight in factor for entry in scale(weight, entries)]
        return entries

    def weigh(self, values: Sequence[int]) -> int:
        """Its inner product with `values`, taken a factor at a time."""
        rest = values[self.offset : self.offset + len(self)]
        for factor in self.factors:
            folded = [0] * (len(rest) // len(factor))
            for i, weight in enumerate(factor):
                folded = add(folded, scale(weight, rest[i :: len(factor)]))
            rest = folded
        return mul(self.coefficient, rest[0])


@dataclass(frozen=True)
class MatrixClaim:
    u: list[Tensor]
    v: list[Tensor]
    value: int

    @staticmethod
    def evaluation(row: Point, column: Point, value: int, live: int = 1) -> "MatrixClaim":
        """`M(row, column) = value`. If `live` is 0 then so are both sides."""
        return MatrixClaim([Tensor(0, 1, eq_factors(row))], [Tensor(0, live, eq_factors(column))], mul(live, value))

    def weight(self, row: Point, column: Point) -> int:
        """`u(row)·v(column)`."""
        return mul(total(term.at(row) for term in self.u), total(term.at(column) for term in self.v))

    def columns(self, count: int) -> list[int]:
        """Every entry of `v`."""
        entries = [0] * count
        for term in self.v:
            place = slice(term.offset, term.offset + len(term))
            entries[place] = add(entries[place], term.entries())
        return entries

    def holds(self, rows: Sequence[int]) -> bool:
        """`rows` is the matrix times `v`."""
        return total(term.weigh(rows) for term in self.u) == self.value
