"""A leaf's messages, up to its merge. Each function is one paragraph of the specification."""

from dataclasses import dataclass
from functools import partial

from . import keccak
from .failure import check
from .field import dot, mul, powers, product, total
from .layers import LayerClaim, verify_layers
from .layout import SLOT, Layout, Shape
from .opening import verify_opening
from .posts import Span
from .reader import words_of
from .sumcheck import eq_sumcheck, plain_sumcheck
from .tables import Point, eq, eq_table, evaluate_word, shifted
from .tensor import MatrixClaim, Tensor, eq_factors
from .transcript import Transcript


@dataclass(frozen=True)
class BusClaim:
    """The messages' values come to `V` at `r ‖ t`. `weights` are those of a message's 32 words."""

    weights: list[int]
    r: Point
    t: Point
    V: int


@dataclass(frozen=True)
class WireClaim:
    """uᵀN·columns(r) = v."""

    u: list[Tensor]
    r: Point
    v: int


@dataclass(frozen=True)
class StageWeight:
    """The prover's word that `uᵀN`, on the section of ANDs at `offset`, is `w` at `g`."""

    offset: int
    g: Point
    w: int


def parent(left: int, right: int) -> int:
    """A node `a` stands for the factor 1 + a."""
    return left ^ right ^ mul(left, right)


def read_counts(transcript: Transcript, layout: Layout, shape: Shape) -> list[int]:
    counts = []
    for chip in layout.chips:
        counts.append(transcript.word())
        check("range", counts[-1].bit_length() <= shape.count_bits(chip))
    check("capacity", layout.words(counts) < 1 << shape.m and layout.rows(counts) < 1 << shape.n)
    return counts


def bus(transcript: Transcript, layout: Layout, shape: Shape, span: Span) -> BusClaim:
    s = transcript.draw_point(5)
    gamma = transcript.draw()
    weights = [*eq_table(s)[:31], gamma]
    start, end = (gamma ^ dot(weights[:5], [1, *words_of(digest)]) for digest in span)
    pushes, pulls = transcript.elements(2)
    transcript.check_equal("balance", parent(pushes, start), parent(pulls, end))

    sigma = transcript.draw()
    point, v = [sigma], pushes ^ mul(sigma, pushes ^ pulls)
    while len(point) < shape.h + layout.interaction_variables + 1:
        point, v = eq_sumcheck(transcript, v, point)
        left, right = transcript.elements(2)
        transcript.check_equal("bus", parent(left, right), v)
        sigma = transcript.draw()
        point, v = [sigma, *point], left ^ mul(sigma, left ^ right)
    return BusClaim(weights, point[: shape.h], point[shape.h :], v)


def outputs(
    transcript: Transcript, layout: Layout, shape: Shape, counts: list[int], r: Point
) -> tuple[Point, int, LayerClaim]:
    """The point `z ‖ ℓ ‖ p`, the outputs' value `T` there, and the claim on the last layer that it comes to."""
    z, ell = transcript.draw_point(6), transcript.draw_point(5)
    p = transcript.draw_point(layout.permutation_variables)
    T = transcript.element()
    y, v = plain_sumcheck(transcript, T, shape.n)

    of_lane, of_number = eq_table(ell), eq_table(p)
    w = [0] * keccak.LANES
    for region, R in zip(layout.permutation_regions, layout.R(counts, r, y), strict=True):
        weight = mul(R, shifted(eq_table(y[6 : 6 + region.k]), of_number, region.first, region.width))
        for lane in region.lanes:
            w[lane] ^= mul(of_lane[lane], weight)
    v ^= dot(w, (evaluate_word(word, z) for word in keccak.OF_ZERO))
    return z + ell + p, T, LayerClaim(w, z, y, v)


def instances(
    transcript: Transcript,
    layout: Layout,
    counts: list[int],
    messages: BusClaim,
    output_point: Point,
    T: int,
    inputs: LayerClaim,
) -> WireClaim:
    alpha, beta = transcript.draw(), transcript.draw()
    r1, v = plain_sumcheck(transcript, messages.V ^ mul(alpha, T) ^ mul(beta, inputs.v), len(messages.r))
    same = eq(messages.r, r1)
    u = [
        Tensor(layout.messages, same, [messages.weights, *eq_factors(messages.t)]),
        Tensor(layout.outputs, mul(alpha, same), eq_factors(output_point)),
    ]
    for region, R in zip(layout.permutation_regions, layout.R(counts, r1, inputs.y), strict=True):
        factors = [*eq_factors(inputs.z), inputs.lane_factor(), *eq_factors(inputs.y[6 : 6 + region.k])]
        u.append(Tensor(layout.inputs + 64 * 32 * region.first, mul(beta, R), factors))
    return WireClaim(u, r1, v)


def gates(transcript: Transcript, layout: Layout, claim: WireClaim) -> tuple[WireClaim, list[StageWeight]]:
    """A wire claim on the committed bits alone, and the stages' weights in the order in which they were proved."""
    point = transcript.draw_point(layout.zero_variables)
    u, r, v = [*claim.u, Tensor(layout.zeros, transcript.draw(), eq_factors(point))], claim.r, claim.v
    weights = []
    for s in reversed(range(len(layout.ands))):
        r, v = eq_sumcheck(transcript, v, r)
        P = transcript.element()
        g, at_g = plain_sumcheck(transcript, P, layout.and_variables[s], degree=3)
        w, left, right = transcript.elements(3)
        transcript.check_equal("stage", product(w, left, right), at_g)
        lam, mu = transcript.draw(), transcript.draw()
        u.append(Tensor(layout.operands[s], 1, [*eq_factors(g), [lam, mu]]))
        v ^= P ^ mul(lam, left) ^ mul(mu, right)
        weights.append(StageWeight(layout.ands[s], g, w))
    return WireClaim(u, r, v), weights


def words(
    transcript: Transcript, layout: Layout, shape: Shape, counts: list[int], claim: WireClaim, stages: list[StageWeight]
) -> tuple[Point, int, MatrixClaim]:
    """The point `q`, the committed bits' value there, and one claim for all that the prover said about `uᵀN`."""
    q, v = plain_sumcheck(transcript, claim.v, shape.m)
    weight, committed = transcript.elements(2)
    transcript.check_equal("words", mul(weight, committed), v)

    lam_powers = powers(transcript.draw(), 1 + len(stages))[1:]
    columns = [
        Tensor(layout.committed + SLOT * region.first, B, eq_factors(q[: 8 + region.k]))
        for region, B in zip(layout.slot_regions, layout.B(counts, claim.r, q), strict=True)
    ]
    columns += [Tensor(stage.offset, lam, eq_factors(stage.g)) for stage, lam in zip(stages, lam_powers, strict=True)]
    value = weight ^ total(mul(lam, stage.w) for stage, lam in zip(stages, lam_powers, strict=True))
    return q, committed, MatrixClaim(claim.u, columns, value)


def verify_leaf(transcript: Transcript, layout: Layout, shape: Shape) -> tuple[Span, MatrixClaim]:
    """The leaf's span, which holds if its claim on `N` does."""
    counts = read_counts(transcript, layout, shape)
    span = Span(transcript.digest(), transcript.digest())
    root = transcript.digest()

    messages = bus(transcript, layout, shape, span)
    output_point, T, last_layer = outputs(transcript, layout, shape, counts, messages.r)
    inputs = verify_layers(transcript, last_layer, keccak.ALL_ROUNDS, partial(layout.live, counts))
    wires = instances(transcript, layout, counts, messages, output_point, T, inputs)
    wires, stages = gates(transcript, layout, wires)
    q, committed, claim = words(transcript, layout, shape, counts, wires, stages)
    verify_opening(transcript, root, shape.log_inv_rate, wires.r[:6], q, committed)
    return span, claim
