"""Where sensitivity and precision first reach their targets, as the hosts increase."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sweep.analysis.statistics import mean_and_error
from sweep.arrays import Array, Floats

CLOSE_ENOUGH = 1.06  # The search ends once the answer lies between two numbers with this ratio.
_RESAMPLES = 1000


class Targets(NamedTuple):
    """The mean scores that a survey should reach."""

    sensitivity: float
    precision: float


@dataclass(frozen=True)
class Curve:
    """How one estimator does in one scenario. Each score is (number of hosts, network)."""

    hosts: Array  # The numbers of hosts that were tried, in ascending order.
    sensitivity: Floats
    precision: Floats
    false_edges: Floats
    targets: Targets

    def up_to(self, most: int) -> "Curve":
        """Return the part of the curve with at most this many hosts."""
        kept = self.hosts <= most
        scores = self.sensitivity[kept], self.precision[kept], self.false_edges[kept]
        return Curve(self.hosts[kept], *scores, self.targets)

    def margin(self, networks: Array | slice = slice(None)) -> Floats:
        """Return, by number of hosts, how far the worse of the two means is above its target.

        The means are over these networks. Where no edge was found at all, the margin is -1.
        """
        worse = np.minimum(
            _mean(self.sensitivity[:, networks]) - self.targets.sensitivity,
            _mean(self.precision[:, networks]) - self.targets.precision,
        )
        return np.nan_to_num(worse, nan=-1)

    @property
    def needed(self) -> int | None:
        """Return the fewest hosts tried that reach both targets, or None if no number does."""
        return min(self.hosts[self.margin() >= 0].tolist(), default=None)

    @property
    def too_many(self) -> int | None:
        """Return the first number well above `needed` that misses a target again, if any does.

        That happens because a correlation's precision falls as the hosts increase.
        """
        is_later = self.hosts > 1.2 * (self.needed or math.inf)
        return min(self.hosts[is_later & (self.margin() < 0)].tolist(), default=None)

    def interval(self) -> tuple[int, int | None]:
        """Return a 95% interval for `needed`, from resampling the networks.

        An upper end beyond the numbers that were tried is None.
        """
        networks = self.sensitivity.shape[1]
        resamples = np.random.default_rng(0).integers(networks, size=(_RESAMPLES, networks))
        margins = self.margin(resamples)  # (number of hosts, resample)

        # Each resample's margin crosses 0 between two numbers. Interpolate on a log scale.
        first = (margins >= 0).argmax(axis=0)
        before = np.maximum(first - 1, 0)
        below, above = margins[before, range(_RESAMPLES)], margins[first, range(_RESAMPLES)]
        share = np.divide(-below, above - below, out=np.zeros(_RESAMPLES), where=first > 0)
        logs = np.log(self.hosts)
        crossings = np.exp(logs[before] + share * (logs[first] - logs[before]))
        crossings[(margins < 0).all(axis=0)] = np.inf

        low, high = np.quantile(crossings, [0.025, 0.975], method="nearest").round(6)
        needed = self.needed or 0
        return min(math.ceil(low), needed), None if high == np.inf else max(math.ceil(high), needed)

    @property
    def is_long_enough(self) -> bool:
        """Return whether more hosts would tell no more: the targets are met, or precision falls."""
        # The curve goes one step beyond the answer, so that the interval has an upper end.
        if self.needed and self.needed * 1.5 <= self.hosts[-1]:
            return True
        precision = _mean(self.precision)
        return bool(
            len(self.hosts) > 2
            and _mean(self.sensitivity)[-1] >= self.targets.sensitivity
            and precision[-1] < self.targets.precision
            and precision[-1] < precision[-2] < precision[-3]
        )

    def next_hosts(self) -> int | None:
        """Return a number of hosts that would narrow down the answer, if any would."""
        if self.needed:
            reached = self.margin() >= 0
        else:  # Just where sensitivity is first reached, precision may still be high enough.
            reached = _mean(self.sensitivity) >= self.targets.sensitivity
        if not reached.any() or reached[0]:
            return None
        first = reached.argmax()
        low, high = self.hosts[first - 1], self.hosts[first]
        best_precision = np.nanmax([*_mean(self.precision)[first - 1 : first + 1], 0])
        is_hopeless = not self.needed and best_precision < self.targets.precision
        if is_hopeless or high - low < 2 or high < low * CLOSE_ENOUGH:
            return None
        return round(math.sqrt(low * high))


def _mean(scores: Floats) -> Floats:
    """Return the means over networks, leaving out those that have no score."""
    return mean_and_error(scores).mean
