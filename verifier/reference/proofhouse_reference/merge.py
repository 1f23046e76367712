"""The merge, which turns claims on the fixed matrix into one evaluation of it."""

from .field import horner, mul
from .sumcheck import plain_sumcheck
from .tensor import MatrixClaim
from .transcript import Transcript

ROW_VARIABLES = 21
COLUMN_VARIABLES = 19


def verify_merge(transcript: Transcript, claims: list[MatrixClaim]) -> MatrixClaim:
    lam = transcript.draw()
    row, v = plain_sumcheck(transcript, horner((claim.value for claim in claims), lam), ROW_VARIABLES)
    column, v = plain_sumcheck(transcript, v, COLUMN_VARIABLES)
    value = transcript.element()
    transcript.check_equal("merge", mul(value, horner((claim.weight(row, column) for claim in claims), lam)), v)
    return MatrixClaim.evaluation(row, column, value)
