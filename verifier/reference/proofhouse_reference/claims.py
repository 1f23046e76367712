"""The fourteen kinds of claim, each with its encoding in the claims' digest."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum

from .reader import le

GROUP = 16


class Scheme(IntEnum):
    """Numbered as in the claims' digest. Protobuf and the ledger's own bytes each number them differently."""

    ML_DSA_44 = 0
    ML_DSA_65 = 1
    ML_DSA_87 = 2
    SLH_DSA_128S = 3
    SLH_DSA_128F = 4


# The schemes that a policy can hold, which are also those that can be proved.
KEY_LENGTHS = {Scheme.ML_DSA_44: 1312, Scheme.SLH_DSA_128S: 32, Scheme.SLH_DSA_128F: 32}


def _sized(data: bytes) -> bytes:
    return le(64, len(data)) + data


def _optional(digest: bytes | None) -> bytes:
    return b"\0" + bytes(32) if digest is None else b"\1" + digest


@dataclass(frozen=True)
class Key:
    scheme: Scheme
    data: bytes

    def usable(self) -> bool:
        return len(self.data) == KEY_LENGTHS.get(self.scheme)

    def encode(self) -> bytes:
        return le(8, self.scheme) + _sized(self.data)


@dataclass(frozen=True)
class Policy:
    keys: list[Key]
    min_signatures: int
    min_families: int

    def encode(self) -> bytes:
        thresholds = le(8, self.min_signatures) + le(8, self.min_families)
        return thresholds + le(64, len(self.keys)) + b"".join(key.encode() for key in self.keys)


@dataclass(frozen=True)
class Sums:
    burst: int
    rate: int

    def encode(self) -> bytes:
        return le(128, self.burst) + le(128, self.rate)


@dataclass(frozen=True)
class Validator:
    id: bytes
    weight: int
    keys: tuple[Key, Key]

    def encode(self) -> bytes:
        return self.id + le(64, self.weight) + self.keys[0].encode() + self.keys[1].encode()


@dataclass(frozen=True)
class Chain:
    head: bytes
    value: bytes
    steps: int

    def encode(self) -> bytes:
        return b"\x01" + self.head + self.value + le(64, self.steps)


@dataclass(frozen=True)
class Settlement:
    stream_id: bytes
    unit: int
    length: int
    settled: int
    head: bytes
    escrow: int
    spacing: int
    checkpoints: bytes
    position: int
    value: bytes
    checkpoint: int | None

    def encode(self) -> bytes:
        stream = le(128, self.unit) + le(64, self.length) + le(64, self.settled) + self.head
        stream += le(128, self.escrow) + le(64, self.spacing) + self.checkpoints
        jump = le(8, self.checkpoint is not None) + le(64, self.checkpoint or 0)
        return b"\x02" + self.stream_id + stream + le(64, self.position) + self.value + jump


@dataclass(frozen=True)
class Storage:
    deal_id: bytes
    root: bytes
    size: int
    challenges: int
    round: int
    beacon: bytes

    def encode(self) -> bytes:
        deal = self.deal_id + self.root + le(64, self.size)
        return b"\x03" + deal + le(8, self.challenges) + le(32, self.round) + self.beacon


@dataclass(frozen=True)
class Signature:
    key: Key
    context: bytes
    message: bytes

    def encode(self) -> bytes:
        return b"\x04" + self.key.encode() + _sized(self.context) + _sized(self.message)


@dataclass(frozen=True)
class Authorization:
    policy: Policy
    context: bytes
    message: bytes

    def encode(self) -> bytes:
        return b"\x05" + self.policy.encode() + _sized(self.context) + _sized(self.message)


@dataclass(frozen=True)
class Batch:
    policy: Policy
    context: bytes
    signer: bytes
    digests: list[bytes]

    def encode(self) -> bytes:
        return b"\x06" + self.policy.encode() + _sized(self.context) + self.signer + _sized(b"".join(self.digests))


@dataclass(frozen=True)
class Inclusion:
    root: bytes
    size: int
    index: int
    data: bytes

    def encode(self) -> bytes:
        return b"\x07" + self.root + le(64, self.size) + le(64, self.index) + _sized(self.data)


@dataclass(frozen=True)
class Log:
    old_size: int
    old_root: bytes
    new_size: int
    new_root: bytes

    def encode(self) -> bytes:
        return b"\x08" + le(64, self.old_size) + self.old_root + le(64, self.new_size) + self.new_root


@dataclass(frozen=True)
class Cohort:
    root: bytes
    root_sums: Sums
    count: int
    index: int
    account: bytes | None
    card: bytes
    budget: int
    sums: Sums

    def encode(self) -> bytes:
        member = _optional(self.account) + self.card + le(128, self.budget) + self.sums.encode()
        return b"\x09" + self.root + self.root_sums.encode() + le(32, self.count) + le(32, self.index) + member


@dataclass(frozen=True)
class State:
    root: bytes
    key: bytes
    value: bytes | None

    def encode(self) -> bytes:
        return b"\x0a" + self.root + self.key + _optional(self.value)


@dataclass(frozen=True)
class Transaction:
    config: bytes
    body: bytes
    signer: bytes
    policy: Policy
    charter: bytes | None

    def encode(self) -> bytes:
        return b"\x0b" + self.config + _sized(self.body) + self.signer + self.policy.encode() + _optional(self.charter)


@dataclass(frozen=True)
class Quorum:
    message: bytes
    committee: list[Validator]

    def encode(self) -> bytes:
        seats = b"".join(validator.encode() for validator in self.committee)
        return b"\x0c" + self.message + le(64, len(self.committee)) + seats


@dataclass(frozen=True)
class Share:
    data_root: bytes
    k: int
    row: int
    column: int
    symbol: int

    def encode(self) -> bytes:
        place = le(32, self.k) + le(32, self.row) + le(32, self.column)
        return b"\x0d" + self.data_root + place + le(64, self.symbol)


@dataclass(frozen=True)
class AuthRoot:
    root: bytes
    count: int

    def encode(self) -> bytes:
        return b"\x0e" + self.root + le(64, self.count)


Claim = (
    Chain
    | Settlement
    | Storage
    | Signature
    | Authorization
    | Batch
    | Inclusion
    | Log
    | Cohort
    | State
    | Transaction
    | Quorum
    | Share
    | AuthRoot
)


def claims_digest(claims: list[Claim]) -> bytes:
    """It binds a proof to every field of every claim, even one that no goal reads."""
    digest = hashlib.shake_128()
    for i in range(0, len(claims), GROUP):
        digest.update(hashlib.shake_128(b"".join(claim.encode() for claim in claims[i : i + GROUP])).digest(32))
    return digest.digest(32)
