"""The steps that every estimator shares: choose the species, test, correct, call edges."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.estimators import CORRECTIONS, ESTIMATORS, Estimator
from sweep.catalog.values import Choice
from sweep.inference.nulls import Measure
from sweep.inference.permutation import adaptive_test, fixed_test
from sweep.study.settings import Inference


class Networks(NamedTuple):
    """(table, species, partner). The diagonal and untested pairs are NaN, with no edge."""

    association: Floats
    p_value: Floats
    q_value: Floats
    evidence: Floats
    edge: Array
    undecided: Array  # For each table, the pairs that were still open at the cap.


class _Tested(NamedTuple):
    association: Floats
    evidence: Floats
    p_value: Floats
    side: Floats


def infer(
    tables: Array,
    choice: Choice,
    settings: Inference,
    generator: Callable[[int], np.random.Generator],
) -> Networks:
    """A network for each complete (table, host, species) table, from that table's generator."""
    estimator = ESTIMATORS[choice.name]
    profiles = np.ascontiguousarray(tables.mT, float)
    usable = (profiles != profiles[..., :1]).any(axis=-1) & prevalent(tables, settings)
    undecided = np.zeros(len(tables), int)

    if estimator.test(settings.test) == "analytic":
        tested = _test_analytically(estimator, profiles, usable)
    else:
        tested = _Tested(*np.full((4, *usable.shape, usable.shape[1]), np.nan))
        apply = resolve_name(estimator.measure or "")
        for n in np.flatnonzero(usable.sum(axis=1) >= estimator.fewest_species):
            source = generator(int(n))
            measure = apply(profiles[n, usable[n]], source, **dict(choice.options))
            own, undecided[n] = _permute(measure, settings, source)
            for whole, part in zip(tested, own, strict=True):
                whole[n][np.ix_(usable[n], usable[n])] = part
    q = resolve_name(CORRECTIONS[settings.correction])(tested.p_value)
    edge = np.where(q <= settings.level, tested.side, 0).astype(np.int8)
    return Networks(tested.association, tested.p_value, q, tested.evidence, edge, undecided)


def prevalent(tables: Array, settings: Inference) -> Flags | bool:
    """Which species of (..., host, species) tables pass the filter."""
    if not settings.min_prevalence:
        return True
    return np.asarray(
        np.count_nonzero(tables, axis=-2) / tables.shape[-2] >= settings.min_prevalence
    )


def _test_analytically(estimator: Estimator, profiles: Floats, usable: Flags) -> _Tested:
    associate, test = map(resolve_name, estimator.analytic or ())
    _, species, hosts = profiles.shape
    association = associate(profiles, usable)
    association[:, range(species), range(species)] = np.nan
    p = np.maximum(test(association, hosts, usable), np.finfo(float).tiny)
    return _Tested(association, np.abs(association), p, np.sign(association))


def _permute(
    measure: Measure, settings: Inference, generator: np.random.Generator
) -> tuple[_Tested, int]:
    """One table's results, and how many of its pairs are undecided."""
    pairs = np.array(np.nonzero(np.triu(~np.isnan(measure.association), 1)))
    correct = resolve_name(CORRECTIONS[settings.correction])
    species = len(measure.association)
    upper, lower = pairs[0] * species + pairs[1], pairs[1] * species + pairs[0]

    def square(values: Floats) -> Floats:
        matrix = np.full(species**2, np.nan)
        matrix[upper] = matrix[lower] = values
        return matrix.reshape(species, species)

    def rejects(p: Floats) -> Flags:
        return np.asarray(correct(square(p)[None]).take(upper) <= settings.level)

    if settings.permutations:
        null = measure.fixed_null or measure.null
        outcome = fixed_test(null, pairs, settings.permutations, generator)
    else:
        outcome = adaptive_test(measure.null, pairs, settings.max_permutations, generator, rejects)
    by_pair = (measure.association.take(upper), measure.evidence.take(upper), *outcome[:2])
    return _Tested(*map(square, by_pair)), int(outcome.undecided.sum())
