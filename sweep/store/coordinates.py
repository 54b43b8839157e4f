"""The labels of a store's dimensions, and the settings that tell its scenarios apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.arrays import Array
from sweep.catalog.values import is_number, unquoted
from sweep.catalog.variables import Labels
from sweep.store.manifest import Manifest
from sweep.study.study import BASE

Coordinates = dict[str, tuple[str, Array]]  # By name: the dimension, and the values along it.


def coordinates(manifest: Manifest) -> Coordinates:
    """Return the coordinates of a store's root."""
    study = manifest.study
    by_scenario: dict[str, list[Any]] = {
        "scenario": [scenario.label for scenario in study.scenarios],
        "key": [scenario.settings.key for scenario in study.scenarios],
    }
    if study.axes and any(scenario.name != BASE for scenario in study.scenarios):
        by_scenario["scenario_name"] = [scenario.name for scenario in study.scenarios]
    if dropped := set(study.dropped):
        by_scenario["in_study"] = [int(label not in dropped) for label in by_scenario["scenario"]]
    by_scenario |= study.columns()

    found = {name: ("scenario", _as_array(values)) for name, values in by_scenario.items()}
    found["network"] = "network", np.arange(study.networks)
    estimators = [method.label for method in study.estimators]
    return found | shared_coordinates(study.times, estimators, manifest.contents.labels)


def shared_coordinates(
    times: Sequence[float], estimators: Sequence[str], labels: Labels
) -> Coordinates:
    """Return the coordinates that are the same in the root and in every scenario's group."""
    by_dim = {"time": times, "estimator": estimators, **labels}
    return {dim: (dim, _as_array(values)) for dim, values in by_dim.items()}


def _as_array(values: Sequence[Any]) -> Array:
    """Return numbers if they all are, and otherwise text. What is not set is NaN or empty."""
    if all(value is None or is_number(value) for value in values):
        return np.array([np.nan if value is None else value for value in values])
    return np.array(["" if value is None else unquoted(value) for value in values], object)
