"""What a measure gives the permutation test: its statistic, as observed and with hosts shuffled."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from sweep.arrays import Floats, Indices


class Tails(Enum):
    """Which values of a statistic count as extreme."""

    ABSOLUTE = auto()  # Those that are large in absolute value.
    SMALLER = auto()  # Those in either tail. The p-value is twice the smaller tail.
    UPPER = auto()  # Only the large ones.


@dataclass(frozen=True)
class Null:
    """A statistic of pairs of species, and its distribution when hosts are shuffled.

    Pairs are given as two arrays, of their first species and of their second.

    Attributes:
        tails: Which values count as extreme.
        observe: Takes pairs. It returns their statistics in the table as it is, and bounds on the
            rounding errors of those.
        draw: Takes pairs, a number of permutations and a generator. It returns the (permutation,
            pair) statistics of shuffled tables, which may be padded with further columns.
        pairs_at_once: The most pairs to give `draw`. They share their permutations.
        draws_at_once: The most permutations to ask of `draw`.
    """

    tails: Tails
    observe: Callable[[Indices, Indices], tuple[Floats, Floats | float]]
    draw: Callable[[Indices, Indices, int, np.random.Generator], Floats]
    pairs_at_once: int = 768
    draws_at_once: int = 2048


@dataclass(frozen=True)
class PairMeasure:
    """A measure of association, applied to every pair of species in one table.

    Attributes:
        association: The (species, partner) values of the measure. NaN is a pair not to be tested.
        evidence: The (species, partner) values by which pairs are ranked.
        null: What the permutation test compares each pair with.
        fixed_null: If given, it replaces `null` when the number of permutations is fixed.
    """

    association: Floats
    evidence: Floats
    null: Null
    fixed_null: Null | None = None
