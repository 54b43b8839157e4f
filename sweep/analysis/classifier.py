"""Telling keystones from other species by linear discriminant analysis, on balanced halves."""

import numpy as np

from sweep.arrays import Flags, Floats, Indices

REPEATS = 100
FEWEST = 20  # With fewer keystones, or other species, there is no accuracy to report.
_FEWEST_IN_A_HALF = 5


def classify(features: Floats, keystoneness: Floats, threshold: float, split: str) -> Floats:
    """Values by network, whose mean is the accuracy and whose spread gives its standard error.

    `keystoneness` is (..., network, species), and `features` has one more axis. Under the "network"
    split, the species of all networks with one index are on the same side.
    """
    networks = keystoneness.shape[-2]
    known = ~np.isnan(keystoneness + features.sum(axis=-1))
    x, is_keystone, network = features[known], keystoneness[known] >= threshold, known.nonzero()[-2]
    values = np.full(networks, np.nan)
    if min(is_keystone.sum(), (~is_keystone).sum()) < FEWEST:
        return values

    generator, classes = np.random.default_rng(0), (~is_keystone, is_keystone)
    tried, right = np.zeros((2, 2, networks))  # By class.
    for _ in range(REPEATS):
        if split == "network":
            first = (generator.permutation(networks) % 2 == 0)[network]
            train, test = (_balanced(generator, classes, side) for side in (first, ~first))
        else:
            both = _balanced(generator, classes, np.ones(len(x), bool))
            train, test = both[:, ::2], both[:, 1::2]
        if min(train.shape[1], test.shape[1]) >= _FEWEST_IN_A_HALF:
            said = discriminate(x[train], x[test])
            for kind, members in enumerate(test):
                tried[kind] += np.bincount(network[members], minlength=networks)
                right[kind] += np.bincount(network[members], said[kind] == kind, networks)
    if tried.any():
        used, totals = np.unique(network), tried.sum(axis=1, keepdims=True)
        rates = right.sum(axis=1, keepdims=True) / totals
        influence = ((right - rates * tried) / totals).mean(axis=0)
        values[used] = rates.mean() + len(used) * influence[used]
    return values


def _balanced(generator: np.random.Generator, classes: tuple[Flags, Flags], side: Flags) -> Indices:
    """A row of each class, in random order, as long as the rarer one allows."""
    members = [np.flatnonzero(flags & side) for flags in classes]
    size = min(map(len, members))
    return np.array([generator.choice(some, size, replace=False) for some in members])


def discriminate(train: Floats, test: Floats) -> Flags:
    """Fisher's rule, from (class, species, feature) examples: which of `test` are in class 1."""
    means = train.mean(axis=1)
    within = (train - means[:, None]).reshape(-1, train.shape[-1])
    scale = np.where(within.any(axis=0), within.std(axis=0), 1)
    within /= scale
    # The trace on the diagonal copes with a feature that is constant within the classes.
    scatter = within.T @ within / len(within) + 1e-10 * np.eye(len(scale))
    direction = np.linalg.solve(scatter, (means[1] - means[0]) / scale) / scale
    return np.asarray((test - means.mean(axis=0)) @ direction > 0)
