"""From the claims to the span that their proof must have. Every check here is named `statement`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import assert_never

from . import claims as kinds
from . import posts, rules
from .claims import GROUP, Claim, Policy, Scheme, claims_digest
from .failure import Invalid, check
from .posts import End, Goal, Seat, SignatureGoal, Span, ThresholdGoal
from .reader import Reader, le


@dataclass(frozen=True)
class Member:
    """A transaction's place in a batch."""

    index: int
    size: int
    root: bytes


def _require(holds: bool, reason: str) -> None:
    check("statement", holds, reason)


def read_members(claims: list[Claim], data: bytes) -> dict[int, Member]:
    """By the claim's index."""
    reader = Reader(data, Invalid("statement", "the members are cut short"))
    members: dict[int, Member] = {}
    batches: list[tuple[int, bytes]] = []
    previous = -1
    while reader.left():
        claim, index, number = reader.le(32), reader.le(8), reader.le(24)
        _require(previous < claim < len(claims), "the members are not in the claims' order")
        _require(isinstance(claims[claim], kinds.Transaction), "a member is not a transaction")
        _require(number <= len(batches), "the batches are not numbered as they first occur")
        if number == len(batches):
            batches.append((reader.le(8) + 1, reader.take(32)))
        members[claim] = Member(index, *batches[number])
        previous = claim
    _require(len(set(batches)) == len(batches), "a batch is listed twice")
    return members


def numbers_taken(claim: Claim) -> int:
    match claim:
        case kinds.Signature():
            return 1
        case kinds.Authorization() | kinds.Batch() | kinds.Transaction():
            return len(claim.policy.keys)
        case kinds.Quorum():
            return 2 * len(claim.committee)
        case kinds.AuthRoot():
            return claim.count
    return 0


def _require_short(context: bytes, message: bytes) -> None:
    _require(len(context) <= 255 and len(message) <= 1024, "a context or a message is too long")


def _usable(seats: list[Seat]) -> list[Seat]:
    return [seat for seat in seats if all(signature.key.usable() for signature in seat.signatures)]


def _signers(seats: list[Seat], weight: int, families: int) -> list[Goal]:
    spare = sum(seat.weight for seat in seats) - weight
    _require(spare >= 0, "the seats weigh too little")
    if all(seat.weight > spare for seat in seats):
        return [signature for seat in seats for signature in seat.signatures]
    return [ThresholdGoal(tuple(seats), weight, families)]


def policy_signers(policy: Policy, context: bytes, message: bytes, first: int) -> list[Goal]:
    _require(1 <= len(policy.keys) <= 255, "a policy has no keys, or too many")
    _require(len({key.data for key in policy.keys}) == len(policy.keys), "a policy has a key twice")
    _require(policy.min_signatures >= 1 and policy.min_families >= 2, "a policy's thresholds are too low")
    _require_short(context, message)
    seats = []
    for number, key in enumerate(policy.keys, start=first):
        family = posts.LATTICE if key.scheme == Scheme.ML_DSA_44 else posts.HASH
        seats.append(Seat((SignatureGoal(key, context, message, number),), 1, family))
    seats = _usable(seats)
    _require(len({seat.families for seat in seats}) >= policy.min_families, "the seats are of too few families")
    return _signers(seats, policy.min_signatures, posts.LATTICE | posts.HASH)


def committee_signers(claim: kinds.Quorum, first: int) -> list[Goal]:
    seats = []
    for i, validator in enumerate(claim.committee):
        numbered = enumerate(validator.keys, start=first + 2 * i)
        signatures = (SignatureGoal(key, rules.VALIDATORS_CONTEXT, claim.message, number) for number, key in numbered)
        seats.append(Seat(tuple(signatures), validator.weight, 0))
    return _signers(_usable(seats), 2 * sum(seat.weight for seat in seats) // 3 + 1, 0)


def settlement(claim: kinds.Settlement) -> bytes:
    n, s, q, p = claim.length, claim.spacing, claim.settled, claim.position
    _require(1 <= n <= 1 << 32 and claim.unit != 0, "a stream's length or unit is out of range")
    _require(s == 0 or (s <= n and n // s < 1 << 20), "a stream's spacing is out of range")
    _require(q < p <= n, "a settlement's position is out of range")
    _require(claim.unit * (p - q) <= claim.escrow, "the escrow does not cover a settlement")
    if claim.checkpoint is None:
        _require(p - q <= 65_536, "a settlement walks too far")
        return posts.walk(claim.value, claim.head, p - q)
    _require(s > 0 and claim.checkpoint == p // s, "a settlement jumps to the wrong checkpoint")
    payload = claim.value + le(64, p % s) + le(64, claim.checkpoint)
    return posts.path(claim.checkpoints, claim.checkpoint, n // s + 1, End.CHECKPOINT, payload)


def inclusion(root: bytes, size: int, index: int, data: bytes) -> bytes:
    _require(index < size, "a leaf is outside its tree")
    return posts.path(root, index, size, End.NODE, rules.leaf_hash(data))


def log(claim: kinds.Log) -> bytes:
    m, n = claim.old_size, claim.new_size
    if m in (0, n):
        _require(n > 0 or claim.new_root == rules.EMPTY_ROOT, "an empty log has another root")
        _require(m == 0 or claim.old_root == claim.new_root, "a log changed without growing")
        return posts.path_of_no_turns(claim.new_root, claim.new_root)
    _require(m < n, "a log shrank")
    t = (m & -m).bit_length() - 1
    end = End.NODE if m == 1 << t else End.OLD_ROOT
    return posts.path(claim.new_root, (m - 1) >> t, ((n - 1) >> t) + 1, end, claim.old_root)


def transaction(claim: kinds.Transaction, member: Member | None, first: int) -> list[Goal]:
    sender = claim.signer if claim.charter is None else rules.charter_account(claim.charter)
    _require(claim.body[:32] == sender, "a transaction has the wrong sender")
    digest = rules.transaction_digest(claim.body)
    if member is None:
        _require(claim.charter is None, "a transaction with a charter is not in a batch")
        return policy_signers(claim.policy, rules.transaction_context(claim.config), digest, first)
    message = rules.batch_message(claim.signer, member.size, member.root)
    signers = policy_signers(claim.policy, rules.batch_context(claim.config), message, first)
    return [*signers, inclusion(member.root, member.size, member.index, digest)]


def goals_of(claim: Claim, member: Member | None, first: int) -> list[Goal]:
    """Checks the claim's conditions too. `first` is the number of its first key or entry."""
    match claim:
        case kinds.Chain():
            return [posts.walk(claim.value, claim.head, claim.steps)]
        case kinds.Settlement():
            return [settlement(claim)]
        case kinds.Storage():
            _require(1 <= claim.size <= 1 << 40, "a deal's size is out of range")
            _require(1 <= claim.challenges <= 16, "a round has no challenges, or too many")
            leaves = [rules.challenged_leaf(claim, k) for k in range(claim.challenges)]
            return [posts.path(claim.root, leaf, claim.size, End.HIDDEN_DATA) for leaf in leaves]
        case kinds.Inclusion():
            return [inclusion(claim.root, claim.size, claim.index, claim.data)]
        case kinds.Log():
            return [log(claim)]
        case kinds.Cohort():
            _require(claim.index < claim.count <= 1 << 20, "a cohort's index or count is out of range")
            return [posts.cohort_path(claim)]
        case kinds.State():
            return [posts.state_path(claim)]
        case kinds.Share():
            _require(2 <= claim.k <= 2048 and claim.k.bit_count() == 1, "a square's side is out of range")
            _require(max(claim.row, claim.column) < 2 * claim.k, "a share is outside its square")
            _require(claim.symbol < rules.SHARE_MODULUS, "a symbol is outside its field")
            return [posts.share(claim)]
        case kinds.Signature():
            _require(claim.key.usable(), "a key has the wrong length, or a scheme that cannot be proved")
            _require_short(claim.context, claim.message)
            return [SignatureGoal(claim.key, claim.context, claim.message, first)]
        case kinds.Authorization():
            return policy_signers(claim.policy, claim.context, claim.message, first)
        case kinds.Batch():
            _require(1 <= len(claim.digests) <= 256, "a batch has no members, or too many")
            message = rules.batch_message(claim.signer, len(claim.digests), rules.tree_root(claim.digests))
            return policy_signers(claim.policy, claim.context, message, first)
        case kinds.Transaction():
            return transaction(claim, member, first)
        case kinds.Quorum():
            return committee_signers(claim, first)
        case kinds.AuthRoot():
            if claim.count == 0:
                return [posts.path_of_no_turns(claim.root, rules.EMPTY_ROOT)]
            return [posts.subtree(claim.root, first, claim.count)]
    assert_never(claim)


def goals_by_claim(claims: list[Claim], members: bytes) -> Iterator[list[Goal]]:
    """Each claim's goals, before repeats are left out."""
    _require(1 <= len(claims) <= 1 << 24, "there are no claims, or too many")
    _require(sum(map(numbers_taken, claims)) < 1 << 31, "there are too many keys and entries")
    member_of = read_members(claims, members)
    first = 0
    for i, claim in enumerate(claims):
        yield goals_of(claim, member_of.get(i), first)
        first += numbers_taken(claim)


def without_repeats(by_claim: Iterator[list[Goal]]) -> Iterator[list[Goal]]:
    seen: set[Goal] = set()
    for goals in by_claim:
        kept: list[Goal] = []
        for goal in goals:
            if isinstance(goal, bytes):
                kept.append(goal)
            elif goal not in seen:
                seen.add(goal)
                kept.append(goal)
        yield kept


def make_statement(claims: list[Claim], members: bytes) -> Span:
    """From the statement's list to the claims' digest, which is that list's last rest."""
    by_claim = list(without_repeats(goals_by_claim(claims, members)))
    entries = []
    for i in range(0, len(by_claim), GROUP):
        if group := posts.posts_of([goal for goals in by_claim[i : i + GROUP] for goal in goals]):
            entries.append(posts.whole_list(posts.list_digest(group)))
    digest = claims_digest(claims)
    return Span(posts.list_digest(entries, rest=digest), digest)
