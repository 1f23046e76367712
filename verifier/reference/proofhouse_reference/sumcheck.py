"""The two sumchecks. Neither has a check of its own: each gives a point, and the value now claimed there."""

from .field import horner, mul, total
from .tables import Point
from .transcript import Transcript


def plain_sumcheck(transcript: Transcript, v: int, variables: int, degree: int = 2) -> tuple[Point, int]:
    point = []
    for _ in range(variables):
        c0, *higher = transcript.elements(degree)
        c1 = v ^ total(higher)  # v = q(0) + q(1)
        rho = transcript.draw()
        v = horner(reversed([c0, c1, *higher]), rho)
        point.append(rho)
    return point, v


def eq_sumcheck(transcript: Transcript, v: int, at: Point) -> tuple[Point, int]:
    point = []
    for r in at:
        c1, c2 = transcript.elements(2)
        c0 = v ^ mul(r, c1 ^ c2)  # v = (1 + r)·q(0) + r·q(1)
        rho = transcript.draw()
        v = horner([c2, c1, c0], rho)
        point.append(rho)
    return point, v
