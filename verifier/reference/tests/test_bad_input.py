"""Refusals, the command's exit status, and input that must fail without a crash."""

import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from common import VECTORS, matrices, path_from

from proofhouse_reference import Failure, Matrices, WrongMatrices, verify_bundle
from proofhouse_reference.bundle import read_bundle
from proofhouse_reference.reader import le

VERSION = le(32, 2)
NO_MEMBERS = le(32, 0)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


CHAIN = field(1, field(1, bytes(32)) + field(2, bytes(32)))


def bundle(claim: bytes = CHAIN, proof: bytes = VERSION + NO_MEMBERS) -> bytes:
    """By default its statement is good, and then its proof runs out."""
    return field(3, claim) + field(4, proof)


def cohort(amount: bytes) -> bytes:
    root = field(1, bytes(32)) + field(2, amount) + field(3, b"0")
    member = field(2, bytes(32)) + field(3, b"0") + field(4, b"0") + field(5, b"0")
    return field(9, field(1, root) + field(2, 1) + field(4, member))


def outcome(data: bytes) -> str:
    try:
        verify_bundle(matrices(), data)
    except Failure as failure:
        return failure.name
    return "valid"


class BadInput(unittest.TestCase):
    def test_other_matrices_are_refused(self) -> None:
        with self.assertRaises(WrongMatrices):
            Matrices(path_from("PROOFHOUSE_MATRICES").read_bytes() + b"\0")

    def test_another_version_is_unsupported(self) -> None:
        for version in (0, 1, 3, 2 + (1 << 24)):
            self.assertEqual(outcome(bundle(proof=le(32, version))), "unsupported")

    def test_no_count_is_trusted(self) -> None:
        self.assertEqual(outcome(varint(4 << 3 | 2) + varint(2**64 - 1)), "malformed")
        self.assertEqual(outcome(bundle(proof=VERSION + b"\xff" * 4)), "truncated")
        self.assertEqual(outcome(bundle(proof=VERSION + NO_MEMBERS + le(64, 1) + b"\xff" * 8)), "capacity")
        self.assertEqual(outcome(bundle(field(14, field(1, bytes(32)) + field(2, 2**64 - 1)))), "statement")
        transaction = b"".join(field(number, bytes(32)) for number in (1, 2, 3)) + field(4, b"\xff" * 4)
        self.assertEqual(outcome(bundle(field(11, transaction))), "malformed")

    def test_amounts(self) -> None:
        for amount in (b"0", b"0" * 10_000 + b"1", b"%d" % (2**128 - 1)):
            self.assertEqual(outcome(bundle(cohort(amount))), "truncated")
        for amount in (b"", b"+1", b"1_0", b" 1", "１".encode(), b"\xff", b"9" * 10_000, b"%d" % 2**128):
            self.assertEqual(outcome(bundle(cohort(amount))), "malformed")

    def test_protobuf(self) -> None:
        deep_groups = varint(9 << 3 | 3) * 10_000
        for bad in (b"\0\0", b"\xff" * 11, field(3, 1), field(1, b"\xff"), varint(9 << 3 | 4), deep_groups):
            self.assertEqual(outcome(bundle() + bad), "malformed")
        self.assertEqual(outcome(bundle(field(15, b""))), "malformed")
        unknown = field(9, 1) + varint(9 << 3 | 3) + field(3, 1) + varint(9 << 3 | 4)
        self.assertEqual(read_bundle(bundle() + unknown), read_bundle(bundle()))
        in_parts = field(14, b"") + field(1, field(1, bytes(32))) + field(1, field(2, bytes(32)))
        self.assertEqual(read_bundle(bundle(in_parts)), read_bundle(bundle()))

    def test_damaged_claims_only_ever_fail(self) -> None:
        whole = (VECTORS / "every-kind.bundle").read_bytes()
        proof = read_bundle(whole)[1]
        claims = whole[: whole.index(field(4, proof))]
        members = proof[: 8 + int.from_bytes(proof[4:8], "little")]
        chance = random.Random(2)
        for _ in range(300):
            damaged = bytearray(claims + field(4, members))
            for _ in range(chance.randint(1, 8)):
                damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            self.assertIn(outcome(bytes(damaged)), {"malformed", "unsupported", "statement", "truncated"})

    def test_exit_status(self) -> None:
        def status(*arguments: Path) -> int:
            command = [sys.executable, "-m", "proofhouse_reference", *arguments]
            result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=False)
            self.assertNotIn(b"Traceback", result.stderr)
            return result.returncode

        published = path_from("PROOFHOUSE_MATRICES").resolve()
        with tempfile.TemporaryDirectory() as folder:
            invalid, refused, absent = (Path(folder, name) for name in ("invalid", "refused", "absent"))
            invalid.write_bytes(bundle())
            refused.write_bytes(b"\xff")
            self.assertEqual(status(published, VECTORS / "lone.bundle"), 0)
            self.assertEqual(status(published, invalid), 1)
            self.assertEqual(status(published, refused, invalid), 2)
            self.assertEqual(status(published, absent), 2)
            self.assertEqual(status(refused, invalid), 2)
