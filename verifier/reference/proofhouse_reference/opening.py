"""The opening of a commitment: a ring switch from bits to words, and then WHIR."""

from dataclasses import dataclass
from functools import cache

from .failure import check
from .field import dot, horner, mul, pack, powers, squares, total
from .hash import hash_node, hash_row, root_over
from .reader import elements_of, words_of
from .sumcheck import plain_sumcheck
from .tables import Point, eq, evaluate
from .transcript import Transcript

FIRST_COLUMN_VARIABLES = 5
LATER_COLUMN_VARIABLES = 4
MOST_VARIABLES_SENT = 9


@cache
def cantor_basis() -> list[int]:
    """X² + X is linear over GF(2), so elimination finds its roots. Leaving out x⁰ gives the even one."""
    pivots: dict[int, tuple[int, int]] = {}

    def eliminate(image: int, root: int) -> tuple[int, int]:
        while image.bit_length() in pivots:
            other_image, other_root = pivots[image.bit_length()]
            image, root = image ^ other_image, root ^ other_root
        return image, root

    for i in range(1, 64):
        image, root = eliminate(mul(1 << i, 1 << i) ^ 1 << i, 1 << i)
        pivots[image.bit_length()] = image, root
    basis = [1]
    while len(basis) < 32:
        basis.append(eliminate(basis[-1], 0)[1])
    return basis


@dataclass(frozen=True)
class Codeword:
    """It leaves `n` variables, and its rate is 2⁻ᵏ."""

    root: bytes
    n: int
    k: int
    first: bool

    def batches(self) -> list[int]:
        """The `b` of each batch of 2ᵇ queries, the largest first."""
        count = -(-131_000 // (500 * self.k - 45))
        return [b for b in reversed(range(count.bit_length())) if count >> b & 1]

    def point(self, row: int) -> Point:
        beta = cantor_basis()
        return [total(beta[i - k] for i in range(k, self.n + self.k) if row >> i & 1) for k in range(self.n)]

    def further(self, root: bytes) -> "Codeword":
        return Codeword(root, self.n - LATER_COLUMN_VARIABLES, self.k + (2 if self.first else 3), first=False)


def queries(transcript: Transcript, codeword: Codeword, columns: Point) -> tuple[list[Point], list[int]]:
    """Each query's point, and the folded table's value there. `columns` is where the columns' variables are bound."""
    depth = codeword.n + codeword.k
    needed = sum((depth - b) << b for b in codeword.batches())
    drawn = int.from_bytes(b"".join(transcript.squeeze() for _ in range(-(-needed // 256))), "little")
    points, values = [], []
    for b in codeword.batches():
        low_bits = depth - b
        tops = []
        for stratum in range(1 << b):
            drawn, low = divmod(drawn, 1 << low_bits)
            row = transcript.answer(32 if codeword.first else 16 * 3)
            top = hash_row(row)
            for level in range(low_bits):
                sibling = transcript.answer(4)
                top = hash_node(sibling, top) if low >> level & 1 else hash_node(top, sibling)
            tops.append(top)
            points.append(codeword.point(stratum << low_bits | low))
            values.append(evaluate(words_of(row) if codeword.first else elements_of(row), columns))
        check("path", root_over(tops) == codeword.root)
    return points, values


def verify_opening(transcript: Transcript, root: bytes, log_inv_rate: int, z: Point, r: Point, value: int) -> None:
    """The bits under `root` have `value` at `z` within a word and `r` across the words."""
    s = transcript.elements(64)
    transcript.check_equal("ring", evaluate(s, z), value)
    rho_powers = powers(transcript.draw(), 64)
    v = pack([dot(rho_powers, squares(s_i, 64)) for s_i in s])
    c, v = plain_sumcheck(transcript, v, FIRST_COLUMN_VARIABLES)

    codeword = Codeword(root, len(r) - FIRST_COLUMN_VARIABLES, log_inv_rate, first=True)
    rounds: list[tuple[list[Point], int]] = []
    d: Point = []
    last_point = c
    while codeword.n > MOST_VARIABLES_SENT:
        further = codeword.further(transcript.digest())
        sample = squares(transcript.draw(), codeword.n)
        sample_value = transcript.element()
        points, values = queries(transcript, codeword, last_point)
        lam = transcript.draw()
        rounds.append(([sample, *points], lam))
        last_point, v = plain_sumcheck(transcript, horner([v, sample_value, *values], lam), LATER_COLUMN_VARIABLES)
        d += last_point
        codeword = further

    table = transcript.elements(1 << codeword.n)
    points, values = queries(transcript, codeword, last_point)
    lam = transcript.draw()
    rounds.append((points, lam))
    last_point, v = plain_sumcheck(transcript, horner([v, *values], lam), codeword.n)
    d += last_point

    conjugates = zip(*(squares(coordinate, 64) for coordinate in r), strict=True)
    weight = dot(rho_powers, (eq(list(conjugate), d + c) for conjugate in conjugates))
    for points, lam in rounds:
        weight = horner([weight, *(eq(p, d[-len(p) :]) for p in points)], lam)
    transcript.check_equal("opening", v, mul(weight, evaluate(table, last_point)))
