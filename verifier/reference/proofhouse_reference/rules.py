"""The ledger's hashes whose input is wholly public, so that the verifier computes them for itself."""

import hashlib

from .claims import Cohort, Storage
from .reader import be, le

VALIDATORS_CONTEXT = b"sion/validator/v1"
SHARE_MODULUS = 2**64 - 2**32 + 1


def sha3(data: bytes) -> bytes:
    return hashlib.sha3_256(data).digest()


def H(domain: bytes, data: bytes) -> bytes:
    return sha3(be(16, len(domain)) + domain + data)


def Hp(domain: bytes, *parts: bytes) -> bytes:
    return H(domain, b"".join(be(64, len(part)) + part for part in parts))


EMPTY_ROOT = H(b"sion/mth/empty", b"")


def split(size: int) -> int:
    """The leaves under a root's left child, by RFC 9162: the largest power of two below `size`."""
    return 1 << ((size - 1).bit_length() - 1)


def leaf_hash(data: bytes) -> bytes:
    return H(b"sion/mth/leaf", data)


def tree_root(leaves: list[bytes]) -> bytes:
    if len(leaves) == 1:
        return leaf_hash(leaves[0])
    left = split(len(leaves))
    return H(b"sion/mth/node", tree_root(leaves[:left]) + tree_root(leaves[left:]))


def challenged_leaf(claim: Storage, k: int) -> int:
    seed = Hp(b"sion/storage/seed", claim.beacon, claim.deal_id)
    challenge = Hp(b"sion/storage/challenge", seed, be(32, claim.round), be(8, k))
    return int.from_bytes(challenge[:8], "big") % claim.size


def cohort_leaf_hash(claim: Cohort) -> bytes:
    account = b"\0" if claim.account is None else b"\1" + claim.account
    return H(b"sion/cohort/member", account + claim.card + le(128, claim.budget) + claim.sums.encode())


def share_leaf_hash(symbol: int) -> bytes:
    return H(b"sion/da/share", be(64, symbol))


def transaction_digest(body: bytes) -> bytes:
    return H(b"sion/id/tx", body)


def charter_account(charter: bytes) -> bytes:
    return H(b"sion/agent/keyless", charter)


def batch_message(signer: bytes, size: int, root: bytes) -> bytes:
    return H(b"sion/tx/batch", signer + le(64, size) + root)


def transaction_context(config: bytes) -> bytes:
    return b"sion/tx/v1/" + config.hex().encode()


def batch_context(config: bytes) -> bytes:
    return b"sion/tx/v1/batch/" + config.hex().encode()
