"""Adapters, which let every kind of estimator be called alike, on a `Batch` of tables.

An estimator is written in whichever of three forms suits it, as `catalog.estimators.Estimator`
describes. Only this module knows of those forms.
"""

from abc import ABC, abstractmethod
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.catalog.choices import Choice, arguments_asked_for
from sweep.catalog.estimators import estimator_record
from sweep.inference.networks import (
    SMALLEST_P,
    Estimate,
    InferredNetworks,
    assemble,
    corrected,
    from_tests,
)
from sweep.inference.samples import Batch, Samples, rows_by_group
from sweep.inference.significance.nulls import PairMeasure
from sweep.inference.stratified import GroupMeasure, stratified
from sweep.inference.structure import Structure
from sweep.inference.validation import require_selection, validated
from sweep.study.settings import Inference

if TYPE_CHECKING:
    from sweep.inference.significance.permutation import PermutationResult


class Adapter(ABC):
    """An estimator with its options and settings, ready to be run."""

    # Whether it heeds `Samples.groups` itself. If not, it is run on one group at a time.
    takes_groups = False

    def __init__(self, choice: Choice, settings: Inference) -> None:
        self.estimator = estimator_record(choice)
        self.options = dict(choice.options)
        self.settings = settings

    @abstractmethod
    def estimate(self, batch: Batch) -> InferredNetworks:
        """Return a network for each table of the batch."""

    def _with_enough_species(self, batch: Batch) -> list[int]:
        """Return the places of the tables that have enough usable species for this estimator."""
        return np.flatnonzero(batch.usable.sum(axis=1) >= self.estimator.fewest_species).tolist()


def adapter_for(choice: Choice, settings: Inference) -> Adapter:
    """Return the adapter that runs this estimator with the test that the settings ask for."""
    test = estimator_record(choice).test(settings.test)
    if test == "analytic":
        return _AnalyticTest(choice, settings)
    if test == "permutation":
        return _PermutationTest(choice, settings)
    return _TableFunction(choice, settings)


class _AnalyticTest(Adapter):
    """Runs an association and the formula for its p-values, on all the tables at once."""

    def estimate(self, batch: Batch) -> InferredNetworks:
        assert self.estimator.analytic
        associate, test = map(resolve_name, self.estimator.analytic)
        tables, species, samples = batch.profiles.shape
        association = associate(batch.profiles, batch.usable, **self.options)
        association[:, range(species), range(species)] = np.nan
        p_value = np.maximum(test(association, samples, batch.usable), SMALLEST_P)
        evidence, side = np.abs(association), np.sign(association)
        undecided = np.zeros(tables, int)
        return from_tests(association, evidence, p_value, side, undecided, self.settings)


class _PermutationTest(Adapter):
    """Runs a measure of pairs on each table, and tests it by shuffling samples within groups."""

    takes_groups = True

    def estimate(self, batch: Batch) -> InferredNetworks:
        tables, species = batch.usable.shape
        results = np.full((4, tables, species, species), np.nan)
        undecided = np.zeros(tables, int)
        for n in self._with_enough_species(batch):
            generator = batch.generator_for(n)
            profiles = batch.profiles[n, batch.usable[n]]
            measure = self._measure(profiles, batch.tables[n].groups, generator)
            if measure is None:
                continue
            pairs = np.array(np.nonzero(np.triu(~np.isnan(measure.association), 1)))
            outcome = self._test(measure, pairs, generator)
            # The measure numbers only the usable species, and the results number them all.
            first, second = np.flatnonzero(batch.usable[n])[pairs]
            results[:, n, first, second] = results[:, n, second, first] = [
                measure.association[*pairs],
                measure.evidence[*pairs],
                outcome.p_value,
                outcome.side,
            ]
            undecided[n] = outcome.undecided.sum()
        association, evidence, p_value, side = results
        return from_tests(association, evidence, p_value, side, undecided, self.settings)

    def _measure(
        self, profiles: Floats, groups: Indices | None, generator: np.random.Generator
    ) -> PairMeasure | None:
        """Return the table's measure, or None if too few species vary in every group."""
        assert self.estimator.measure
        measure_of = partial(resolve_name(self.estimator.measure), **self.options)
        if groups is None:
            measure: PairMeasure = measure_of(profiles, generator)
            return measure
        by_group = []
        for rows in rows_by_group(groups):
            varies = np.ptp(profiles[:, rows], axis=1) > 0
            if varies.sum() >= self.estimator.fewest_species:
                measure = measure_of(profiles[np.ix_(varies, rows)], generator)
                by_group.append(GroupMeasure(measure, varies, len(rows)))
        return stratified(by_group) if by_group else None

    def _test(
        self, measure: PairMeasure, pairs: Indices, generator: np.random.Generator
    ) -> "PermutationResult":
        """Test these pairs, which are given as a row of species and a row of their partners."""
        # The test needs Numba, which is slow to import.
        from sweep.inference.significance.permutation import adaptive_test, fixed_test

        settings = self.settings
        if settings.permutations:
            null = measure.fixed_null or measure.null
            return fixed_test(null, pairs, settings.permutations, generator)

        def rejects(p_value: Floats) -> Flags:
            matrix = np.full_like(measure.association, np.nan)
            matrix[*pairs] = matrix.T[*pairs] = p_value
            return np.asarray(corrected(matrix[None], settings)[0, *pairs] <= settings.level)

        return adaptive_test(measure.null, pairs, settings.max_permutations, generator, rejects)


class _TableFunction(Adapter):
    """Runs a function that takes one table and returns matrices, as every user's estimator does."""

    def __init__(self, choice: Choice, settings: Inference) -> None:
        super().__init__(choice, settings)
        self._is_plugin = bool(choice.plugin)
        if choice.plugin:
            self._function = choice.plugin.load()
        else:
            assert self.estimator.function
            self._function = resolve_name(self.estimator.function)
        self._asked_for = arguments_asked_for(self._function, self.options)
        self.takes_groups = "groups" in self._asked_for

    def estimate(self, batch: Batch) -> InferredNetworks:
        estimates: list[Estimate] = [{} for _ in batch.tables]
        structures = np.full(len(batch.tables), None)
        for n in self._with_enough_species(batch):
            table = batch.profiles[n, batch.usable[n]].T
            estimates[n], structures[n] = self._call(table, batch.tables[n], batch.generator_for(n))
        networks = assemble(estimates, batch.usable, self.estimator, self.settings)
        return networks._replace(structure=structures)

    def _call(
        self, table: Floats, samples: Samples, generator: np.random.Generator
    ) -> tuple[Estimate, Structure | None]:
        """Return the function's matrices for the table, and any hidden structure that it found."""
        offered = samples._asdict() | {"generator": generator}
        arguments = {name: offered[name] for name in self._asked_for}
        call = partial(self._function, **arguments, **self.options)
        validate = partial(validated, species=table.shape[1], estimator=self.estimator)

        returned = call(table)
        structure = returned.pop("structure") if self.estimator.unadjusted else None
        estimate = validate(returned)
        if self._is_plugin:
            require_selection(estimate, table, lambda shuffled: validate(call(shuffled)))
        return estimate, structure
