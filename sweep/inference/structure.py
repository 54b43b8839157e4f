"""The hidden structure that an estimator found among the samples, and allowed for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Structure:
    """What the samples of a table have in common, as far as the table itself shows.

    Attributes:
        gradients: The number of directions in which many species move together, as they do
            between habitats, diseases and batches.
        share: The share of the species' variation that those gradients explain.
        inflation: How many times more the remaining correlations vary than they would among
            independent samples. Repeated samples of a host raise it.
    """

    gradients: int
    share: float
    inflation: float
