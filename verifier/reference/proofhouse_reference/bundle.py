"""Reading a bundle. Whatever is malformed is refused here, before the proof is read."""

from . import claims
from .claims import Claim, Key, Policy, Scheme, Sums, Validator
from .failure import malformed
from .protobuf import Message, Scalar, Schema, decode
from .reader import Reader

U32, U64, BYTES, STRING = Scalar.UINT32, Scalar.UINT64, Scalar.BYTES, Scalar.STRING

# The messages of checks.proto and prove.proto. An enum has 32 bits.
STREAM: Schema = {
    "unit": STRING,
    "length": U64,
    "position": U64,
    "head": BYTES,
    "escrow": STRING,
    "spacing": U64,
    "checkpoints": BYTES,
}
POLICY: Schema = {"keys": {"scheme": U32, "key": BYTES}, "min_signatures": U32, "min_families": U32}
SUM_NODE: Schema = {"hash": BYTES, "burst": STRING, "rate": STRING}
COHORT_MEMBER: Schema = {"account": BYTES, "card": BYTES, "budget": STRING, "burst": STRING, "rate": STRING}
CLAIM: Schema = {
    "chain": {"head": BYTES, "value": BYTES, "steps": U64},
    "settlement": {"stream_id": BYTES, "stream": STREAM, "position": U64, "value": BYTES, "checkpoint": U64},
    "storage": {"deal_id": BYTES, "root": BYTES, "size": U64, "challenges": U32, "round": U32, "beacon": BYTES},
    "signature": {"scheme": U32, "public_key": BYTES, "context": BYTES, "message": BYTES},
    "authorization": {"policy": POLICY, "context": BYTES, "message": BYTES},
    "batch": {"policy": POLICY, "context": BYTES, "signer": BYTES, "digests": BYTES},
    "inclusion": {"root": BYTES, "size": U64, "index": U64, "data": BYTES},
    "log": {"old_size": U64, "old_root": BYTES, "new_size": U64, "new_root": BYTES},
    "cohort": {"root": SUM_NODE, "count": U32, "index": U32, "member": COHORT_MEMBER},
    "state": {"root": BYTES, "key": BYTES, "value": BYTES},
    "transaction": {"config": BYTES, "body": BYTES, "signer": BYTES, "policy": BYTES, "charter": BYTES},
    "quorum": {"committee": {"id": BYTES, "keys": BYTES, "weight": U64}, "message": BYTES},
    "share": {"data_root": BYTES, "k": U32, "row": U32, "column": U32, "symbol": U64},
    "auth_root": {"root": BYTES, "count": U64},
}
BUNDLE: Schema = {"feed": STRING, "sequence": U64, "claims": CLAIM, "proof": BYTES, "bundle_id": BYTES}

PROTOBUF_SCHEMES = {scheme + 1: scheme for scheme in Scheme}
LEDGER_SCHEMES = {0: Scheme.ML_DSA_44, 1: Scheme.SLH_DSA_128S, 2: Scheme.SLH_DSA_128F}


def _expect(holds: bool, reason: str) -> None:
    if not holds:
        raise malformed(reason)


def _digest(message: Message, name: str) -> bytes:
    _expect(len(message.data(name)) == 32, f"`{name}` does not have 32 bytes")
    return message.data(name)


def _optional_digest(message: Message, name: str) -> bytes | None:
    return _digest(message, name) if message.has(name) else None


def _byte(message: Message, name: str) -> int:
    _expect(message.integer(name) <= 255, f"`{name}` is past 255")
    return message.integer(name)


def _amount(message: Message, name: str) -> int:
    """The length is bounded first, because `int` is slow on a long string and refuses a very long one."""
    _expect(message.data(name).isdigit(), f"`{name}` is not decimal digits")
    digits = message.data(name).lstrip(b"0") or b"0"
    _expect(len(digits) <= 39 and int(digits) < 1 << 128, f"`{name}` is not below 2^128")
    return int(digits)


def _sums(message: Message) -> Sums:
    return Sums(_amount(message, "burst"), _amount(message, "rate"))


def _key(message: Message, name: str) -> Key:
    _expect(message.integer("scheme") in PROTOBUF_SCHEMES, "a scheme is unspecified or unknown")
    return Key(PROTOBUF_SCHEMES[message.integer("scheme")], message.data(name))


def _policy(message: Message) -> Policy:
    keys = [_key(key, "key") for key in message.each_message("keys")]
    _expect(all(key.scheme in claims.KEY_LENGTHS for key in keys), "a scheme is not allowed in a policy")
    return Policy(keys, _byte(message, "min_signatures"), _byte(message, "min_families"))


def _ledger_key(reader: Reader) -> Key:
    tag = reader.le(8)
    _expect(tag in LEDGER_SCHEMES, "a key has an unknown tag")
    return Key(LEDGER_SCHEMES[tag], reader.take(reader.le(32)))


def _ledger_policy(data: bytes) -> Policy:
    reader = Reader(data, malformed("a policy is cut short"))
    policy = Policy([_ledger_key(reader) for _ in range(reader.le(32))], reader.le(8), reader.le(8))
    _expect(reader.left() == 0, "a policy has bytes left over")
    return policy


def _validator(message: Message) -> Validator:
    reader = Reader(message.data("keys"), malformed("a validator's keys are cut short"))
    keys = _ledger_key(reader), _ledger_key(reader)
    _expect(reader.left() == 0, "a validator's keys have bytes left over")
    _expect(message.integer("weight") > 0, "a seat has a weight of 0")
    return Validator(_digest(message, "id"), message.integer("weight"), keys)


def _claim(claim: Message) -> Claim:
    kind, m = claim.one_of()
    match kind:
        case "chain":
            return claims.Chain(_digest(m, "head"), _digest(m, "value"), m.integer("steps"))
        case "settlement":
            stream = m.message("stream")
            return claims.Settlement(
                stream_id=_digest(m, "stream_id"),
                unit=_amount(stream, "unit"),
                length=stream.integer("length"),
                settled=stream.integer("position"),
                head=_digest(stream, "head"),
                escrow=_amount(stream, "escrow"),
                spacing=stream.integer("spacing"),
                checkpoints=_digest(stream, "checkpoints"),
                position=m.integer("position"),
                value=_digest(m, "value"),
                checkpoint=m.integer("checkpoint") if m.has("checkpoint") else None,
            )
        case "storage":
            return claims.Storage(
                deal_id=_digest(m, "deal_id"),
                root=_digest(m, "root"),
                size=m.integer("size"),
                challenges=_byte(m, "challenges"),
                round=m.integer("round"),
                beacon=_digest(m, "beacon"),
            )
        case "signature":
            return claims.Signature(_key(m, "public_key"), m.data("context"), m.data("message"))
        case "authorization":
            return claims.Authorization(_policy(m.message("policy")), m.data("context"), m.data("message"))
        case "batch":
            digests = m.each_data("digests")
            _expect(all(len(digest) == 32 for digest in digests), "a member's digest does not have 32 bytes")
            return claims.Batch(_policy(m.message("policy")), m.data("context"), _digest(m, "signer"), digests)
        case "inclusion":
            return claims.Inclusion(_digest(m, "root"), m.integer("size"), m.integer("index"), m.data("data"))
        case "log":
            return claims.Log(
                m.integer("old_size"), _digest(m, "old_root"), m.integer("new_size"), _digest(m, "new_root")
            )
        case "cohort":
            root, member = m.message("root"), m.message("member")
            return claims.Cohort(
                root=_digest(root, "hash"),
                root_sums=_sums(root),
                count=m.integer("count"),
                index=m.integer("index"),
                account=_optional_digest(member, "account"),
                card=_digest(member, "card"),
                budget=_amount(member, "budget"),
                sums=_sums(member),
            )
        case "state":
            return claims.State(_digest(m, "root"), _digest(m, "key"), _optional_digest(m, "value"))
        case "transaction":
            _expect(len(m.data("body")) >= 32, "a body is too short to have a sender")
            return claims.Transaction(
                config=_digest(m, "config"),
                body=m.data("body"),
                signer=_digest(m, "signer"),
                policy=_ledger_policy(m.data("policy")),
                charter=_optional_digest(m, "charter"),
            )
        case "quorum":
            committee = [_validator(validator) for validator in m.each_message("committee")]
            _expect(len(committee) > 0, "a committee has no seat")
            _expect(len({validator.id for validator in committee}) == len(committee), "a committee has a seat twice")
            return claims.Quorum(_digest(m, "message"), committee)
        case "share":
            return claims.Share(
                _digest(m, "data_root"), m.integer("k"), m.integer("row"), m.integer("column"), m.integer("symbol")
            )
        case _:
            return claims.AuthRoot(_digest(m, "root"), m.integer("count"))


def read_bundle(data: bytes) -> tuple[list[Claim], bytes]:
    """Its claims and its proof. The proof vouches for no other field."""
    bundle = decode(data, BUNDLE)
    return [_claim(claim) for claim in bundle.each_message("claims")], bundle.data("proof")
