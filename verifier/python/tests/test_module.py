"""The installed module, on the published vectors and the stored bundles of format 1."""

import hashlib
import multiprocessing
import threading
import time
import unittest
from pathlib import Path

import proofhouse_verifier as proofhouse

ROOT = Path(__file__).parents[3]
VECTORS = ROOT / "protocol/vectors"
BUNDLES = [*VECTORS.glob("*.bundle"), *(ROOT / "tests/stored").glob("*.bundle")]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def field(number, content):
    return bytes([8 * number + 2]) + varint(len(content)) + content


def messages(data):
    """The contents of a message whose fields all have lengths."""
    while data:
        width = next(at for at in range(1, 6) if data[at] < 128)
        end = 1 + width + sum(byte % 128 << 7 * at for at, byte in enumerate(data[1 : 1 + width]))
        yield data[1 + width : end]
        data = data[end:]


def chain_check(steps):
    return field(1, field(1, field(1, bytes(32)) + field(2, bytes(32)) + b"\x18" + varint(steps)))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


class Bundles(unittest.TestCase):
    def test_each_holds_and_none_that_is_altered(self):
        self.assertEqual(len(BUNDLES), 5)
        for path in BUNDLES:
            data = path.read_bytes()
            bundle = proofhouse.verify(bytearray(data))
            self.assertTrue(all(map(bundle.covers, bundle.claims())), path)
            for at in [20, -5000]:
                self.assertRaises(proofhouse.InvalidProof, proofhouse.verify, flipped(data, at))
            self.assertRaises(proofhouse.Refused, proofhouse.verify, data[:-1])

    def test_every_kind_is_covered_by_its_own_bundle_alone(self):
        bundle, other = (
            proofhouse.verify((VECTORS / f"{name}.bundle").read_bytes()) for name in ["every-kind", "sealed"]
        )
        self.assertEqual({claim[0] // 8 for claim in bundle.claims()}, set(range(1, 15)))
        for claim in bundle.claims():
            self.assertEqual((bundle.verdict(claim).outcome, other.verdict(claim)), ("valid", None))
            self.assertIs(other.covers(claim), False)
        past_the_tree = field(7, field(1, bytes(32)))
        self.assertEqual((bundle.verdict(past_the_tree).outcome, bundle.covers(past_the_tree)), ("invalid", False))
        self.assertRaisesRegex(proofhouse.Refused, "head has 0 bytes", bundle.covers, field(1, b""))

    def test_an_unknown_format_is_refused_and_not_invalid(self):
        with self.assertRaisesRegex(proofhouse.Refused, "version 9") as raised:
            proofhouse.verify(field(4, bytes([9, 0, 0, 0])))
        self.assertNotIsInstance(raised.exception, proofhouse.InvalidProof)
        self.assertRaises(TypeError, proofhouse.VerifiedBundle)
        self.assertRaises(TypeError, proofhouse.verify, "text")


class Verdicts(unittest.TestCase):
    def test_each_check_has_its_own(self):
        checks = list(messages((VECTORS / "every-kind.checks").read_bytes()))
        verdicts = proofhouse.judge([b"\xff", *checks, chain_check(1), chain_check(1 << 40)])
        self.assertEqual([verdict.outcome for verdict in verdicts], ["refused", *["valid"] * 26, "invalid", "refused"])
        self.assertTrue(verdicts[1] and not verdicts[-2])
        self.assertRaisesRegex(proofhouse.Refused, "the limit is 16777216", bool, verdicts[-1])
        self.assertEqual(proofhouse.judge([chain_check(9)], max_hashes=8)[0].outcome, "refused")
        self.assertEqual(proofhouse.judge([]), [])

    def test_the_data_root(self):
        self.assertEqual(
            proofhouse.data_root(b"").hex(), "81ecf30f36596bca7b04285e90554ed2623e6e411bebaa22ef67160926463138"
        )
        self.assertRaises(proofhouse.Refused, proofhouse.data_root, bytes(30_000_000))


class Concurrency(unittest.TestCase):
    def test_other_threads_run_meanwhile(self):
        sealed, blob = (VECTORS / "sealed.bundle").read_bytes(), bytes(1 << 19)
        for work, argument in [
            (proofhouse.verify, sealed),
            (proofhouse.judge, [chain_check(1 << 18)]),
            (proofhouse.data_root, blob),
        ]:
            span, moments = [], []
            thread = threading.Thread(target=timed, args=(span, work, argument))
            thread.start()
            while thread.is_alive():
                moments.append(time.monotonic())
                time.sleep(0.0005)
            self.assertGreater(sum(span[0] < moment < span[1] for moment in moments), 2, work)

    def test_a_forked_process_does_not_wait_for_its_parents_threads(self):
        blob = hashlib.shake_128(b"").digest(50_000)
        root = proofhouse.data_root(blob)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.assertEqual(pool.apply_async(proofhouse.data_root, [blob]).get(60), root)


def timed(span, work, argument):
    span.append(time.monotonic())
    work(argument)
    span.append(time.monotonic())
