"""How steady the ratio of two species is, with a null that all pairs share."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.pairs import above_diagonal, square
from sweep.inference.significance.shuffles import shuffle_rows
from sweep.inference.spread import each, sources


def proportionality(
    table: Floats, generator: np.random.Generator, shuffles: int, pseudocount: float | str
) -> dict[str, Floats]:
    """ρ = 1 - var(a - b) / (var a + var b), of Erb and Notredame (2016).

    All pairs share one null, so that edges are those past one cut-off in |ρ|, as the method is
    used. A pair's own null would give just the p-values of `clr-pearson`.
    """
    ratios = clr(table.T, pseudocount)
    ratios = np.ascontiguousarray(ratios - ratios.mean(axis=1, keepdims=True))
    upper, spread = above_diagonal(len(ratios)), (ratios**2).sum(axis=1)
    scale = 2 / np.where((both := np.add.outer(spread, spread)) > 1e-20, both, np.inf)
    rho = (ratios @ ratios.T * scale).clip(-1, 1)
    by_pair, order = scale[upper], abs(rho[upper]).argsort()
    observed, as_large = abs(rho[upper])[order] - 1e-12, np.zeros(len(order))

    def tally(source: np.random.Generator) -> Array:
        shuffled = ratios.copy()
        shuffle_rows(shuffled, source)
        null = np.sort(abs((shuffled @ shuffled.T)[upper]) * by_pair)
        # A stable sort merges two runs in one pass, which is far quicker than searching.
        places = np.flatnonzero(np.append(observed, null).argsort(kind="stable") < len(null))
        return len(null) - places + np.arange(len(null))

    as_large[order] = sum(each(tally, sources(generator, shuffles), "Shuffles"))
    return {"association": rho, "p_value": square((as_large + 1) / (shuffles * len(order) + 1))}
