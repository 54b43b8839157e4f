"""Estimators' false edges, and the planted pairs that they find, in a user's own table remade."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.inference.spread import Report
from sweep.survey.choices import Choices, choose
from sweep.survey.inference import infer_table
from sweep.survey.remake import DESIGNS, Remade, find_habitats, remake

_FEWEST_TAXA, _FEWEST_SAMPLES = 4, 10


@dataclass(frozen=True)
class Outcome:
    """Means over the tables of one design."""

    false_edges: float
    planted_found: float  # A share.


class Benchmark:
    """The taxa and samples that `sweep infer` would use. Every estimator gets the same remakes."""

    def __init__(
        self, table: Table, choices: Choices, groups: Sequence[str] | None, tables: int, seed: int
    ) -> None:
        self._source, self._tables, self._seed = table.source, tables, seed
        self._scale = choices.estimator_scale
        self.values = table.values[np.ix_(choices.samples, choices.taxa)]
        self.values = self.values[has_taxa := self.values.any(axis=1)]
        samples, taxa = self.values.shape
        if not taxa:
            samples = len(table.samples)
        if taxa < _FEWEST_TAXA or samples < _FEWEST_SAMPLES:
            raise InputError(
                f"{table.source} has {taxa} taxa to test in {samples} samples, and it takes "
                f"{_FEWEST_TAXA} and {_FEWEST_SAMPLES} to plant a pair; lower --min-prevalence, or "
                "give a larger table"
            )
        if groups:
            used = np.array(groups)[choices.samples][has_taxa]
            self.habitats = np.unique(used, return_inverse=True)[1]
        else:
            self.habitats = find_habitats(self.values, np.random.default_rng(seed))

    def remade(self, design: str, number: int) -> Remade:
        generator = np.random.default_rng([self._seed, DESIGNS.index(design), number])
        return remake(self.values, self._scale, design, self.habitats, generator)

    def outcomes(self, estimator: Any, workers: int | None, report: Report) -> dict[str, Outcome]:
        """Run an estimator with its defaults. One that does not apply raises an `InputError`."""
        outcomes = {}
        for design in DESIGNS:
            counts = []
            for number in range(self._tables):
                report(f"{estimator}, {design}", number, self._tables)
                counts.append(self._count(self.remade(design, number), estimator, workers))
            outcomes[design] = Outcome(*np.mean(counts, axis=0).tolist())
        return outcomes

    def _count(self, remade: Remade, estimator: Any, workers: int | None) -> tuple[int, float]:
        """Count the false edges and the share of planted pairs. Arcs both ways are one edge."""
        samples, taxa = ([*map(str, range(size))] for size in remade.values.shape)
        table = Table(self._source, "remade", samples, taxa, remade.values)
        choices = choose(table, estimator, self._scale, {})
        edge = np.zeros((len(taxa), len(taxa)))
        found = infer_table(table, choices, self._seed, workers=workers).found
        edge[np.ix_(choices.taxa, choices.taxa)] = found.edge[0]
        is_linked, is_positive = (edge != 0) | (edge.T != 0), (edge > 0) | (edge.T > 0)
        right = is_positive[*remade.planted.T]
        return int(is_linked.sum() // 2 - right.sum()), float(right.mean())
