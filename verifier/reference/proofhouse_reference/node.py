"""A node's messages, up to its merge: four instances of one step, each of which verifies a child."""

from dataclasses import dataclass

from . import keccak
from .failure import check
from .field import dot, mul, pack, product, times_x
from .fixed import CONSTRAINT_ROWS, CONSTRAINT_VARIABLES, HASH_VARIABLES, INPUT_ROWS, OUTPUT_ROWS, STEP_ROWS
from .layers import LayerClaim, verify_layers
from .merge import COLUMN_VARIABLES, ROW_VARIABLES
from .opening import verify_opening
from .posts import Span
from .reader import words_of
from .sumcheck import eq_sumcheck, plain_sumcheck
from .tables import Point, bits_of, eq, eq_table, evaluate
from .tensor import MatrixClaim, Tensor, eq_factors
from .transcript import Transcript

STEPS = 4
STEP_VARIABLES = 2
WORD_VARIABLES = 18
NODE_LOG_INV_RATE = 2
SEAL_LOG_INV_RATE = 5


@dataclass(frozen=True)
class Child:
    live: int
    height: int
    span: Span
    row: Point
    column: Point
    value: int

    def public_values(self) -> list[int]:
        """What its step's first constraints come to. A step that is not live is all zeros."""
        digests = words_of(self.span.start + self.span.end)
        return [1, self.height, self.value, *digests, *self.row, *self.column] if self.live else []

    def claim(self) -> MatrixClaim:
        return MatrixClaim.evaluation(self.row, self.column, self.value, self.live)


@dataclass(frozen=True)
class Node:
    """Its span holds if its five claims on `M` do."""

    span: Span
    height: int
    claims: list[MatrixClaim]


def _ranged(transcript: Transcript, bits: int) -> int:
    word = transcript.word()
    check("range", word.bit_length() <= bits)
    return word


def statement(transcript: Transcript) -> tuple[int, list[Child]]:
    """The node's kind, and its children."""
    kind, live, height = _ranged(transcript, 1), _ranged(transcript, STEPS), _ranged(transcript, 16)
    start = transcript.digest()
    children = []
    for is_live in bits_of(live, STEPS):
        end = transcript.digest()
        check("carry", is_live == 1 or end == start)
        row, column = transcript.elements(ROW_VARIABLES), transcript.elements(COLUMN_VARIABLES)
        children.append(Child(is_live, height, Span(start, end), row, column, transcript.element()))
        start = end
    return kind, children


def constraints(transcript: Transcript, children: list[Child]) -> tuple[Point, list[int], int]:
    """The point `c′`, the sides' weights `μ`, and the weighted sum of the sides there."""
    point = transcript.draw_point(CONSTRAINT_VARIABLES + STEP_VARIABLES)
    public = [evaluate(child.public_values(), point[:CONSTRAINT_VARIABLES]) for child in children]
    point, v = eq_sumcheck(transcript, evaluate(public, point[CONSTRAINT_VARIABLES:]), point)
    a, b, c = transcript.elements(3)
    transcript.check_equal("constraints", mul(a, b) ^ c, v)
    mu = transcript.draw_point(3)
    return point, mu, dot(mu, [a, b, c])


def hashes(transcript: Transcript, children: list[Child]) -> tuple[LayerClaim, LayerClaim]:
    """The claims on the hashes' outputs and on their inputs."""
    z, ell = transcript.draw_point(6), transcript.draw_point(2)
    y = transcript.draw_point(HASH_VARIABLES + STEP_VARIABLES)
    outputs = LayerClaim(eq_table(ell) + [0] * (keccak.LANES - 4), z, y, transcript.element())
    live = [child.live for child in children]
    inputs = verify_layers(transcript, outputs, keccak.LAST_12_ROUNDS, lambda y: evaluate(live, y[HASH_VARIABLES:]))
    return outputs, inputs


def verify_node(transcript: Transcript, log_inv_rate: int) -> Node:
    kind, children = statement(transcript)
    root = transcript.digest()
    c, mu, sides = constraints(transcript, children)
    outputs, inputs = hashes(transcript, children)

    f = transcript.draw_point(3)
    b, v = plain_sumcheck(transcript, dot(f, [sides, outputs.v, inputs.v]), 6 + STEP_VARIABLES)
    q, v = plain_sumcheck(transcript, v, WORD_VARIABLES)
    weight, committed = transcript.elements(2)
    transcript.check_equal("words", mul(weight, committed), v)
    bit, step = b[:6], b[6:]
    verify_opening(transcript, root, log_inv_rate, bit, q + step, committed)

    def on_hashes(rows: int, f_i: int, claim: LayerClaim, lanes: list[int]) -> Tensor:
        W = eq(claim.z + claim.y[HASH_VARIABLES:], b)
        return Tensor(STEP_ROWS[kind] + rows, mul(f_i, W), [*eq_factors(claim.y[:HASH_VARIABLES]), lanes])

    u = [
        Tensor(
            STEP_ROWS[kind] + CONSTRAINT_ROWS,
            product(f[0], pack(eq_table(bit)), eq(c[CONSTRAINT_VARIABLES:], step)),
            [*eq_factors(c[:CONSTRAINT_VARIABLES]), [*mu, 0]],
        ),
        on_hashes(OUTPUT_ROWS, f[1], outputs, outputs.w[:4]),
        on_hashes(INPUT_ROWS, f[2], inputs, inputs.lane_factor()),
    ]
    own = MatrixClaim(u, [Tensor(0, 1, eq_factors(q))], weight)
    span = Span(children[0].span.start, children[-1].span.end)
    return Node(span, times_x(children[0].height), [*(child.claim() for child in children), own])
