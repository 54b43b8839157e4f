"""Telling keystones from other species by linear discriminant analysis.

It is trained on one half of the species and tested on the other, many times over. Each half has as
many keystones as other species. The others are class 0, and the keystones are class 1.
"""

import numpy as np

from sweep.arrays import Flags, Floats, Indices

FEWEST_IN_A_CLASS = 20  # With fewer keystones, or fewer other species, there is no accuracy.
_FEWEST_IN_A_HALF = 5  # Of each class.
_REPEATS = 100


def classify(features: Floats, keystoneness: Floats, threshold: float, split: str) -> Floats:
    """Return a value for each network, whose mean and standard error are the accuracy's.

    `keystoneness` is (..., network, species), and `features` has one more axis. A keystone is a
    species whose keystoneness is at least `threshold`. If `split` is "network", the species of all
    networks with one index are in the same half. If it is "species", they are dealt out at random.
    """
    networks = keystoneness.shape[-2]
    is_known = ~np.isnan(keystoneness + features.sum(axis=-1))
    # From here on, each array has one row for each species that is known, in any network.
    features = features[is_known]
    is_keystone = keystoneness[is_known] >= threshold
    network = is_known.nonzero()[-2]
    values = np.full(networks, np.nan)
    if min(is_keystone.sum(), (~is_keystone).sum()) < FEWEST_IN_A_CLASS:
        return values

    generator = np.random.default_rng(0)
    tested, correct = np.zeros((2, 2, networks))  # Each counts species by class and network.
    for _ in range(_REPEATS):
        if split == "network":
            is_training = (generator.permutation(networks) % 2 == 0)[network]
            train = _balanced_sample(generator, is_keystone, is_training)
            test = _balanced_sample(generator, is_keystone, ~is_training)
        else:
            both = _balanced_sample(generator, is_keystone, np.ones_like(is_keystone))
            train, test = both[:, ::2], both[:, 1::2]
        if min(train.shape[1], test.shape[1]) >= _FEWEST_IN_A_HALF:
            predicted = discriminate(features[train], features[test])
            for true_class, members in enumerate(test):
                is_correct = predicted[true_class] == true_class
                tested[true_class] += np.bincount(network[members], minlength=networks)
                correct[true_class] += np.bincount(network[members], is_correct, minlength=networks)
    if tested.any():
        # A network's value is the accuracy, plus how far that network pulls it up or down.
        totals = tested.sum(axis=1, keepdims=True)
        accuracy_by_class = correct.sum(axis=1, keepdims=True) / totals
        influence = ((correct - accuracy_by_class * tested) / totals).mean(axis=0)
        used = np.unique(network)
        values[used] = accuracy_by_class.mean() + len(used) * influence[used]
    return values


def _balanced_sample(generator: np.random.Generator, is_keystone: Flags, among: Flags) -> Indices:
    """Draw a row of species from each class, in random order, as long as the rarer class allows."""
    classes = [np.flatnonzero(among & ~is_keystone), np.flatnonzero(among & is_keystone)]
    size = min(map(len, classes))
    return np.array([generator.choice(members, size, replace=False) for members in classes])


def discriminate(train: Floats, test: Floats) -> Flags:
    """Flag the species of `test` that Fisher's rule puts in class 1.

    `train` is (class, species, feature), and the last axis of `test` is the features. SciPy has no
    such rule, and scikit-learn's takes 15 times as long on samples of this size.
    """
    means = train.mean(axis=1)
    deviations = (train - means[:, None]).reshape(-1, train.shape[-1])
    scale = np.where(deviations.any(axis=0), deviations.std(axis=0), 1)
    deviations /= scale
    # The small addition to the diagonal copes with a feature that is constant within the classes.
    covariance = deviations.T @ deviations / len(deviations) + 1e-10 * np.eye(len(scale))
    direction = np.linalg.solve(covariance, (means[1] - means[0]) / scale) / scale
    return np.asarray((test - means.mean(axis=0)) @ direction > 0)
