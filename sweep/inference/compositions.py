"""Measures on centred log ratios, which do not depend on a host's total. Arrays are by species."""

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.correlation import pearson, pearson_measure
from sweep.inference.nulls import Measure, shuffle_rows


def clr(profiles: Floats, pseudocount: float | str = "auto") -> Floats:
    """Of a (species, host) table, in which a negative measurement counts as 0.

    Counts get 1 added, and other tables with a zero their smallest positive value.
    """
    values = np.maximum(profiles, 0)
    if isinstance(pseudocount, str):
        is_counts = (values == values.round()).all()
        pseudocount = 1 if is_counts else 0 if values.all() else values[values > 0].min()
    logs = np.log(values + pseudocount)
    return np.asarray(logs - logs.mean(axis=0))


def clr_pearson(tables: Floats, usable: Flags, pseudocount: float | str) -> Floats:
    ratios = np.zeros_like(tables)
    for table, own, some in zip(tables, ratios, usable, strict=True):
        if some.sum() > 2:
            own[some] = clr(table[some], pseudocount)
    return pearson(ratios, usable & (np.ptp(ratios, axis=-1) > 1e-12))


def clr_measure(profiles: Floats, source: np.random.Generator, pseudocount: float | str) -> Measure:
    return pearson_measure(clr(profiles, pseudocount), source)


def proportionality(
    table: Floats, generator: np.random.Generator, shuffles: int, pseudocount: float | str
) -> dict[str, Floats]:
    """ρ = 1 - var(a - b) / (var a + var b), of Erb and Notredame (2016).

    All pairs share one null, so that edges are those past one cut-off in |ρ|, as the method is
    used. A pair's own null would give just the p-values of `clr-pearson`.
    """
    ratios = clr(table.T, pseudocount)
    ratios = np.ascontiguousarray(ratios - ratios.mean(axis=1, keepdims=True))
    upper, spread = np.triu_indices(len(ratios), 1), (ratios**2).sum(axis=1)
    scale = 2 / np.where((both := np.add.outer(spread, spread)) > 1e-20, both, np.inf)
    rho = (ratios @ ratios.T * scale).clip(-1, 1)
    order = abs(rho[upper]).argsort()
    observed, as_large = abs(rho[upper])[order] - 1e-12, np.zeros(len(order))
    for _ in range(shuffles):
        shuffle_rows(ratios, generator)
        null = np.sort(abs(ratios @ ratios.T * scale)[upper])
        as_large[order] += len(null) - null.searchsorted(observed)
    p = np.zeros_like(rho)
    p[upper] = (as_large + 1) / (shuffles * len(order) + 1)
    return {"association": rho, "p_value": p + p.T}
