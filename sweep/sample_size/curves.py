"""Where sensitivity and precision first reach their targets, as the hosts increase."""

import math
from dataclasses import dataclass

import numpy as np

from sweep.analysis.statistics import mean_and_error
from sweep.arrays import Array, Floats

CLOSE_ENOUGH = 1.06  # Of two numbers of hosts, between which the answer lies.
_RESAMPLES = 1000


@dataclass(frozen=True)
class Curve:
    """One estimator in one scenario. Scores are (number of hosts, network)."""

    hosts: Array  # Ascending.
    sensitivity: Floats
    precision: Floats
    false_edges: Floats
    targets: tuple[float, float]

    def up_to(self, most: int) -> "Curve":
        kept = self.hosts <= most
        scores = self.sensitivity[kept], self.precision[kept], self.false_edges[kept]
        return Curve(self.hosts[kept], *scores, self.targets)

    def margin(self, networks: Array | slice = slice(None)) -> Floats:
        """How far the worse of the two means is above its target. With no edges at all, -1."""
        scores = (self.sensitivity, self.precision)
        means = (
            mean_and_error(score[:, networks])[0] - t
            for score, t in zip(scores, self.targets, strict=True)
        )
        return np.asarray(np.nan_to_num(np.minimum(*means), nan=-1))

    @property
    def needed(self) -> int | None:
        """The fewest hosts tried that reach both."""
        reached = self.margin() >= 0
        return int(self.hosts[reached.argmax()]) if reached.any() else None

    @property
    def too_many(self) -> int | None:
        """The first number well past that at which one fails, as a correlation's precision does."""
        later = (self.margin() < 0) & (self.hosts > 1.2 * (self.needed or math.inf))
        return int(self.hosts[later.argmax()]) if later.any() else None

    def interval(self) -> tuple[int, int | None]:
        """Of 95%, from resampling the networks. An upper end beyond those tried is None."""
        count = self.sensitivity.shape[1]
        margins = self.margin(np.random.default_rng(0).integers(count, size=(_RESAMPLES, count)))
        first, places = (margins >= 0).argmax(axis=0), np.log(self.hosts)
        before = np.maximum(first - 1, 0)
        below, above = (margins[n, range(_RESAMPLES)] for n in (before, first))
        share = np.divide(-below, above - below, out=np.zeros(_RESAMPLES), where=first > 0)
        crossings = np.exp(places[before] + share * (places[first] - places[before]))
        crossings[(margins < 0).all(axis=0)] = np.inf
        low, high = np.quantile(crossings, [0.025, 0.975], method="nearest").round(6)
        needed = self.needed or 0
        return min(math.ceil(low), needed), None if high == np.inf else max(math.ceil(high), needed)

    @property
    def is_settled(self) -> bool:
        """Whether more hosts would tell no more: the targets are met, or precision is falling."""
        sensitivity, precision = (mean_and_error(s)[0] for s in (self.sensitivity, self.precision))
        is_past = len(self.hosts) > 2 and sensitivity[-1] >= self.targets[0]
        is_past = (
            is_past
            and self.targets[1] > precision[-1]
            and precision[-1] < precision[-2] < precision[-3]
        )
        # One step beyond, so that the interval has an upper end.
        return bool(is_past or (self.needed or math.inf) * 1.5 <= self.hosts.max(initial=0))

    def next_hosts(self) -> int | None:
        """A number that would narrow down the answer, if any would."""
        is_sensitive = mean_and_error(self.sensitivity)[0] >= self.targets[0]
        # Where sensitivity is first reached, precision may still be high enough.
        reached = self.margin() >= 0 if self.needed else is_sensitive
        if not (reached.any() and (first := int(reached.argmax()))):
            return None
        low, high = self.hosts[first - 1], self.hosts[first]
        precision = mean_and_error(self.precision)[0]
        is_hopeless = (
            not self.needed
            and not np.nanmax([*precision[first - 1 : first + 1], 0]) >= self.targets[1]
        )
        if is_hopeless or high - low < 2 or high < low * CLOSE_ENOUGH:
            return None
        return round(math.sqrt(low * high))
