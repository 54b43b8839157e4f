"""The lasso and the graphical lasso, which find a sparse network from a correlation matrix.

Both regress each species on all the others, with a penalty on the sum of the coefficients' absolute
values. That makes most coefficients exactly 0, and the rest are the edges. The regressions are
solved by coordinate descent. Each fit starts from the one before, so a path of falling penalties
costs little more than its last fit.
"""

import numpy as np

from sweep.arrays import Floats
from sweep.compiled.kernels import kernel, subroutine

_TOLERANCE = 1e-5  # A fit ends with a pass that changes no coefficient or covariance by this much.
_MOST_PASSES = 10_000


class Neighbourhoods:
    """Each species' lasso regression on the others (Meinshausen and Bühlmann 2006)."""

    def __init__(self, correlation: Floats, tolerance: float = _TOLERANCE) -> None:
        self.correlation = correlation
        self.tolerance = tolerance
        self.coefficients = np.zeros_like(correlation)  # Each row is one species' regression.

    def fit(self, penalty: float) -> None:
        """Update the coefficients to those of this penalty."""
        _regress_each(self.correlation, penalty, self.tolerance, self.coefficients)

    @property
    def association(self) -> Floats:
        """The larger of each pair's two coefficients, so that either one makes an edge."""
        forward, backward = np.triu(self.coefficients), np.triu(self.coefficients.T)
        larger = np.where(abs(forward) >= abs(backward), forward, backward)
        return larger + larger.T


class Glasso(Neighbourhoods):
    """A sparse estimate of the inverse covariance matrix (Friedman, Hastie and Tibshirani 2008).

    The diagonal is penalised too, as in their paper, so the estimate exists even with more species
    than hosts.
    """

    def __init__(self, correlation: Floats, tolerance: float = _TOLERANCE) -> None:
        super().__init__(correlation, tolerance)
        # The path starts at a penalty of 1, which leaves no edge.
        self._penalty = 1.0
        self.covariance = np.diag(correlation.diagonal() + self._penalty)

    def fit(self, penalty: float) -> None:
        """Update the coefficients and the covariance to those of this penalty."""
        # The starting point lies on the line from the last solution to the data. So it is positive
        # definite, and within the new penalty of the data, as the method needs.
        self.covariance -= self.correlation
        self.covariance *= penalty / self._penalty
        self.covariance += self.correlation
        self._penalty = penalty
        _glasso(self.correlation, penalty, self.tolerance, self.coefficients, self.covariance)

    @property
    def association(self) -> Floats:
        """The partial correlations, each the geometric mean of a pair's two coefficients."""
        forward, backward = self.coefficients, self.coefficients.T
        # The two have the same sign, but for errors within the tolerance, which can leave one at 0.
        return np.sign(forward + backward) * np.sqrt(abs(forward * backward))


@kernel
def _regress_each(
    correlation: Floats, penalty: float, tolerance: float, coefficients: Floats
) -> None:
    for species in range(len(correlation)):
        _lasso(correlation, correlation, species, penalty, tolerance, coefficients[species])


@kernel
def _glasso(
    correlation: Floats, penalty: float, tolerance: float, coefficients: Floats, covariance: Floats
) -> None:
    """Update each species' covariances from its regression, in turn, until they settle."""
    change = 1.0
    for _ in range(_MOST_PASSES):
        # While the covariance still moves much, exact regressions on it would be wasted.
        lasso_tolerance = max(tolerance, 0.01 * min(change, penalty))
        change = 0.0
        for i in range(len(correlation)):
            fitted = _lasso(covariance, correlation, i, penalty, lasso_tolerance, coefficients[i])
            fitted[i] = covariance[i, i]
            for j in range(len(fitted)):
                change = max(change, abs(fitted[j] - covariance[i, j]))
                covariance[i, j] = covariance[j, i] = fitted[j]
        if change < tolerance and lasso_tolerance == tolerance:
            break


@subroutine
def _lasso(
    covariance: Floats,
    correlation: Floats,
    species: int,
    penalty: float,
    tolerance: float,
    beta: Floats,
) -> Floats:
    """Update one species' coefficients β in place, and return the covariances Wβ that they imply.

    This minimises β'Wβ / 2 - β'r + penalty Σ|β|, where W is the `covariance` and r the species' row
    of `correlation`. Its coefficient on itself stays 0.
    """
    target = correlation[species]
    fitted = np.empty(len(beta))
    active = np.empty(len(beta), np.intp)
    for passes in range(_MOST_PASSES):
        fitted[:] = 0
        for j in range(len(beta)):
            if beta[j] != 0:
                coefficient, row = beta[j], covariance[j]
                for k in range(len(beta)):
                    fitted[k] += coefficient * row[k]

        # The active partners are those in the model, and those that the penalty cannot keep out.
        count = 0
        largest_excess = 0.0
        for j in range(len(beta)):
            excess = abs(target[j] - fitted[j]) - penalty
            if j != species and (beta[j] != 0 or excess > 0):
                active[count] = j
                count += 1
                if beta[j] == 0:
                    largest_excess = max(largest_excess, excess)
        if count == 0 or (passes > 0 and largest_excess < tolerance):
            break

        # They are few, so they are copied side by side, where many passes over them are quick.
        block = np.empty((count, count))
        unexplained, active_beta = np.empty(count), np.empty(count)
        for a in range(count):
            j = active[a]
            unexplained[a], active_beta[a] = target[j] - fitted[j], beta[j]
            row = covariance[j]
            for b in range(count):
                block[a, b] = row[active[b]]
        _descend(block, unexplained, active_beta, penalty, tolerance)
        for a in range(count):
            beta[active[a]] = active_beta[a]
    return fitted


@subroutine
def _descend(
    covariance: Floats, unexplained: Floats, beta: Floats, penalty: float, tolerance: float
) -> None:
    """Set each coefficient in turn to its best value given the others, until they settle.

    `unexplained` is r - Wβ, in the terms of `_lasso`, and is kept up to date.
    """
    for _ in range(_MOST_PASSES):
        largest_step = 0.0
        for a in range(len(beta)):
            row = covariance[a]
            unpenalised = unexplained[a] + row[a] * beta[a]
            # Soft thresholding: the penalty moves it towards 0, but never past it.
            best = (unpenalised - min(max(unpenalised, -penalty), penalty)) / row[a]
            step = best - beta[a]
            if step != 0:
                beta[a] = best
                largest_step = max(largest_step, abs(step))
                for b in range(len(beta)):
                    unexplained[b] -= step * row[b]
        if largest_step < tolerance:
            break
