"""The steps that every estimator shares: leave out constant species, test, correct, call edges."""

from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array, Floats
from sweep.catalog.estimators import CORRECTIONS, ESTIMATORS
from sweep.catalog.values import Choice
from sweep.study.settings import Inference


class Networks(NamedTuple):
    """All (table, species, partner). The diagonal and untested pairs are NaN, with no edge."""

    association: Floats
    p_value: Floats
    q_value: Floats
    evidence: Floats
    edge: Array


def infer(tables: Array, choice: Choice, settings: Inference) -> Networks:
    """A network for each complete (table, host, species) table."""
    estimator = ESTIMATORS[choice.name]
    profiles = np.ascontiguousarray(tables.mT, float)
    _, species, hosts = profiles.shape
    usable = (profiles != profiles[..., :1]).any(axis=-1)

    association = resolve_name(estimator.associate)(profiles, usable, **dict(choice.options))
    association[:, range(species), range(species)] = np.nan
    test = resolve_name(estimator.tests[estimator.test(settings.test)])
    p = np.maximum(test(association, hosts, usable), np.finfo(float).tiny)
    q = resolve_name(CORRECTIONS[settings.correction])(p)
    edge = np.where(q <= settings.level, np.sign(association), 0).astype(np.int8)
    return Networks(association, p, q, resolve_name(estimator.evidence)(association), edge)
