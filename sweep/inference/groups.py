"""The wrapper that makes any estimator compare samples only within groups, such as habitats."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import special

from sweep.arrays import Flags, Floats, Indices
from sweep.inference.adapters import Adapter
from sweep.inference.networks import Estimate, InferredNetworks, assemble, concatenated
from sweep.inference.samples import Batch, Samples, rows_by_group


def within_groups(adapter: Adapter, batch: Batch) -> InferredNetworks:
    """Return one network for each table, from comparisons within its groups of samples.

    Groups with too few samples for the estimator are left out. An estimator that can heed groups
    itself is given them. Any other is run on each group alone, and the results are combined.
    """
    networks = [
        _one_table(adapter, samples, batch.usable[n], batch.generator_for(n))
        for n, samples in enumerate(batch.tables)
    ]
    return concatenated(networks)


def _one_table(
    adapter: Adapter, samples: Samples, usable: Flags, generator: np.random.Generator
) -> InferredNetworks:
    assert samples.groups is not None
    fewest = adapter.estimator.fewest_samples(int(usable.sum()))
    groups = [rows for rows in rows_by_group(samples.groups) if len(rows) >= fewest]

    def estimate_alone(rows: Indices) -> InferredNetworks:
        batch = Batch.of([replace(samples, groups=None).take(rows)], lambda _: generator)
        return adapter.estimate(replace(batch, usable=batch.usable & usable))

    if len(groups) == 1:
        return estimate_alone(groups[0])
    if groups and adapter.takes_groups:
        batch = Batch.of([samples.take(np.sort(np.concatenate(groups)))], lambda _: generator)
        return adapter.estimate(replace(batch, usable=usable[None]))

    combination = _Combination(len(usable), adapter.estimator.signed)
    for rows in groups:
        combination.add(estimate_alone(rows), len(rows))
    every_species = np.ones((1, len(usable)), bool)
    return assemble([combination.estimate()], every_species, adapter.estimator, adapter.settings)


class _Combination:
    """The groups' networks, added up one at a time, so that only one is in memory.

    Associations are averaged, by the groups' numbers of samples. P-values are combined by
    Stouffer's method. With none, an edge must be in groups that have half of the samples.
    """

    def __init__(self, species: int, is_signed: bool) -> None:
        self._is_signed = is_signed
        # Sums over the groups, each of which is weighted by its samples.
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros((species, species)))

    def add(self, network: InferredNetworks, samples: int) -> None:
        """Add the network of one group, which has so many samples."""
        association, p_value = network.association[0], network.p_value[0]
        terms = {
            "samples": ~np.isnan(association),  # Each pair counts the groups that tested it.
            "association": association,
            "edge": network.edge[0],
        }
        if np.isfinite(p_value).any():
            if self._is_signed:
                z = -special.ndtri(p_value / 2) * np.sign(association)
            else:  # A large p-value counts against an edge, and p = 1 must not do so infinitely.
                z = -special.ndtri(p_value * 0.999)
            terms["z"] = z / samples**0.5
        if network.stability is not None and np.isfinite(network.stability).any():
            terms["stability"] = network.stability[0]
        for name, values in terms.items():
            self._sums[name] += samples * np.nan_to_num(values).astype(float)

    def estimate(self) -> Estimate:
        """Return the combined estimate of the groups that were added."""
        sums = self._sums
        samples = np.where(sums["samples"] > 0, sums["samples"], np.nan)
        estimate = {"association": sums["association"] / samples}
        if "stability" in sums:
            estimate["stability"] = sums["stability"] / samples
        if "z" not in sums:
            votes = abs(sums["edge"] / samples)
            evidence = estimate.get("stability", votes)
            return estimate | {"edge": (votes >= 0.5).astype(float), "evidence": evidence}

        z = sums["z"] / samples**0.5
        if not self._is_signed:
            return estimate | {"p_value": special.ndtr(-z), "evidence": z}
        # Where the groups disagree so much that the mean has the other sign, there is no finding.
        z = np.maximum(z * np.sign(estimate["association"]), 0)
        return estimate | {"p_value": 2 * special.ndtr(-z), "evidence": z}
