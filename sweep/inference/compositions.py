"""Measures on centred log ratios, which do not depend on a host's total. Arrays are by species."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.inference.correlation import pearson, pearson_measure
from sweep.inference.nulls import Measure, shuffle_rows
from sweep.inference.spread import each, sources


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


def sizes(profiles: Floats) -> Floats:
    """Shares hide each host's total. This stands for it, if most species are near usual levels.

    It is the median ratio to those levels, over the species that the host has.
    """
    logs = np.log(np.where(profiles > 0, profiles, np.nan))
    totals = np.log(np.where(profiles.any(axis=0), profiles.sum(axis=0), 1))
    for _ in range(3):
        levels = _median(logs - totals)
        totals = _median((logs - levels[:, None]).T)
    return np.asarray(np.exp(totals))


def _median(values: Floats) -> Floats:
    """Of each row, without its NaN. NumPy's takes a row at a time."""
    ordered, count = np.sort(values), (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(count - 1) // 2, count // 2]).clip(0), 1)
    return np.asarray(np.nan_to_num(middle.mean(axis=1)))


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

    def tally(source: np.random.Generator) -> Array:
        shuffled = ratios.copy()
        shuffle_rows(shuffled, source)
        null = np.sort(abs(shuffled @ shuffled.T * scale)[upper])
        return np.asarray(len(null) - null.searchsorted(observed))

    as_large[order] = sum(each(tally, sources(generator, shuffles), "Shuffles"))
    p = np.zeros_like(rho)
    p[upper] = (as_large + 1) / (shuffles * len(order) + 1)
    return {"association": rho, "p_value": p + p.T}
