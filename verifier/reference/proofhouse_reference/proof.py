"""A whole proof. The checks run in the specification's order, since that says which one fails first."""

from .bundle import read_bundle
from .claims import Claim
from .failure import Invalid, Refused, check
from .fixed import check_chips_matrix, check_fixed_matrix
from .layout import UNDER_A_NODE, Layout, Shape
from .leaf import verify_leaf
from .matrices import Matrices
from .merge import verify_merge
from .node import NODE_LOG_INV_RATE, SEAL_LOG_INV_RATE, verify_node
from .posts import Span
from .reader import Reader
from .statement import make_statement
from .transcript import Comparison, Role, Transcript

VERSION = 2


def verify_bundle(matrices: Matrices, bundle: bytes, trace: list[Comparison] | None = None) -> list[Claim]:
    """Returns the claims that the bundle proves, or raises a `Failure`. `trace` collects the vectors' `checks`."""
    claims, proof = read_bundle(bundle)
    verify_proof(matrices, claims, proof, trace)
    return claims


def verify_proof(matrices: Matrices, claims: list[Claim], proof: bytes, trace: list[Comparison] | None = None) -> None:
    """The claims are those of `read_bundle`, so none is malformed."""
    reader = Reader(proof, Invalid("truncated"))
    version = reader.le(32)
    if version != VERSION:
        raise Refused("unsupported", f"the proof has format {version}")
    statement = make_statement(claims, members=reader.take(reader.le(32)))
    chips = reader.le(64)
    if chips == 0:
        span = verify_piece(matrices, Role.SEAL, reader.rest(), trace)
    else:
        span = verify_lone_leaf(matrices, chips, reader.rest(), trace)
    check("span", span == statement)


def verify_piece(matrices: Matrices, role: Role, piece: bytes, trace: list[Comparison] | None = None) -> Span:
    """Returns the span of a seal, a node or a leaf under a node. Nothing here ties that span to any claims."""
    if role == Role.LONE_LEAF:
        raise ValueError("a lone leaf is a whole proof, which also names its chips")
    transcript = Transcript(piece, role, trace=trace)
    if role == Role.LEAF:
        span, claim = verify_leaf(transcript, Layout(matrices.chips), UNDER_A_NODE)
        height, claims = 1, [claim]
    else:
        node = verify_node(transcript, SEAL_LOG_INV_RATE if role == Role.SEAL else NODE_LOG_INV_RATE)
        span, height, claims = node.span, node.height, node.claims
    merged = verify_merge(transcript, claims)
    check("trailing", transcript.reader.left() == 0)
    check("height", height != 0)
    check_fixed_matrix(matrices, merged)
    return span


def verify_lone_leaf(matrices: Matrices, chips: int, piece: bytes, trace: list[Comparison] | None = None) -> Span:
    present = [chip for i, chip in enumerate(matrices.chips) if chips >> i & 1]
    ahead = Reader(piece, Invalid("truncated"))
    counts = [ahead.le(64) for _ in present]
    check("chips", chips >> len(matrices.chips) == 0 and all(counts))
    layout = Layout(present)
    shape = Shape.lone(layout, counts)
    check("capacity", shape.fits(UNDER_A_NODE))

    transcript = Transcript(piece, Role.LONE_LEAF, chips, trace)
    span, claim = verify_leaf(transcript, layout, shape)
    check("trailing", transcript.reader.left() == 0)
    check_chips_matrix(layout, claim)
    return span
