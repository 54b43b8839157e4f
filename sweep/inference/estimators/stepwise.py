"""Sparse weighted regression of one species on the others, by forward search and pruning."""

import math

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.compiled.kernels import dot, kernel, shared

_PATIENCE = 8  # Steps that the search goes past its best model. Arcs can hide each other.
_CANDIDATES = 200  # The most partners that one search looks through.
_EFFORT = 20_000  # Searches, times the square of the hosts.
_COLLINEAR = 1e-10  # A partner with no more than this share of its variance left adds nothing.


class Partners:
    """All species' (species, host) profiles, as what any one of them can be regressed on."""

    def __init__(self, profiles: Floats) -> None:
        self.profiles, self.are_many = profiles, len(profiles) > _CANDIDATES
        self._squares = profiles**2 if self.are_many else profiles

    def regress(
        self, species: int, weight: Floats, floor: float, earlier: Indices, residual: Floats
    ) -> tuple[Indices, Floats]:
        """As `regress`, over the hosts that have the species.

        Of many partners, the search takes only the `earlier` model's and those that best explain
        its residual (Fan and Lv 2008). The others keep their statistics against that residual.
        """
        present, size = self.profiles[species] > 0, len(self.profiles)
        results, tried = np.full((3, size), np.nan), np.delete(np.arange(size), species)
        if self.are_many:
            results = self._against(residual, weight, present, floor)
            results[:, species] = np.nan
            promise = np.nan_to_num(abs(results[1]), nan=-1)
            promise[earlier], promise[species] = np.inf, -2
            tried = np.sort(np.argsort(-promise, kind="stable")[:_CANDIDATES])
        x = np.ascontiguousarray(self.profiles[tried][:, present])
        chosen, results[:, tried] = regress(
            self.profiles[species, present], x, weight, floor, size - 1
        )
        return tried[chosen], results

    def _against(self, residual: Floats, weight: Floats, present: Flags, floor: float) -> Floats:
        spread_out = np.zeros((2, len(present)))
        residual = residual - np.average(residual, weights=weight)
        spread_out[:, present] = weight, weight * residual
        (total, along), squares = spread_out @ self.profiles.T, self._squares @ spread_out[0]
        length = squares - total**2 / weight.sum()
        length[length <= _COLLINEAR * squares] = np.nan
        variance = max(weight @ residual**2 / (len(residual) - 2), floor)
        freedom = np.full(len(length), len(residual) - 2.0)
        return np.array([along / length, along / np.sqrt(length * variance), freedom])


@kernel
def regress(
    y: Floats, x: Floats, weight: Floats, floor: float, among: int
) -> tuple[Indices, Floats]:
    """y on an intercept and a few rows of x[partner, host], by the extended BIC `among` so many.

    Gives those chosen, and three rows over the partners: the coefficient and its t statistic, in
    that model or if added to it; and the degrees of freedom. The residual variance counts as at
    least `floor`.
    """
    root = np.sqrt(weight)
    table = np.empty((len(x) + 1, len(y)))
    for j in range(len(x) + 1):
        row = y if j == len(x) else x[j]
        table[j] = (row - (row * weight).sum() / weight.sum()) * root
    whole = (table * table).sum(axis=1)
    price = math.log(len(y)) + 2 * math.log(among)

    # With few hosts the best first step often leads astray, and each search is cheap.
    promise = np.array([dot(table[j], table[-1]) ** 2 / (whole[j] + 1e-300) for j in range(len(x))])
    chosen, best = np.empty(0, np.intp), 0.0
    for first in np.argsort(-promise)[: max(1, _EFFORT // len(y) ** 2)]:
        path, gain, is_exact = _search(table.copy(), whole, first, floor, price)
        if gain > best:
            chosen, best = path, gain
        if is_exact:
            break
    while True:
        results = _assess(table.copy(), whole, chosen, floor)
        if not len(chosen):
            return chosen, results
        weakest = chosen[np.abs(results[1][chosen]).argmin()]
        t, freedom = results[1, weakest], results[2, weakest]
        if freedom * math.log1p(t * t / freedom) > price:
            return chosen, results
        chosen = chosen[chosen != weakest]


@shared
def _search(
    rest: Floats, whole: Floats, first: int, floor: float, price: float
) -> tuple[Indices, float, bool]:
    """Add the most helpful partner again and again. Gives the best of those models, how much
    better than none it is, and whether it leaves nothing to explain.
    """
    partners, hosts = len(rest) - 1, rest.shape[1]
    path = np.empty(min(partners, hosts // 2 - 1), np.intp)
    gain, best, size, is_exact = 0.0, 0.0, 0, False
    for step in range(len(path)):
        freedom, error = hosts - step - 2, dot(rest[-1], rest[-1])
        pick, most = -1, 0.0
        for j in range(partners) if step else range(first, first + 1):
            length, along = dot(rest[j], rest[j]), dot(rest[j], rest[-1])
            if length > _COLLINEAR * whole[j] and along * along > most * length:
                pick, most = j, along * along / length
        if pick < 0 or error <= floor * freedom or step >= size + _PATIENCE:
            break
        path[step] = pick
        _project_out(rest, pick, np.empty(len(rest)))
        gain += freedom * math.log(error / max(error - most, floor * freedom)) - price
        if gain > best:
            best, size, is_exact = gain, step + 1, error - most <= floor * freedom
    return path[:size], best, is_exact


@shared
def _project_out(rest: Floats, pick: int, shares: Floats) -> None:
    """Take from every row its part along this one. `shares` gets how much that was."""
    along = rest[pick].copy()
    length = dot(along, along)
    for j in range(len(rest)):
        row = rest[j]
        shares[j] = share = dot(row, along) / length
        for host in range(len(row)):
            row[host] -= share * along[host]


@shared
def _assess(rest: Floats, whole: Floats, chosen: Indices, floor: float) -> Floats:
    size, partners = len(chosen), len(rest) - 1
    shares, lengths = np.empty((size, len(rest))), np.empty(size)
    for step in range(size):
        lengths[step] = dot(rest[chosen[step]], rest[chosen[step]])
        _project_out(rest, chosen[step], shares[step])
    freedom, error = rest.shape[1] - size - 1, dot(rest[-1], rest[-1])

    results = np.full((3, partners), np.nan)
    for j in range(partners):
        length = dot(rest[j], rest[j])
        if length > _COLLINEAR * whole[j]:
            slope = dot(rest[j], rest[-1]) / length
            variance = max((error - slope * slope * length) / (freedom - 1), floor)
            results[0, j], results[1, j] = slope, slope * math.sqrt(length / variance)
            results[2, j] = freedom - 1
    # The chosen are a triangular mix of the orthogonal rows. Its inverse gives their own terms.
    inverse = np.eye(size)
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            inverse[a] -= shares[a, chosen[b]] * inverse[b]
        slope, spread = (inverse[a] * shares[:, -1]).sum(), (inverse[a] ** 2 / lengths).sum()
        results[0, chosen[a]], results[2, chosen[a]] = slope, freedom
        results[1, chosen[a]] = slope / math.sqrt(spread * max(error / freedom, floor))
    return results
