"""The steps that every estimator shares: choose the species, test, correct, call edges."""

from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import CORRECTIONS, Estimator, record
from sweep.catalog.plugins import keywords
from sweep.inference.custom import checked, require_selection
from sweep.inference.groups import Combination, stratified
from sweep.inference.pairs import of_pairs, square
from sweep.inference.significance.nulls import Measure
from sweep.inference.structure import Structure
from sweep.study.settings import Inference


class Networks(NamedTuple):
    """(table, species, partner). The diagonal and untested pairs are NaN, with no edge."""

    association: Floats
    p_value: Floats
    q_value: Floats
    evidence: Floats
    edge: Array
    undecided: Array  # For each table, the pairs that were still open at the cap.
    stability: Floats | None = None
    structure: Sequence[Structure | None] | None = None  # For each table, if the estimator says.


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
    scale: str = "absolute",
) -> Networks:
    """A network for each complete (table, host, species) table, from that table's generator."""
    estimator, options = record(choice), dict(choice.options)
    profiles = np.ascontiguousarray(tables.mT, float)
    usable = (profiles != profiles[..., :1]).any(axis=-1) & prevalent(tables, settings)
    undecided = np.zeros(len(tables), int)
    enough = np.flatnonzero(usable.sum(axis=1) >= estimator.fewest_species).tolist()

    if estimator.is_whole_table:
        estimates: list[dict[str, Floats]] = [{} for _ in tables]
        structures: list[Structure | None] = [None for _ in tables]
        for n in enough:
            offered = {"generator": generator(n), "scale": scale}
            estimates[n], structures[n] = _estimate(choice, profiles[n, usable[n]].T, offered)
        return assemble(estimates, usable, estimator, settings)._replace(structure=structures)
    if estimator.test(settings.test) == "analytic":
        tested = _test_analytically(estimator, profiles, usable, options)
    else:
        tested = _Tested(*np.full((4, *usable.shape, usable.shape[1]), np.nan))
        apply = resolve_name(estimator.measure or "")
        for n in enough:
            source = generator(n)
            measure = apply(profiles[n, usable[n]], source, **options)
            own, undecided[n] = _permute(measure, settings, source)
            for whole, part in zip(tested, own, strict=True):
                whole[n][np.ix_(usable[n], usable[n])] = part
    return _called(tested, settings, undecided)


def _estimate(
    choice: Choice, table: Floats, offered: dict[str, Any]
) -> tuple[dict[str, Floats], Structure | None]:
    """Call a whole-table estimator with those of the offered arguments that it takes."""
    estimator = record(choice)
    function = choice.plugin.load() if choice.plugin else resolve_name(estimator.function or "")
    call = partial(function, **keywords(function, offered), **dict(choice.options))

    def check(given: Any) -> dict[str, Floats]:
        return checked(given, table.shape[1], estimator.directed, estimator.signed)

    given = call(table)
    structure = given.pop("structure") if estimator.unadjusted else None
    parts = check(given)
    if choice.plugin:
        require_selection(lambda shuffled: check(call(shuffled)), table, parts)
    return parts, structure


def _called(tested: _Tested, settings: Inference, undecided: Array) -> Networks:
    q = corrected(tested.p_value, settings)
    edge = np.where(q <= settings.level, tested.side, 0).astype(np.int8)
    return Networks(tested.association, tested.p_value, q, tested.evidence, edge, undecided)


def infer_within(
    table: Floats,
    groups: Sequence[Indices],
    choice: Choice,
    settings: Inference,
    generator: np.random.Generator,
    scale: str,
) -> Networks:
    """One network from one table, whose hosts are compared only within these groups."""
    estimator, species = record(choice), table.shape[1]
    if len(groups) == 1 or species < estimator.fewest_species:
        return infer(table[groups[0]][None], choice, settings, lambda _: generator, scale)
    if estimator.tests and estimator.test(settings.test) == "permutation":
        apply, parts = partial(resolve_name(estimator.measure or ""), **dict(choice.options)), []
        for group in groups:
            usable = np.ptp(table[group], axis=0) > 0
            if usable.sum() >= estimator.fewest_species:
                profiles = np.ascontiguousarray(table[np.ix_(group, usable)].T)
                parts.append((apply(profiles, generator), usable, len(group)))
        if parts:
            tested, undecided = _permute(stratified(parts), settings, generator)
            return _called(_Tested(*np.array(tested)[:, None]), settings, np.array([undecided]))

    function = estimator.function and resolve_name(estimator.function)
    if function and keywords(function, {"groups": groups}):
        joint, structure = _estimate(choice, table, {"scale": scale, "groups": groups})
        found = assemble([joint], np.ones((1, species), bool), estimator, settings)
        return found._replace(structure=[structure])

    whole = Combination(species)
    for group in groups:
        own = infer(table[group][None], choice, settings, lambda _: generator, scale)._asdict()
        matrices = {name: np.nan if part is None else part[0] for name, part in own.items()}
        whole.add(matrices, len(group), estimator.signed)
    return assemble(
        [whole.result(estimator.signed)], np.ones((1, species), bool), estimator, settings
    )


def assemble(
    estimates: list[dict[str, Floats]], usable: Flags, estimator: Estimator, settings: Inference
) -> Networks:
    """From each table's checked matrices over its usable species.

    Its edges are those that it names, or else those that its p-values earn, or else all its
    associations that are not 0.
    """
    shape = (*usable.shape, usable.shape[1])
    association, p, evidence, stability, called = np.full((5, *shape), np.nan)
    for n, own in enumerate(estimates):
        if own:
            cells = ... if usable[n].all() else np.ix_(usable[n], usable[n])
            association[n][cells], p[n][cells] = own["association"], own.get("p_value", np.nan)
            evidence[n][cells] = own.get("evidence", abs(own["association"]))
            stability[n][cells] = own.get("stability", np.nan)
            if "edge" in own or "p_value" not in own:
                called[n][cells] = abs(own.get("edge", own["association"])) > 0
    p = np.maximum(p, np.finfo(float).tiny)
    q = corrected(p, settings, estimator.directed)
    is_edge = np.where(np.isnan(called), q <= settings.level, called > 0) & ~np.isnan(association)
    edge = np.where(is_edge, np.sign(association) if estimator.signed else 1, 0).astype(np.int8)
    stability = stability.astype(np.float32)  # As it is stored.
    return Networks(association, p, q, evidence, edge, np.zeros(len(usable), int), stability)


def corrected(p: Floats, settings: Inference, directed: bool = False) -> Floats:
    q: Floats = resolve_name(CORRECTIONS[settings.correction])(p, directed)
    return q


def prevalent(tables: Array, settings: Inference) -> Flags | bool:
    """Which species of (..., host, species) tables pass the filter."""
    if not settings.min_prevalence:
        return True
    return np.asarray(
        np.count_nonzero(tables, axis=-2) / tables.shape[-2] >= settings.min_prevalence
    )


def _test_analytically(
    estimator: Estimator, profiles: Floats, usable: Flags, options: dict[str, Any]
) -> _Tested:
    associate, test = map(resolve_name, estimator.analytic or ())
    _, species, hosts = profiles.shape
    association = associate(profiles, usable, **options)
    association[:, range(species), range(species)] = np.nan
    p = np.maximum(test(association, hosts, usable), np.finfo(float).tiny)
    return _Tested(association, np.abs(association), p, np.sign(association))


def _permute(
    measure: Measure, settings: Inference, generator: np.random.Generator
) -> tuple[_Tested, int]:
    """One table's results, and how many of its pairs are undecided."""
    from sweep.inference.significance.permutation import (  # Numba is slow to load.
        adaptive_test,
        fixed_test,
    )

    is_tested = ~np.isnan(of_pairs(measure.association))
    pairs = np.array(np.nonzero(np.triu(~np.isnan(measure.association), 1)))

    def whole(values: Floats) -> Floats:
        every = np.full(len(is_tested), np.nan)
        every[is_tested] = values
        return square(every)

    def rejects(p: Floats) -> Flags:
        return np.asarray(corrected(whole(p)[None], settings)[0, *pairs] <= settings.level)

    if settings.permutations:
        null = measure.fixed_null or measure.null
        outcome = fixed_test(null, pairs, settings.permutations, generator)
    else:
        outcome = adaptive_test(measure.null, pairs, settings.max_permutations, generator, rejects)
    by_pair = (measure.association[*pairs], measure.evidence[*pairs], *outcome[:2])
    return _Tested(*map(whole, by_pair)), int(outcome.undecided.sum())
