"""Tables to infer from, and the network of one."""

import numpy as np

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS
from sweep.inference.networks import infer
from sweep.study.settings import Inference


def awkward(seed, hosts, species, counts=False):
    """Independent species that are skewed, tied, and zero in up to 90% of hosts."""
    rng = np.random.default_rng(seed)
    values = np.ceil(rng.lognormal(0, 1.5, (hosts, species)))
    values *= rng.random(values.shape) < rng.uniform(0.1, 1, species)
    return values if counts else values / 10


def networks(tables, estimator, seed=0, scale="absolute", **settings):
    choice = Choice.parse(estimator, ESTIMATORS)
    return infer(
        tables, choice, Inference(**settings), lambda n: np.random.default_rng([seed, n]), scale
    )


def network(values, estimator, **settings):
    many = networks(values[None], estimator, **settings)
    return type(many)(*(None if part is None else part[0] for part in many))
