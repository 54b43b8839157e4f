"""The lasso and the graphical lasso, by coordinate descent on a correlation matrix.

Each fit starts from the last, so a path of falling penalties costs little more than its end.
"""

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.compiled.kernels import kernel, shared

TOLERANCE = 1e-5  # The largest change of a coefficient or a covariance in a sweep that is the last.
_MOST_SWEEPS = 10_000


class Neighbourhoods:
    """Each species' lasso regression on the others (Meinshausen and Bühlmann 2006)."""

    def __init__(self, correlation: Floats, tolerance: float = TOLERANCE) -> None:
        self.correlation, self.tolerance = correlation, tolerance
        self.coefficients = np.zeros_like(correlation)  # A row for each species.

    def fit(self, penalty: float) -> None:
        _regress_each(self.correlation, penalty, self.tolerance, self.coefficients)

    @property
    def association(self) -> Floats:
        """The larger of a pair's two coefficients, so that either one makes an edge."""
        there, back = np.triu(self.coefficients), np.triu(self.coefficients.T)
        upper = np.where(abs(there) >= abs(back), there, back)
        return np.asarray(upper + upper.T)


class Glasso(Neighbourhoods):
    """The sparse inverse covariance (Friedman, Hastie and Tibshirani 2008).

    The diagonal is penalised too, as in their paper, so it exists with more species than hosts.
    """

    def __init__(self, correlation: Floats, tolerance: float = TOLERANCE) -> None:
        super().__init__(correlation, tolerance)
        self.covariance, self._penalty = np.diag(correlation.diagonal() + 1), 1.0

    def fit(self, penalty: float) -> None:
        # On the line from the last solution to the data: positive definite, and within the penalty.
        self.covariance -= self.correlation
        self.covariance *= penalty / self._penalty
        self.covariance += self.correlation
        self._penalty = penalty
        _glasso(self.correlation, penalty, self.tolerance, self.coefficients, self.covariance)

    @property
    def association(self) -> Floats:
        """Partial correlations."""
        there, back = self.coefficients, self.coefficients.T
        # They differ only within the tolerance, in which one of them may be 0.
        return np.asarray(np.sign(there + back) * np.sqrt(abs(there * back)))


@kernel
def _regress_each(correlation: Floats, penalty: float, tolerance: float, betas: Floats) -> None:
    size = len(correlation)
    fitted, active, room = np.empty(size), np.empty(size, np.intp), np.empty((size + 2) * size)
    for i in range(size):
        _lasso(correlation, correlation[i], i, penalty, tolerance, betas[i], fitted, active, room)


@kernel
def _glasso(
    correlation: Floats, penalty: float, tolerance: float, betas: Floats, covariance: Floats
) -> None:
    size = len(correlation)
    fitted, active, room = np.empty(size), np.empty(size, np.intp), np.empty((size + 2) * size)
    change = 1.0
    for _ in range(_MOST_SWEEPS):
        # While the covariance still moves much, exact regressions on it would be wasted.
        inner, change = max(tolerance, 0.01 * min(change, penalty)), 0.0
        for i in range(size):
            _lasso(covariance, correlation[i], i, penalty, inner, betas[i], fitted, active, room)
            fitted[i] = covariance[i, i]
            for j in range(size):
                change = max(change, abs(fitted[j] - covariance[i, j]))
                covariance[i, j] = covariance[j, i] = fitted[j]
        if change < tolerance and inner == tolerance:
            break


@shared
def _lasso(
    gram: Floats,
    target: Floats,
    skipped: int,
    penalty: float,
    tolerance: float,
    beta: Floats,
    fitted: Floats,
    active: Indices,
    room: Floats,
) -> None:
    """Minimise β'Gβ / 2 - β't + penalty |β|, with one coefficient held at 0. `fitted` gets Gβ."""
    size, is_fitted = len(beta), False
    for _ in range(_MOST_SWEEPS):
        fitted[:] = 0
        for j in range(size):
            if beta[j] != 0:
                weight, row = beta[j], gram[j]
                for k in range(size):
                    fitted[k] += weight * row[k]
        count, worst = 0, 0.0
        for j in range(size):
            excess = abs(target[j] - fitted[j]) - penalty
            if j != skipped and (beta[j] != 0 or excess > 0):
                active[count] = j
                count += 1
                worst = max(worst, excess if beta[j] == 0 else 0.0)
        if count == 0 or (is_fitted and worst < tolerance):
            break
        # The few that can matter are copied side by side, and then swept many times.
        block = room[: count * count].reshape(count, count)
        rest, own = room[size * size : size * size + count], room[size * size + size :][:count]
        for a in range(count):
            rest[a], own[a] = target[active[a]] - fitted[active[a]], beta[active[a]]
            row = gram[active[a]]
            for b in range(count):
                block[a, b] = row[active[b]]
        _descend(block, rest, own, penalty, tolerance)
        for a in range(count):
            beta[active[a]] = own[a]
        is_fitted = True


@shared
def _descend(gram: Floats, rest: Floats, beta: Floats, penalty: float, tolerance: float) -> None:
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for a in range(len(beta)):
            row = gram[a]
            free = rest[a] + row[a] * beta[a]
            new = (free - min(max(free, -penalty), penalty)) / row[a]
            step = new - beta[a]
            if step != 0:
                beta[a], largest = new, max(largest, abs(step))
                for b in range(len(beta)):
                    rest[b] -= step * row[b]
        if largest < tolerance:
            break
