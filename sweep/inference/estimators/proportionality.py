"""Proportionality, which is how steady the ratio of two species is."""

import numpy as np

from sweep.arrays import Array, Floats
from sweep.inference.estimators.compositions import clr
from sweep.inference.pairs import above_diagonal, pairs_to_matrix
from sweep.inference.significance.shuffles import shuffle_rows
from sweep.inference.spread import generators_for_parts, map_parts


def proportionality(
    table: Floats, generator: np.random.Generator, shuffles: int, pseudocount: float | str
) -> dict[str, Floats]:
    """Return each pair's ρ (Erb and Notredame 2016), and its p-value from so many shuffled tables.

    ρ = 1 - var(a - b) / (var a + var b), where a and b are the two species' centred log ratios. All
    pairs share one null, so that edges are those past one cut-off in |ρ|, as the method is used. A
    null for each pair would give just the p-values of `clr-pearson`.
    """
    ratios = clr(table.T, pseudocount)
    ratios = np.ascontiguousarray(ratios - ratios.mean(axis=1, keepdims=True))
    squares = (ratios**2).sum(axis=1)
    summed_squares = np.add.outer(squares, squares)
    factor = 2 / np.where(summed_squares > 1e-20, summed_squares, np.inf)  # From products to ρ.
    rho = (ratios @ ratios.T * factor).clip(-1, 1)

    upper = above_diagonal(len(ratios))
    pair_factors = factor[upper]
    order = abs(rho[upper]).argsort()  # Searching is far quicker for values that are in order.
    observed = abs(rho[upper])[order] - 1e-12  # A value that is equal but for rounding counts.

    def count_as_large(generator: np.random.Generator) -> Array:
        """For each pair, count the pairs of one shuffled table whose |ρ| is as large."""
        shuffled = ratios.copy()
        shuffle_rows(shuffled, generator)
        null = np.sort(abs((shuffled @ shuffled.T)[upper]) * pair_factors)
        return len(null) - null.searchsorted(observed)

    generators = generators_for_parts(generator, shuffles)
    as_large = np.zeros(len(order))
    as_large[order] = sum(map_parts(count_as_large, generators, "Shuffles"))
    return {
        "association": rho,
        "p_value": pairs_to_matrix((as_large + 1) / (shuffles * len(order) + 1)),
    }
