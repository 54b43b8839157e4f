"""One network from groups of hosts, such as habitats, each compared only within itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from sweep.arrays import Flags, Floats, Indices
from sweep.inference.significance.nulls import Measure, Null

Part = tuple[Measure, Flags, int]  # A group's measure, the species that it covers, and its hosts.


def stratified(parts: Sequence[Part]) -> Measure:
    """The mean of the groups' statistics, by their hosts. Its null shuffles within each."""

    def mean(name: str) -> Floats:
        whole = np.full((len(parts[0][1]),) * 2, np.nan)
        total, hosts = np.zeros((2, *whole.shape))
        for measure, usable, count in parts:
            own = getattr(measure, name)
            total[np.ix_(usable, usable)] += count * np.nan_to_num(own)
            hosts[np.ix_(usable, usable)] += count * ~np.isnan(own)
        return np.asarray(np.divide(total, hosts, out=whole, where=hosts > 0))

    fixed = [measure.fixed_null or measure.null for measure, _, _ in parts]
    nulls = (_summed(parts, some) for some in ([measure.null for measure, _, _ in parts], fixed))
    return Measure(mean("association"), mean("evidence"), *nulls)


def _summed(parts: Sequence[Part], nulls: Sequence[Null]) -> Null:
    def within(first: Indices, second: Indices) -> list[tuple[Null, Flags, Indices, Indices, int]]:
        """For each group: which of the pairs it has, and their places among its own species."""
        found = []
        for (measure, usable, hosts), null in zip(parts, nulls, strict=True):
            places, has = usable.cumsum() - 1, usable[first] & usable[second]
            has[has] = ~np.isnan(measure.association[places[first[has]], places[second[has]]])
            if has.any():
                found.append((null, has, places[first[has]], places[second[has]], hosts))
        return found

    def observe(first: Indices, second: Indices) -> tuple[Floats, Floats]:
        total, slack = np.zeros((2, len(first)))
        for null, has, one, other, hosts in within(first, second):
            values, error = null.observe(one, other)
            total[has] += hosts * values
            slack[has] += hosts * (error + 1e-14 * abs(values))
        return total, slack

    def draw(first: Indices, second: Indices, count: int, source: np.random.Generator) -> Floats:
        total = np.zeros((count, len(first)))
        for null, has, one, other, hosts in within(first, second):
            total[:, has] += hosts * null.draw(one, other, count, source)[:, : len(one)]
        return total

    draws = min(null.draws_at_once for null in nulls)
    return replace(nulls[0], observe=observe, draw=draw, draws_at_once=draws)


class Combination:
    """Whole networks of the groups, by Stouffer's method, or by a vote if they have no p-values."""

    def __init__(self, species: int) -> None:
        names = ("hosts", "association", "stability", "z", "edge")
        self._sums = {name: np.zeros((species, species)) for name in names}
        self._has_p = self._has_stability = False

    def add(self, parts: dict[str, Any], hosts: int, is_signed: bool) -> None:
        association, p = parts["association"], parts["p_value"]
        # With no sign only a small p is evidence, and a large one counts against.
        z = -special.ndtri(p / 2) * np.sign(association) if is_signed else -special.ndtri(p * 0.999)
        for name, values in (
            parts | {"hosts": ~np.isnan(association), "z": z / hosts**0.5}
        ).items():
            if name in self._sums:
                self._sums[name] += hosts * np.nan_to_num(values).astype(float)
        self._has_p |= bool(np.isfinite(p).any())
        self._has_stability |= bool(np.isfinite(parts["stability"]).any())

    def result(self, is_signed: bool) -> dict[str, Floats]:
        hosts = np.where(self._sums["hosts"] > 0, self._sums["hosts"], np.nan)
        association, z = self._sums["association"] / hosts, self._sums["z"] / hosts**0.5
        found = {"association": association}
        if self._has_stability:
            found["stability"] = self._sums["stability"] / hosts
        if not self._has_p:
            votes = abs(self._sums["edge"] / hosts)
            evidence = found.get("stability", votes)
            return found | {"edge": (votes >= 0.5).astype(float), "evidence": evidence}
        # Where the groups disagree so much that the mean has the other sign, there is no finding.
        if is_signed:
            z = np.maximum(z * np.sign(association), 0)
        return found | {"p_value": (2 if is_signed else 1) * special.ndtr(-z), "evidence": z}
