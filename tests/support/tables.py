"""Tables to infer from, and the network of one."""

import numpy as np
import pandas as pd

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS
from sweep.inference.entry import infer_networks
from sweep.inference.samples import Samples
from sweep.study.settings import Inference


def awkward(seed, hosts, species, counts=False):
    """Independent species that are skewed, tied, and zero in up to 90% of hosts."""
    rng = np.random.default_rng(seed)
    values = np.ceil(rng.lognormal(0, 1.5, (hosts, species)))
    values *= rng.random(values.shape) < rng.uniform(0.1, 1, species)
    return values if counts else values / 10


def networks(tables, estimator, seed=0, scale="absolute", **settings):
    choice = Choice.parse(estimator, ESTIMATORS)
    samples = [Samples(values, scale) for values in tables]
    return infer_networks(
        samples, choice, Inference(**settings), lambda n: np.random.default_rng([seed, n])
    )


def network(values, estimator, **settings):
    many = networks(values[None], estimator, **settings)
    return type(many)(*(None if part is None else part[0] for part in many))


def survey(seed=1, samples=80, taxa=30, depth=(9, 1), linked=True, unevenness=1):
    """Counts, with taxa that are often absent. If `linked`, t0 helps t1, and t2 harms t3."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(0, 1, (samples, taxa))
    if linked:
        levels[:, 1] = levels[:, 0] * rng.lognormal(0, 0.3, samples)
        levels[:, 3] = rng.lognormal(0, 0.3, samples) / levels[:, 2]
    levels[:, 4:] *= rng.lognormal(0, unevenness, taxa - 4)
    levels[:, 4:] *= rng.random((samples, taxa - 4)) < rng.uniform(0.3, 1, taxa - 4)
    reads = rng.lognormal(*depth, samples).astype(int) + 50
    counts = rng.multinomial(reads, levels / levels.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, [f"s{n}" for n in range(samples)], [f"t{n}" for n in range(taxa)])


def edges(result):
    signs = result.edge.to_pandas().stack()
    return {pair: sign for pair, sign in signs[signs != 0].items() if pair[0] < pair[1]}


TRUE = {("t0", "t1"): 1, ("t2", "t3"): -1}
