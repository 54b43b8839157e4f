"""Random streams that depend on their names alone, and not on what else has been drawn."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from sweep.arrays import Array

# The streams of one attempt at one network. Given the name of a stage, it returns its generator.
Streams = Callable[[str], np.random.Generator]


class _HashedSeed(ISeedSequence):
    """Seeds a generator from the hash of a name. Every stored result depends on this hash."""

    def __init__(self, name: str) -> None:
        self._digest = hashlib.blake2b(name.encode()).digest()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        return np.frombuffer(self._digest, "<u8", n_words)  # SFC64 asks for 64-bit words.


def stream(seed: int, network: int, attempt: int, stage: str) -> np.random.Generator:
    """Return a new generator, which always gives the same numbers for the same four arguments.

    `stage` names the purpose of the numbers, such as "topology" or "process noise".
    """
    hashed: Any = _HashedSeed(f"{seed}/{stage}/{network}/{attempt}")
    return np.random.Generator(np.random.SFC64(hashed))
