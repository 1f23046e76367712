"""GKR through Keccak-f's rounds, from a claim on every row's output back to one on its input."""

from collections.abc import Callable
from dataclasses import dataclass

from .field import dot, mul, powers, total
from .keccak import CHI, LANES, OFFSETS, PI, RC, lane
from .sumcheck import eq_sumcheck, plain_sumcheck
from .tables import Point, eq_table, evaluate_word
from .transcript import Transcript


@dataclass(frozen=True)
class LayerClaim:
    """Σ w[l]·a(l, z, y) = v, where `z` is over a lane's bits and `y` is over the rows."""

    w: list[int]
    z: Point
    y: Point
    v: int

    def lane_factor(self) -> list[int]:
        """The weights of the 32 lanes that a matrix has room for."""
        return self.w + [0] * (32 - LANES)


def linear_weights(lam_powers: list[int], z1: Point, z2: Point) -> list[int]:
    """What each lane before θ, at `z2`, weighs in Σ λˡ·(lane `l` after π, at `z1`)."""
    after, before = eq_table(z1), eq_table(z2)
    rotations = {*OFFSETS, *(offset + 1 for offset in OFFSETS)}
    S = {k: dot(after[k:] + after[:k], before) for k in rotations}
    D = [mul(lam_powers[target], S[offset]) for target, offset in zip(PI, OFFSETS, strict=True)]
    E = [mul(lam_powers[target], S[offset + 1]) for target, offset in zip(PI, OFFSETS, strict=True)]
    through_theta = [total(D[lane(x + 1, y)] ^ E[lane(x - 1, y)] for y in range(5)) for x in range(5)]
    return [D[lane(x, y)] ^ through_theta[x] for y in range(5) for x in range(5)]


def verify_layers(transcript: Transcript, claim: LayerClaim, rounds: range, live: Callable[[Point], int]) -> LayerClaim:
    for i in reversed(rounds):
        v = claim.v ^ mul(claim.w[0], mul(evaluate_word(RC[i], claim.z), live(claim.y)))

        point, v = eq_sumcheck(transcript, v, claim.z + claim.y)
        z1, y1 = point[:6], point[6:]
        b = transcript.elements(LANES)
        chi = [b[own] ^ mul(1 ^ b[second], b[third]) for own, second, third in CHI]
        transcript.check_equal("chi", v, dot(claim.w, chi))

        lam_powers = powers(transcript.draw(), LANES)
        z2, v = plain_sumcheck(transcript, dot(lam_powers, b), 6)
        claim = LayerClaim(linear_weights(lam_powers, z1, z2), z2, y1, v)
    return claim
