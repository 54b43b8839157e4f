"""Stepwise weighted regression of one species' abundance on those of a few partners.

A forward search adds the most helpful partner again and again. The best model on its way is kept,
and partners that later ones have made needless are then dropped from it. Models are compared by the
extended Bayesian information criterion (BIC), which allows for the number of partners on offer.

The fits use Gram-Schmidt orthogonalisation. They work on a table with a row for each partner and a
last row for the species. When a partner enters the model, its part is taken out of every row, so
the last row is always the model's residual.
"""

import math
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.compiled.kernels import dot, kernel, subroutine

COLLINEAR = 1e-10  # A predictor adds nothing if others leave only this share of its squares.
_STEPS_PAST_BEST = 8  # The search goes on past its best model, since arcs can hide each other.
_MOST_CANDIDATES = 200  # The partners that one search looks through.
_EFFORT = 20_000  # The number of searches is this over the square of the number of hosts.


class Regression(NamedTuple):
    """A species' regression on the partners that were chosen for it."""

    chosen: Indices
    # Every partner's coefficient: in the model if it was chosen, and otherwise if it were added.
    # It is NaN for a partner that could add nothing.
    slopes: Floats
    t: Floats  # The t statistic of each chosen partner.


def bic_penalty(hosts: int, partners: int) -> float:
    """Return what the extended BIC charges for each term, when there are so many to choose from."""
    return math.log(hosts) + 2 * math.log(partners)


class Partners:
    """The (species, host) abundances of a table, on which any one species can be regressed."""

    def __init__(self, profiles: Floats) -> None:
        self.profiles = profiles
        self.are_screened = len(profiles) > _MOST_CANDIDATES
        self._squares = profiles**2

    def regress(
        self,
        species: int,
        weight: Floats,
        least_variance: float,
        earlier: Indices,
        residual: Floats,
    ) -> tuple[Indices, Floats]:
        """Return the `chosen` partners and `slopes` of a weighted regression of one species.

        It is over the hosts that have the species, and the residual variance counts as at least
        `least_variance`. Among many species, the search looks only at the `earlier` model's
        partners, and at those that best explain that model's `residual` (Fan and Lv 2008). The
        others get their slopes against that residual.
        """
        present = self.profiles[species] > 0
        total = len(self.profiles)
        if self.are_screened:
            slopes, t = self._regress_on_each(residual, weight, present, least_variance)
            priority = np.nan_to_num(abs(t), nan=-1)
            priority[earlier] = np.inf
            priority[species] = -np.inf
            candidates = np.sort(np.argsort(-priority, kind="stable")[:_MOST_CANDIDATES])
        else:
            slopes = np.empty(total)
            candidates = np.delete(np.arange(total), species)
        y = self.profiles[species, present]
        x = np.ascontiguousarray(self.profiles[candidates][:, present])
        fit = regress(y, x, weight, least_variance, bic_penalty(len(y), total - 1))
        slopes[candidates] = fit.slopes
        slopes[species] = np.nan
        return candidates[fit.chosen], slopes

    def _regress_on_each(
        self, residual: Floats, weight: Floats, present: Flags, least_variance: float
    ) -> tuple[Floats, Floats]:
        """Return the slope and the t statistic of the residual on each species alone."""
        residual = residual - np.average(residual, weights=weight)
        # Giving the other hosts a weight of 0 saves copying the table without them.
        weighted = np.zeros((2, len(present)))
        weighted[:, present] = weight, weight * residual
        sums, products = weighted @ self.profiles.T
        raw_squares = self._squares @ weighted[0]
        squares = raw_squares - sums**2 / weight.sum()
        squares[squares <= COLLINEAR * raw_squares] = np.nan
        variance = max(weight @ residual**2 / (len(residual) - 2), least_variance)
        return products / squares, products / np.sqrt(squares * variance)


@kernel
def regress(
    y: Floats, x: Floats, weight: Floats, least_variance: float, penalty: float
) -> Regression:
    """Regress y on an intercept and a few rows of the (partner, host) array x.

    A partner is worth having if it raises twice the log likelihood by more than `penalty`. The
    residual variance counts as at least `least_variance`.
    """
    # Centring takes care of the intercept, and scaling by this root takes care of the weights.
    root_weight = np.sqrt(weight)
    table = np.empty((len(x) + 1, len(y)))
    for j in range(len(table)):
        row = x[j] if j < len(x) else y
        table[j] = (row - (row * weight).sum() / weight.sum()) * root_weight
    full_squares = (table * table).sum(axis=1)

    # With few hosts the best first partner often leads astray, and a search is cheap. So several
    # searches are made, from the partners that explain most on their own.
    explained = [dot(table[j], table[-1]) ** 2 / (full_squares[j] + 1e-300) for j in range(len(x))]
    chosen, best_gain = np.empty(0, np.intp), 0.0
    for first in np.argsort(-np.array(explained))[: max(1, _EFFORT // len(y) ** 2)]:
        found, gain, is_exact = _search(table.copy(), full_squares, first, least_variance, penalty)
        if gain > best_gain:
            chosen, best_gain = found, gain
        if is_exact:
            break

    # The weakest partner is dropped for as long as it is not worth its penalty.
    while True:
        fit = _fit(table.copy(), full_squares, chosen, least_variance)
        if not len(chosen):
            return fit
        weakest = np.abs(fit.t).argmin()
        freedom = len(y) - len(chosen) - 1
        if freedom * math.log1p(fit.t[weakest] ** 2 / freedom) > penalty:
            return fit
        chosen = chosen[chosen != chosen[weakest]]


@subroutine
def _search(
    table: Floats, full_squares: Floats, first: int, least_variance: float, penalty: float
) -> tuple[Indices, float, bool]:
    """Start with the partner `first`, and then add the most helpful one again and again.

    Return the partners of the best model on the way, how much better its BIC is than that of no
    partners, and whether it leaves nothing to explain. The table is used up.
    """
    partners, hosts = len(table) - 1, table.shape[1]
    path = np.empty(min(partners, hosts // 2 - 1), np.intp)
    gain = 0.0
    best_gain, best_size, is_exact = 0.0, 0, False
    for step in range(len(path)):
        candidates = range(first, first + 1) if step == 0 else range(partners)
        pick, explained = -1, 0.0
        for j in candidates:
            squares, product = dot(table[j], table[j]), dot(table[j], table[-1])
            if squares > COLLINEAR * full_squares[j] and product * product > explained * squares:
                pick, explained = j, product * product / squares
        freedom = hosts - step - 2
        error, least_error = dot(table[-1], table[-1]), least_variance * freedom
        if pick < 0 or error <= least_error or step >= best_size + _STEPS_PAST_BEST:
            break
        path[step] = pick
        project_out(table, pick)
        gain += freedom * math.log(error / max(error - explained, least_error)) - penalty
        if gain > best_gain:
            best_gain, best_size, is_exact = gain, step + 1, error - explained <= least_error
    return path[:best_size], best_gain, is_exact


@subroutine
def _fit(table: Floats, full_squares: Floats, chosen: Indices, least_variance: float) -> Regression:
    """Return the regression on just the chosen partners. The table is used up."""
    size = len(chosen)
    step_squares = np.empty(size)
    step_slopes = np.empty((size, len(table)))
    for step, partner in enumerate(chosen):
        step_squares[step] = dot(table[partner], table[partner])
        step_slopes[step] = project_out(table, partner)
    variance = max(dot(table[-1], table[-1]) / (table.shape[1] - size - 1), least_variance)

    # For a partner outside the model, what is left of it is compared with the residual.
    slopes = np.full(len(table) - 1, np.nan)
    for j in range(len(slopes)):
        squares = dot(table[j], table[j])
        if squares > COLLINEAR * full_squares[j]:
            slopes[j] = dot(table[j], table[-1]) / squares

    # The chosen partners are a triangular mix of the orthogonal rows that were taken out. The
    # inverse of that mix turns the slopes on those rows into slopes on the partners.
    t = np.empty(size)
    inverse = np.eye(size)
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            inverse[a] -= step_slopes[a, chosen[b]] * inverse[b]
        slopes[chosen[a]] = (inverse[a] * step_slopes[:, -1]).sum()
        t[a] = slopes[chosen[a]] / math.sqrt((inverse[a] ** 2 / step_squares).sum() * variance)
    return Regression(chosen, slopes, t)


@subroutine
def project_out(table: Floats, pick: int) -> Floats:
    """Replace every row by its residual from a regression on row `pick`, and return the slopes."""
    predictor = table[pick].copy()
    squares = dot(predictor, predictor)
    slopes = np.empty(len(table))
    for j in range(len(table)):
        row = table[j]
        slopes[j] = slope = dot(row, predictor) / squares
        for host in range(len(row)):
            row[host] -= slope * predictor[host]
    return slopes
