"""Inferred networks beside the true ones, which is all that any score is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.scoring.confusion import confusion, undirected


@dataclass(frozen=True)
class Comparison:
    """One estimator's networks and the truth. Every array is (table, species, partner).

    Attributes:
        strength: The true effect of the partner on the species, with 0 for arcs too weak to score.
        scored: Which pairs count.
        association: The estimated association, which is NaN for pairs that were not tested.
        evidence: What the estimator ranks pairs by. More is stronger.
        edge: The sign of the inferred edge, or 0 where there is none.
        is_signed: Whether the estimator tells positive edges from negative ones.
        is_directed: Whether it tells a pair's two directions apart.
    """

    strength: Floats
    scored: Flags
    association: Floats
    evidence: Floats
    edge: Array
    is_signed: bool = True
    is_directed: bool = False

    @cached_property
    def linked(self) -> Flags:
        """Which pairs truly have an arc, in either direction."""
        return linked(self.strength)

    @cached_property
    def pair_edge(self) -> Array:
        """Each pair's edge, the same in both directions."""
        return undirected(self.edge, self.association) if self.is_directed else self.edge

    @cached_property
    def pair_evidence(self) -> Floats:
        """Each pair's evidence, which is that of its stronger direction."""
        return np.fmax(self.evidence, self.evidence.mT) if self.is_directed else self.evidence

    @cached_property
    def counts(self) -> dict[str, Array]:
        """The counts `tp`, `fp`, `fn` and `tn`, each (table, rule)."""
        return confusion(self.strength, self.edge, self.scored, self.is_signed, self.pair_edge)


def linked(strength: Floats) -> Flags:
    """Flag the pairs that have an arc in either direction."""
    return np.asarray((strength != 0) | (strength.mT != 0))
