"""This verifier must give the first one's outcome for each file `<outcome>.<hash>.<kind>` in PROOFHOUSE_CHEATS.

It takes a sample, or every file with PROOFHOUSE_ALL_CHEATS=1. PROOFHOUSE_PROCESSES is 2 unless it is set.
"""

import os
import random
import sys
import unittest
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import matrices, path_from

from proofhouse_reference import Failure, Role, verify_bundle, verify_piece

ROLES = {"leaf": Role.LEAF, "node": Role.NODE, "seal": Role.SEAL}
SEED = 2
EACH = 3


def outcome(path: Path) -> str:
    kind = path.name.split(".")[2]
    try:
        if kind == "bundle":
            verify_bundle(matrices(), path.read_bytes())
        else:
            verify_piece(matrices(), ROLES[kind], path.read_bytes())
    except Failure as failure:
        return failure.name
    return "valid"


def sample(paths: list[Path]) -> list[Path]:
    """A few of every outcome and kind, so that a rare pair is never missed."""
    pairs = defaultdict(list)
    for path in paths:
        expected, _, kind = path.name.split(".")
        pairs[expected, kind].append(path)
    chance = random.Random(SEED)
    return [path for alike in pairs.values() for path in chance.sample(alike, min(EACH, len(alike)))]


class Agreement(unittest.TestCase):
    def test_outcomes(self) -> None:
        matrices()  # If they are missing, say so once and not from each process.
        paths = sorted(path_from("PROOFHOUSE_CHEATS").iterdir())
        self.assertTrue(paths, "the folder is empty")
        if os.environ.get("PROOFHOUSE_ALL_CHEATS") != "1":
            paths = sample(paths)
        with ProcessPoolExecutor(int(os.environ.get("PROOFHOUSE_PROCESSES", "2"))) as pool:
            found = dict(zip((path.name for path in paths), pool.map(outcome, paths), strict=True))
        different = {name: ours for name, ours in found.items() if ours != name.split(".")[0]}
        print(f"{len(found) - len(different)} of {len(found)} outcomes agree", file=sys.stderr)
        self.maxDiff = None
        self.assertEqual(different, {})
