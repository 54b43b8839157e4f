"""Random streams that depend on their names alone, and not on what else has been drawn."""

import hashlib
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from sweep.arrays import Array


class _Digest(ISeedSequence):
    """Seeds a generator from a hash, several times faster than a SeedSequence does."""

    def __init__(self, name: str) -> None:
        self._digest = hashlib.blake2b(name.encode()).digest()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return np.frombuffer(self._digest, "<u8", n_words)  # SFC64 asks for 64-bit words.


def stream(seed: int, network: int, attempt: int, stage: str) -> np.random.Generator:
    digest: Any = _Digest(f"{seed}/{stage}/{network}/{attempt}")
    return np.random.Generator(np.random.SFC64(digest))
