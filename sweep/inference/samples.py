"""What every estimator is given: a table of abundances, and all that is known of its samples."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices

# Gives the random generator for the table at a place in a batch.
GeneratorFor = Callable[[int], np.random.Generator]


class Samples(NamedTuple):
    """One table of abundances, with what is known of each sample.

    The optional parts have one entry for each sample, or are None if nothing is known.

    Attributes:
        values: The (sample, species) abundances, with no missing values.
        scale: What the values are: "absolute", "relative" or "counts".
        total: The total abundance, if it was measured separately, as by qPCR.
        subject: A whole number for the host that the sample is from, if hosts were sampled again.
        time: When the sample was taken.
        covariates: Other things that were recorded, such as age, by their names.
        groups: A whole number for the sample's group. Samples are compared only within groups.
    """

    values: Array
    scale: str = "absolute"
    total: Floats | None = None
    subject: Indices | None = None
    time: Floats | None = None
    covariates: Mapping[str, Array] | None = None
    groups: Indices | None = None

    def take(self, rows: Indices | Flags) -> "Samples":
        """Return only the samples in these rows, with all that is known of them."""
        parts: dict[str, Any] = {
            name: part[rows]
            for name, part in self._asdict().items()
            if isinstance(part, np.ndarray)
        }
        if self.covariates:
            parts["covariates"] = {name: part[rows] for name, part in self.covariates.items()}
        return self._replace(**parts)


class Batch:
    """Tables of one shape, each of which gets a network of its own.

    A sweep has thousands of small tables, and the quick estimators work on many at once.

    Attributes:
        tables: The samples of each table.
        profiles: Their values as one (table, species, sample) array of float64.
        usable: The (table, species) flags of the species to test. At first they are all that vary.
        generator_for: It is called at most once for a table, just before the work on that table.
    """

    def __init__(self, tables: Sequence[Samples], generator_for: GeneratorFor) -> None:
        self.tables = tables
        self.profiles: Floats = np.array([samples.values.T for samples in tables], float, order="C")
        self.usable: Flags = (self.profiles != self.profiles[..., :1]).any(axis=-1)
        self.generator_for = generator_for


def rows_by_group(groups: Indices) -> list[Indices]:
    """Return the rows of each group's samples, in the order of the groups' numbers."""
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]
