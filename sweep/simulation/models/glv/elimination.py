"""Sparse LU decomposition, for WIDTH matrices that have the pattern of one set of arcs.

Pivots are the diagonal's, in an order fixed beforehand, so all lanes do the same work. Callers
check their results, and so notice the rare pivot that is too small.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import LaneArray, fill
from sweep.simulation.arcs import Arcs

START, DIAGONAL, END = range(3)


class Pattern(NamedTuple):
    """Where the factors have entries, which are kept row by row in one array."""

    order: Array  # The species, in order of elimination.
    rows: Array  # (species, 3): the entries that are its row's START, DIAGONAL and END.
    columns: Array  # Each entry's column.
    arc_entries: Array  # Each arc's entry.


@lru_cache(maxsize=4)  # One network's hosts ask for it many times in a row.
def pattern_of(arcs: Arcs) -> Pattern:
    """Return the pattern of the factors of any matrix that has these arcs and a diagonal."""
    return _plan(*arcs.for_kernels, arcs.species)


@kernel
def _plan(targets: Array, sources: Array, species: int) -> Pattern:
    """Use Markowitz's order: next comes the species whose elimination can fill fewest entries."""
    filled = np.zeros((species, species), np.bool_)
    in_row, in_column = np.zeros(species, np.intp), np.zeros(species, np.intp)
    for arc in range(len(sources)):
        filled[targets[arc], sources[arc]] = True
        in_row[targets[arc]] += 1
        in_column[sources[arc]] += 1
    order = np.arange(species).astype(np.uintp)
    partners = np.empty(species, np.uintp)
    for done in range(species):
        best = done
        for n in range(done, species):
            i, j = order[n], order[best]
            if in_row[i] * in_column[i] < in_row[j] * in_column[j]:
                best = n
        order[done], order[best] = order[best], order[done]
        pivot = order[done]
        # Each later row that has the pivot's column gains all the columns of the pivot's row.
        count = 0
        for j in order[done + 1 :]:
            if filled[pivot, j]:
                partners[count] = j
                in_column[j] -= 1
                count += 1
        for i in order[done + 1 :]:
            if filled[i, pivot]:
                in_row[i] -= 1
                for j in partners[:count]:
                    if i != j and not filled[i, j]:
                        filled[i, j] = True
                        in_row[i] += 1
                        in_column[j] += 1

    rows, columns = np.empty((species, 3), np.uintp), np.empty(species + filled.sum(), np.uintp)
    arc_entries = np.empty(len(sources), np.uintp)
    entry_of_column = np.empty(species, np.uintp)
    entry = arc = 0
    for i in range(species):
        rows[i, START] = entry
        for j in order:
            if i == j or filled[i, j]:
                columns[entry] = j
                entry_of_column[j] = entry
                entry += 1
        rows[i, DIAGONAL], rows[i, END] = entry_of_column[i], entry
        while targets[arc] == i:
            arc_entries[arc] = entry_of_column[sources[arc]]
            arc += 1
    return Pattern(order, rows, columns, arc_entries)


@inlined
def decompose(
    pattern: Pattern, diagonal: LaneArray, by_arc: LaneArray, factors: LaneArray, work: LaneArray
) -> None:
    """Fill `factors` from the matrix with this diagonal and these values on its arcs.

    The factors' diagonal holds 1 / pivot. `work` is space for one row.
    """
    order, rows, columns, arc_entries = pattern
    for entry in range(len(factors)):
        factors[entry] = fill(0.0)
    for arc in range(len(arc_entries)):
        factors[arc_entries[arc]] = by_arc[arc]
    for i in order:
        for entry in range(rows[i, START], rows[i, END]):
            work[columns[entry]] = factors[entry]
        work[i] = diagonal[i]
        for entry in range(rows[i, START], rows[i, DIAGONAL]):
            k = columns[entry]
            work[k] = multiple = work[k] * factors[rows[k, DIAGONAL]]
            for upper in range(rows[k, DIAGONAL] + np.uintp(1), rows[k, END]):
                work[columns[upper]] = work[columns[upper]] - multiple * factors[upper]
        work[i] = 1.0 / work[i]
        for entry in range(rows[i, START], rows[i, END]):
            factors[entry] = work[columns[entry]]


@inlined
def solve(pattern: Pattern, factors: LaneArray, x: LaneArray) -> None:
    """Turn the right-hand side `x` into the solution, by forward and back substitution."""
    order, rows, columns, _ = pattern
    for i in order:
        total = x[i]
        for entry in range(rows[i, START], rows[i, DIAGONAL]):
            total = total - factors[entry] * x[columns[entry]]
        x[i] = total
    for i in order[::-1]:
        total = x[i]
        for entry in range(rows[i, DIAGONAL] + np.uintp(1), rows[i, END]):
            total = total - factors[entry] * x[columns[entry]]
        x[i] = total * factors[rows[i, DIAGONAL]]
