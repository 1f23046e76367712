"""A reference verifier for Proofhouse proof format 2, to be read beside its specification.

It was written from that page alone, and shares no code with the first verifier. Start at `proof`.
"""

from .failure import Failure, Invalid, Refused
from .matrices import Matrices, WrongMatrices
from .proof import verify_bundle, verify_piece
from .transcript import Role

__all__ = ["Failure", "Invalid", "Matrices", "Refused", "Role", "WrongMatrices", "verify_bundle", "verify_piece"]
