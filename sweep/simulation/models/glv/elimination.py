"""Sparse LU decomposition, for WIDTH matrices that have the pattern of one set of arcs.

Pivots are the diagonal's, in an order fixed beforehand, so all lanes do the same work. Callers
check their results, and so notice the rare pivot that is too small.
"""

import numpy as np

from sweep.arrays import Array
from sweep.compiled.kernels import inlined, kernel
from sweep.compiled.lanes import LaneArray, fill

# The species in order of elimination; where each one's row starts, has its diagonal, and ends
# among the entries; each entry's column; and each arc's entry.
Pattern = tuple[Array, Array, Array, Array]
START, DIAGONAL, END = range(3)


@kernel
def plan_elimination(targets: Array, sources: Array, species: int) -> Pattern:
    """Markowitz's order: next comes the species whose elimination can fill the fewest entries."""
    filled = np.zeros((species, species), np.bool_)
    in_row, in_column = np.zeros(species, np.intp), np.zeros(species, np.intp)
    for arc in range(len(sources)):
        filled[targets[arc], sources[arc]] = True
        in_row[targets[arc]] += 1
        in_column[sources[arc]] += 1
    order = np.arange(species).astype(np.uintp)
    partners, size = np.empty(species, np.uintp), species + len(sources)
    for done in range(species):
        best = done
        for n in range(done, species):
            i, j = order[n], order[best]
            if in_row[i] * in_column[i] < in_row[j] * in_column[j]:
                best = n
        pivot, order[best] = order[best], order[done]
        order[done], count = pivot, 0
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
                        size += 1

    rows, columns = np.empty((species, 3), np.uintp), np.empty(size, np.uintp)
    places, entry_of = np.empty(len(sources), np.uintp), np.empty(species, np.uintp)
    entry = arc = 0
    for i in range(species):
        rows[i, START] = entry
        for j in order:
            if i == j or filled[i, j]:
                columns[entry], entry_of[j] = j, entry
                entry += 1
        rows[i, DIAGONAL], rows[i, END] = entry_of[i], entry
        while targets[arc] == i:
            places[arc] = entry_of[sources[arc]]
            arc += 1
    return order, rows, columns, places


@inlined
def decompose(
    pattern: Pattern, diagonal: LaneArray, by_arc: LaneArray, entries: LaneArray, work: LaneArray
) -> None:
    """Fill `entries` with the factors of this matrix. Their diagonal holds 1 / pivot."""
    order, rows, columns, places = pattern
    for entry in range(len(entries)):
        entries[entry] = fill(0.0)
    for arc in range(len(places)):
        entries[places[arc]] = by_arc[arc]
    for i in order:
        for entry in range(rows[i, START], rows[i, END]):
            work[columns[entry]] = entries[entry]
        work[i] = diagonal[i]
        for entry in range(rows[i, START], rows[i, DIAGONAL]):
            k = columns[entry]
            work[k] = factor = work[k] * entries[rows[k, DIAGONAL]]
            for upper in range(rows[k, DIAGONAL] + np.uintp(1), rows[k, END]):
                work[columns[upper]] = work[columns[upper]] - factor * entries[upper]
        work[i] = 1.0 / work[i]
        for entry in range(rows[i, START], rows[i, END]):
            entries[entry] = work[columns[entry]]


@inlined
def solve(pattern: Pattern, entries: LaneArray, x: LaneArray) -> None:
    """Turn a right-hand side into its solution."""
    order, rows, columns, _ = pattern
    for i in order:
        total = x[i]
        for entry in range(rows[i, START], rows[i, DIAGONAL]):
            total = total - entries[entry] * x[columns[entry]]
        x[i] = total
    for i in order[::-1]:
        total = x[i]
        for entry in range(rows[i, DIAGONAL] + np.uintp(1), rows[i, END]):
            total = total - entries[entry] * x[columns[entry]]
        x[i] = total * entries[rows[i, DIAGONAL]]
