"""Inferred networks, and how edges are called from what an estimator gives."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.estimators import CORRECTIONS, Estimator
from sweep.study.settings import Inference

SMALLEST_P = np.finfo(float).tiny  # No p-value is 0, so that each has a logarithm.
# One table's (species, partner) matrices: "association", and any of "p_value", "edge", "evidence"
# and "stability". It is empty for a table in which nothing could be tested.
Estimate = dict[str, Floats]


class InferredNetworks(NamedTuple):
    """The networks inferred from several tables, as (table, species, partner) arrays.

    The diagonal and the pairs that were not tested are NaN, and have no edge.

    Attributes:
        association: The estimator's own measure of each pair.
        p_value: The p-value before the correction for many tests.
        q_value: The p-value after that correction.
        evidence: What pairs are ranked by. It is highest for the best supported.
        edge: The sign of the edge, or 0 for none. An edge with no sign is 1.
        undecided: For each table, how many pairs were still open at the cap on permutations.
        stability: The share of subsamples that have the edge, from estimators that resample.
        structure: For each table, the hidden `Structure` that was allowed for, or None.
    """

    association: Floats
    p_value: Floats
    q_value: Floats
    evidence: Floats
    edge: Array
    undecided: Array
    stability: Floats | None = None
    structure: Array | None = None


def from_tests(
    association: Floats,
    evidence: Floats,
    p_value: Floats,
    side: Floats,
    undecided: Array,
    settings: Inference,
) -> InferredNetworks:
    """Return the networks whose edges are the significant pairs, each with the sign in `side`."""
    q_value = corrected(p_value, settings)
    edge = np.where(q_value <= settings.level, side, 0).astype(np.int8)
    return InferredNetworks(association, p_value, q_value, evidence, edge, undecided)


def assemble(
    estimates: Sequence[Estimate], usable: Flags, estimator: Estimator, settings: Inference
) -> InferredNetworks:
    """Return the networks of these estimates, each of which covers its table's `usable` species.

    An estimate's edges are those in its "edge". Without that they are the pairs whose p-values are
    significant, and without p-values they are all the associations that are not 0.
    """
    tables, species = usable.shape
    association, p_value, evidence, stability, is_named = np.full(
        (5, tables, species, species), np.nan
    )
    for n, estimate in enumerate(estimates):
        if not estimate:
            continue
        cells = ... if usable[n].all() else np.ix_(usable[n], usable[n])  # `...` is far quicker.
        association[n][cells] = estimate["association"]
        p_value[n][cells] = estimate.get("p_value", np.nan)
        evidence[n][cells] = estimate.get("evidence", abs(estimate["association"]))
        stability[n][cells] = estimate.get("stability", np.nan)
        if "edge" in estimate or "p_value" not in estimate:
            is_named[n][cells] = abs(estimate.get("edge", estimate["association"])) > 0

    p_value = np.maximum(p_value, SMALLEST_P)
    q_value = corrected(p_value, settings, estimator.directed)
    is_edge = np.where(np.isnan(is_named), q_value <= settings.level, is_named > 0)
    sign = np.sign(association) if estimator.signed else 1
    edge = np.where(is_edge & ~np.isnan(association), sign, 0).astype(np.int8)
    stability = stability.astype(np.float32)  # As it is stored.
    return InferredNetworks(
        association, p_value, q_value, evidence, edge, np.zeros(tables, int), stability
    )


def corrected(p_value: Floats, settings: Inference, directed: bool = False) -> Floats:
    """Return the q-values of (table, species, partner) p-values, by the settings' correction."""
    q_value: Floats = resolve_name(CORRECTIONS[settings.correction])(p_value, directed)
    return q_value


def prevalent(tables: Array, settings: Inference) -> Flags | bool:
    """Flag the species of (..., sample, species) tables that are in enough samples to be tested."""
    if not settings.min_prevalence:
        return True
    prevalence = np.count_nonzero(tables, axis=-2) / tables.shape[-2]
    return np.asarray(prevalence >= settings.min_prevalence)
