"""Prints each bundle's outcome. Exits with 0 if all are valid, 2 if any is refused, and otherwise 1."""

import argparse
import sys
from pathlib import Path

from . import Invalid, Matrices, Refused, WrongMatrices, verify_bundle

VALID, INVALID, REFUSED = 0, 1, 2


def judge(matrices: Matrices, path: Path) -> tuple[int, str]:
    try:
        verify_bundle(matrices, path.read_bytes())
    except Invalid as failure:
        return INVALID, f"invalid: {failure}"
    except Refused as failure:
        return REFUSED, f"refused: {failure}"
    except OSError as error:
        return REFUSED, f"refused: {error.strerror}"
    return VALID, "valid"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m proofhouse_reference", description=__doc__)
    parser.add_argument("matrices", metavar="MATRICES", type=Path, help="the file of `proofhouse export-matrices`")
    parser.add_argument("bundles", metavar="BUNDLE", type=Path, nargs="+")
    arguments = parser.parse_args()
    try:
        matrices = Matrices(arguments.matrices.read_bytes())
    except (OSError, WrongMatrices) as error:
        print(f"cannot use the matrices: {error}", file=sys.stderr)
        return REFUSED
    worst = VALID
    for path in arguments.bundles:
        status, outcome = judge(matrices, path)
        print(f"{path}: {outcome}", flush=True)
        worst = max(worst, status)
    return worst


if __name__ == "__main__":
    sys.exit(main())
