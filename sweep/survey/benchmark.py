"""`sweep benchmark`: how estimators do on a user's table, remade so that the truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.inference.spread import Report
from sweep.survey.choices import SurveyChoices, choose
from sweep.survey.inference import infer_table
from sweep.survey.remake import DESIGNS, Remade, find_habitats, remake

_FEWEST_TAXA, _FEWEST_SAMPLES = 4, 10


@dataclass(frozen=True)
class BenchmarkRow:
    """An estimator's mean number of false edges, and mean share of planted pairs found."""

    false_edges: float
    planted_found: float


class Benchmark:
    """Remakes of a table, on which estimators are tried. Every estimator gets the same ones.

    Attributes:
        values: The (sample, taxon) values that `sweep infer` would use.
        habitats: A whole number for each sample's habitat, from `groups` or else from k-means.
    """

    def __init__(
        self,
        table: Table,
        choices: SurveyChoices,
        groups: Sequence[str] | None,
        tables: int,
        seed: int,
    ) -> None:
        self._source = table.source
        self._tables = tables  # For each design.
        self._seed = seed
        self._scale = choices.estimator_scale
        is_used = choices.samples & table.values[:, choices.taxa].any(axis=1)
        self.values = table.values[np.ix_(is_used, choices.taxa)]
        samples, taxa = self.values.shape
        if not taxa:  # All samples are then empty, but they are not what is lacking.
            samples = len(table.samples)
        if taxa < _FEWEST_TAXA or samples < _FEWEST_SAMPLES:
            raise InputError(
                f"{table.source} has {taxa} taxa to test in {samples} samples, and it takes "
                f"{_FEWEST_TAXA} and {_FEWEST_SAMPLES} to plant a pair; lower --min-prevalence, or "
                "give a larger table"
            )
        if groups:
            _, self.habitats = np.unique(np.array(groups)[is_used], return_inverse=True)
        else:
            self.habitats = find_habitats(self.values, np.random.default_rng(seed))

    def remade(self, design: str, number: int) -> Remade:
        """Return the table of this number, among those made in one of the `DESIGNS`."""
        generator = np.random.default_rng([self._seed, DESIGNS.index(design), number])
        return remake(self.values, self._scale, design, self.habitats, generator)

    def outcomes(
        self, estimator: Any, workers: int | None, report: Report
    ) -> dict[str, BenchmarkRow]:
        """Return an estimator's outcome in each design, or raise `InputError` if it cannot run."""
        outcomes = {}
        for design in DESIGNS:
            counts = []
            for number in range(self._tables):
                report(f"{estimator}, {design}", number, self._tables)
                counts.append(self._count(self.remade(design, number), estimator, workers))
            outcomes[design] = BenchmarkRow(*np.mean(counts, axis=0).tolist())
        return outcomes

    def _count(self, remade: Remade, estimator: Any, workers: int | None) -> tuple[int, float]:
        """Return the number of false edges, and the share of planted pairs that were found.

        Arcs in both directions count as one edge.
        """
        samples = [str(n) for n in range(remade.values.shape[0])]
        taxa = [str(n) for n in range(remade.values.shape[1])]
        table = Table(self._source, "remade", samples, taxa, remade.values)
        choices = choose(table, estimator, self._scale, {})
        edge = np.zeros((len(taxa), len(taxa)))
        found = infer_table(table, choices, self._seed, workers=workers).found
        edge[np.ix_(choices.taxa, choices.taxa)] = found.edge[0]
        is_linked = (edge != 0) | (edge.T != 0)
        is_found = np.maximum(edge, edge.T)[*remade.planted.T] > 0  # Planted pairs are positive.
        return int(is_linked.sum() // 2 - is_found.sum()), float(is_found.mean())
