"""What a measure gives the permutation test: its statistic, as observed and with hosts shuffled."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sweep.arrays import Floats, Indices


class Tails(Enum):
    ABSOLUTE = auto()  # Two-sided, on the absolute value.
    SMALLER = auto()  # Two-sided: twice the smaller tail.
    UPPER = auto()


@dataclass(frozen=True)
class Null:
    tails: Tails
    # (first species, second species) -> the statistics, and bounds on their rounding errors
    observe: Callable[[Indices, Indices], tuple[Floats, Floats | float]]
    # (first species, second species, permutations, generator) -> [permutation, pair]
    draw: Callable[[Indices, Indices, int, np.random.Generator], Floats]
    pairs_at_once: int = 768  # These share their permutations.
    draws_at_once: int = 2048


@dataclass(frozen=True)
class Measure:
    """A measure applied to one table. Matrices are (species, partner)."""

    association: Floats
    evidence: Floats  # What `auprc` ranks pairs by.
    null: Null
    fixed_null: Null | None = None  # In its place, for a fixed number of permutations.
