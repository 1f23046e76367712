"""Every vector that the specification publishes."""

import hashlib
import json
import unittest
from typing import Any

from common import VECTORS, matrices, path_from

from proofhouse_reference import Role, verify_bundle
from proofhouse_reference.bundle import read_bundle
from proofhouse_reference.field import mul, scale
from proofhouse_reference.hash import NODE, ROW, hash_node, hash_row
from proofhouse_reference.matrices import SHA3_256
from proofhouse_reference.opening import cantor_basis, verify_opening
from proofhouse_reference.posts import posts_of
from proofhouse_reference.reader import le
from proofhouse_reference.statement import goals_by_claim, make_statement
from proofhouse_reference.sumcheck import eq_sumcheck, plain_sumcheck
from proofhouse_reference.tables import evaluate
from proofhouse_reference.transcript import Comparison, Transcript


def vector(name: str) -> Any:
    return json.loads((VECTORS / f"{name}.json").read_text())


def element(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text), "little")


def elements(texts: list[str]) -> list[int]:
    return [element(text) for text in texts]


def lines(trace: list[Comparison]) -> list[str]:
    return [f"{position} {name} {le(192, value).hex()}" for position, name, value in trace]


class Vectors(unittest.TestCase):
    def test_no_file_goes_untested(self) -> None:
        tested = {"field", "hash", "transcript", "sumcheck", "opening", "lone", "sealed", "every-kind", "matrices"}
        self.assertEqual({path.stem for path in VECTORS.iterdir()}, tested)

    def test_products(self) -> None:
        for a, b, product in map(elements, vector("field")["products"]):
            self.assertEqual(mul(a, b), product)
            self.assertEqual(mul(b, a), product)
            self.assertEqual(scale(a, [b] * 1000), [product] * 1000)

    def test_evaluation(self) -> None:
        case = vector("field")["evaluation"]
        self.assertEqual(evaluate(elements(case["table"]), elements(case["point"])), element(case["value"]))

    def test_cantor_basis(self) -> None:
        self.assertEqual(cantor_basis(), elements(vector("field")["cantor_basis"]))

    def test_hash(self) -> None:
        for case in vector("hash"):
            tag, words = case["tag"].encode(), bytes.fromhex(case["words"])
            self.assertIn(tag, (NODE, ROW))
            found = hash_node(words[:32], words[32:]) if tag == NODE else hash_row(words)
            self.assertEqual(found.hex(), case["hash"])

    def test_transcript(self) -> None:
        case = vector("transcript")
        sent = [bytes.fromhex(turn["sent"]) for turn in case["turns"]]
        transcript = Transcript(b"".join(sent), Role(case["role"]), case["chips"])
        for words, turn in zip(sent, case["turns"], strict=True):
            transcript.receive(len(words) // 8)
            self.assertEqual(transcript.draw(), element(turn["drawn"]))

    def test_sumchecks(self) -> None:
        for case in vector("sumcheck"):
            transcript = Transcript(bytes.fromhex(case["sent"]), Role(case["role"]))
            if case["kind"] == "eq":
                found = eq_sumcheck(transcript, element(case["sum"]), elements(case["at"]))
            else:
                found = plain_sumcheck(transcript, element(case["sum"]), 3, case["degree"])
            self.assertEqual(found, (elements(case["point"]), element(case["value"])))
            self.assertEqual(transcript.reader.left(), 0)

    def test_opening(self) -> None:
        case = vector("opening")
        trace: list[Comparison] = []
        transcript = Transcript((VECTORS / "opening.bin").read_bytes(), Role(case["role"]), trace=trace)
        within, across = elements(case["within"]), elements(case["across"])
        self.assertEqual(len(across), case["variables"])
        verify_opening(transcript, transcript.digest(), case["log_inv_rate"], within, across, element(case["value"]))
        self.assertEqual(lines(trace), case["checks"])
        self.assertEqual(transcript.reader.left(), 0)

    def check_bundle(self, name: str) -> None:
        trace: list[Comparison] = []
        verify_bundle(matrices(), (VECTORS / f"{name}.bundle").read_bytes(), trace)
        self.assertEqual(lines(trace), vector(name)["checks"])

    def test_lone(self) -> None:
        self.check_bundle("lone")

    def test_sealed(self) -> None:
        self.check_bundle("sealed")

    def test_every_kind_has_its_statement(self) -> None:
        case = vector("every-kind")
        claims, proof = read_bundle((VECTORS / "every-kind.bundle").read_bytes())
        members = proof[8 : 8 + int.from_bytes(proof[4:8], "little")]
        posts = [[post.hex() for post in posts_of(goals)] for goals in goals_by_claim(claims, members)]
        self.assertEqual(posts, case["posts"])
        span = make_statement(claims, members)
        self.assertEqual(span.end.hex(), case["claims_digest"])
        self.assertEqual(span.start.hex(), case["list"])

    def test_every_kind_is_valid(self) -> None:
        claims = verify_bundle(matrices(), (VECTORS / "every-kind.bundle").read_bytes())
        self.assertEqual(len({type(claim) for claim in claims}), 14)

    def test_matrices(self) -> None:
        self.assertEqual(SHA3_256, vector("matrices")["sha3_256"])
        self.assertEqual(hashlib.sha3_256(path_from("PROOFHOUSE_MATRICES").read_bytes()).hexdigest(), SHA3_256)
