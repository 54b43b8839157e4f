"""Checking that the settings that are abundances are in the same units as a study's capacities.

The defaults of the extinction threshold and of the noise suit capacities of about 1. With far
smaller capacities, they would leave nothing to infer a network from.
"""

import logging
import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from sweep.errors import InputError
from sweep.study.distributions import Values
from sweep.study.settings import DEFAULTS, Settings
from sweep.study.study import Study

if TYPE_CHECKING:
    from sweep.arrays import Floats

log = logging.getLogger(__name__)
_ABUNDANCE_SETTINGS = (
    "community.capacity",
    "community.initial",
    "dynamics.extinct_below",
    "measurement.noise",
)
_MOST = 0.5  # This share of the species counts as most of them,
_SOME = 0.1  # and this share as enough for a warning.
_USUAL_DECLINE = 2  # Interactions can well bring a species down to half of its capacity,
_GREAT_DECLINE = 20  # and strong ones to a twentieth.
_SWAMPING_NOISE = 5  # Noise of this many times an abundance leaves no trace of it.


def check_units(study: Study, source: str) -> None:
    """Raise InputError if most species would count as extinct, and warn of lesser problems.

    `source` names the study in messages. Each setting gets at most one warning.
    """
    warnings: dict[str, str] = {}
    for scenario in study.scenarios:
        if any(scenario.settings[key] != DEFAULTS[key] for key in _ABUNDANCE_SETTINGS):
            where = f"{source}, scenario {scenario.label}"
            for setting, problem in _problems(scenario.settings, study.times, where).items():
                warnings.setdefault(setting, f"{where}: {problem}.")
    for message in warnings.values():
        log.warning("%s", message)


def _problems(settings: Settings, times: Sequence[float], where: str) -> dict[str, str]:
    """Return a warning for each setting whose units look wrong, or raise if most species die."""
    problems = {}
    threshold = settings.dynamics.extinct_below
    capacities = _sample(settings.community.capacity, settings.community.species)
    share_at_risk = (capacities < _USUAL_DECLINE * threshold).mean()
    if share_at_risk > _SOME:
        problems["capacity"] = _too_high(threshold, capacities, "capacities", _USUAL_DECLINE)
    elif (capacities < _GREAT_DECLINE * threshold).mean() > _MOST:
        problems["capacity"] = _too_high(threshold, capacities, "capacities", _GREAT_DECLINE)
    if share_at_risk > _MOST:
        raise InputError(f"{where}: {problems['capacity']}")

    initial = _sample(settings.community.initial, settings.community.species)
    starts_too_low = (initial > 0) & (initial < _USUAL_DECLINE * threshold)
    if times[0] < math.inf and starts_too_low.mean() > _MOST:
        problems["initial"] = _too_high(threshold, initial, "initial abundances", _USUAL_DECLINE)

    noise = settings.measurement.noise
    share_swamped = (_SWAMPING_NOISE * capacities < noise).mean()
    if share_swamped > _MOST:
        problems["noise"] = (
            f"measurement.noise = {noise:g} is an abundance, and is over {_SWAMPING_NOISE} times "
            f"{share_swamped:.0%} of the capacities. For noise in proportion to each abundance, "
            "set it to 0 and use measurement.relative_noise"
        )
    return problems


def _too_high(threshold: float, values: "Floats", what: str, factor: int) -> str:
    """Return the message that the extinction threshold is too high for these abundances."""
    return (
        f"dynamics.extinct_below = {threshold:g} is an abundance, and "
        f"{(values < factor * threshold).mean():.0%} of the {what} are under {factor} times "
        f"that, so many species may count as extinct. Lower it to {values.mean() / 1000:.0e} "
        "or 0, and give measurement.noise in the same units"
    )


@cache
def _sample(values: Values, species: int) -> "Floats":
    """Draw about a thousand values, as whole communities, since `rescale` applies to those."""
    # SciPy is slow to load, and most studies never get here.
    import numpy as np

    from sweep.simulation.draws import draw

    generator = np.random.default_rng(0)
    communities = 1 + 1000 // species
    return draw(values, communities, species, lambda size: generator.random((communities, size)))
