"""Tables like a real one, in which it is known which taxa are associated.

Each taxon keeps its own real shares, dealt out to the samples anew. So the zeros, the skew and the
depths are real, and only the pairs that are planted go together.
"""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Floats, Indices

# Values are dealt out over all samples, within habitats, or to people who are sampled repeatedly.
DESIGNS = ("shuffled", "habitats", "repeated")
PLANTED = 10  # The number of pairs, if there are enough taxa.
CORRELATION = 0.7  # That of a planted pair's normal scores.
VISITS = 5  # The number of samples from each person.
VISIT_NOISE = 0.5  # The sd of a taxon's log between one person's samples.
HABITATS = 3  # The number to find, if none are given.


@dataclass(frozen=True)
class Remade:
    """A new (sample, taxon) table, and the two taxa of each pair that was planted in it."""

    values: Floats
    planted: Indices


def remake(
    values: Floats, scale: str, design: str, habitats: Indices, generator: np.random.Generator
) -> Remade:
    """Return a (sample, taxon) table remade in one of the `DESIGNS`. No sample may be empty."""
    totals = values.sum(axis=1)
    levels = values if scale == "absolute" else values / totals[:, None]
    planted = _pairs_to_plant(values, generator)
    if design == "shuffled":
        new = _dealt_out(levels, planted, generator)
    elif design == "habitats":
        new = np.empty_like(levels)
        for habitat in np.unique(habitats):
            new[habitats == habitat] = _dealt_out(levels[habitats == habitat], planted, generator)
    else:
        people = generator.choice(len(levels), max(len(levels) // VISITS, 2), replace=False)
        new = np.repeat(_dealt_out(levels[people], planted, generator), VISITS, axis=0)
        new *= generator.lognormal(0, VISIT_NOISE, new.shape)

    if scale == "absolute":
        return Remade(new, planted)
    new = new[new.any(axis=1)]
    new /= new.sum(axis=1, keepdims=True)
    if scale == "counts":
        depths = generator.choice(totals, len(new)).astype(np.int64)
        new = generator.multinomial(depths, new).astype(float)
    return Remade(new, planted)


def _pairs_to_plant(values: Floats, generator: np.random.Generator) -> Indices:
    """Draw pairs from the taxa that are in half of the samples, or else from the most prevalent."""
    count = min(PLANTED, values.shape[1] // 4)
    prevalence = (values != 0).mean(axis=0)
    candidates = max(2 * count, (prevalence >= 0.5).sum())
    common = np.argsort(-prevalence, kind="stable")[:candidates]
    return generator.choice(common, (count, 2), replace=False)


def _dealt_out(levels: Floats, planted: Indices, generator: np.random.Generator) -> Floats:
    """Put each taxon's values in the order of a normal draw. A planted pair's draws correlate."""
    draws = generator.normal(size=levels.shape)
    first, second = planted.T
    draws[:, second] = (
        CORRELATION * draws[:, first] + (1 - CORRELATION**2) ** 0.5 * draws[:, second]
    )
    draw_ranks = draws.argsort(axis=0).argsort(axis=0)
    return np.take_along_axis(np.sort(levels, axis=0), draw_ranks, axis=0)


def find_habitats(values: Floats, generator: np.random.Generator) -> Indices:
    """Return a habitat for each sample, by k-means on the square roots of the taxa's shares."""
    from scipy.cluster.vq import kmeans, vq

    roots = np.sqrt(values / values.sum(axis=1, keepdims=True))
    centres, _ = kmeans(roots, HABITATS, rng=generator)
    return np.asarray(vq(roots, centres)[0])
