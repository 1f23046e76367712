"""What the tests share."""

import os
from functools import cache
from pathlib import Path

from proofhouse_reference import Matrices

VECTORS = Path(__file__).resolve().parents[3] / "protocol" / "vectors"


def path_from(variable: str) -> Path:
    """A missing variable is an error, so that a run which tested nothing cannot pass."""
    if not os.environ.get(variable):
        raise RuntimeError(f"set the environment variable {variable}")
    return Path(os.environ[variable])


@cache
def matrices() -> Matrices:
    return Matrices(path_from("PROOFHOUSE_MATRICES").read_bytes())
