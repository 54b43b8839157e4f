"""The wrapper that makes any estimator compare samples only within groups, such as habitats."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy import special

from sweep.arrays import Flags, Floats, Indices
from sweep.inference.adapters import Adapter
from sweep.inference.networks import Estimate, InferredNetworks, assemble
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
    fields = {
        name: np.concatenate(parts)
        for name, *parts in zip(InferredNetworks._fields, *networks, strict=True)
        if all(part is not None for part in parts)  # A field that any table lacks stays None.
    }
    return InferredNetworks(**fields)


def _one_table(
    adapter: Adapter, samples: Samples, usable: Flags, generator: np.random.Generator
) -> InferredNetworks:
    assert samples.groups is not None
    fewest = adapter.estimator.fewest_samples(int(usable.sum()))
    groups = [rows for rows in rows_by_group(samples.groups) if len(rows) >= fewest]

    def estimate_alone(rows: Indices) -> InferredNetworks:
        batch = Batch([samples._replace(groups=None).take(rows)], lambda _: generator)
        batch.usable &= usable
        return adapter.estimate(batch)

    if len(groups) == 1:
        return estimate_alone(groups[0])
    if groups and adapter.takes_groups:
        batch = Batch([samples.take(np.sort(np.concatenate(groups)))], lambda _: generator)
        batch.usable[0] = usable
        return adapter.estimate(batch)

    by_group = ((estimate_alone(rows), len(rows)) for rows in groups)  # One is in memory at a time.
    combined = _combined(by_group, len(usable), adapter.estimator.signed)
    every_species = np.ones((1, len(usable)), bool)
    return assemble([combined], every_species, adapter.estimator, adapter.settings)


def _combined(
    by_group: Iterable[tuple[InferredNetworks, int]], species: int, is_signed: bool
) -> Estimate:
    """Return one estimate from the network of each group and that group's number of samples.

    Associations are averaged, by the groups' numbers of samples. P-values are combined by
    Stouffer's method. With none, an edge must be in groups that have half of the samples.
    """
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((species, species)))
    for network, size in by_group:
        association, p_value = network.association[0], network.p_value[0]
        terms = {
            "samples": ~np.isnan(association),  # Each pair counts the groups that tested it.
            "association": association,
            "edge": network.edge[0],
        }
        if np.isfinite(p_value).any():
            if is_signed:
                z = -special.ndtri(p_value / 2) * np.sign(association)
            else:  # A large p-value counts against an edge, and p = 1 must not do so infinitely.
                z = -special.ndtri(p_value * 0.999)
            terms["z"] = z / size**0.5
        if network.stability is not None and np.isfinite(network.stability).any():
            terms["stability"] = network.stability[0]
        for name, values in terms.items():
            sums[name] += size * np.nan_to_num(values).astype(float)

    samples = np.where(sums["samples"] > 0, sums["samples"], np.nan)
    estimate = {"association": sums["association"] / samples}
    if "stability" in sums:
        estimate["stability"] = sums["stability"] / samples
    if "z" not in sums:
        votes = abs(sums["edge"] / samples)
        evidence = estimate.get("stability", votes)
        return estimate | {"edge": (votes >= 0.5).astype(float), "evidence": evidence}

    z = sums["z"] / samples**0.5
    if not is_signed:
        return estimate | {"p_value": special.ndtr(-z), "evidence": z}
    # Where the groups disagree so much that the mean has the other sign, there is no finding.
    z = np.maximum(z * np.sign(estimate["association"]), 0)
    return estimate | {"p_value": 2 * special.ndtr(-z), "evidence": z}
