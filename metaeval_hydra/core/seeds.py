"""Random streams named by what they are for, so that none depends on the order of runs."""

import hashlib

import numpy as np

MAX_SEED = 2**31 - 1


def derive(*names: object) -> int:
    """A 32-bit seed, which every library accepts."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, names)).encode()).digest()[:4])


def stream(*names: object) -> np.random.Generator:
    return np.random.default_rng(derive(*names))
