"""Whether the settings that are in units of abundance suit a study's capacities.

Their defaults suit capacities of about 1. With far smaller ones, they leave nothing to infer from.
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
_UNITS = ("community.capacity", "community.initial", "dynamics.extinct_below", "measurement.noise")
_MOST, _SOME = 0.5, 0.1  # Shares of the species.
# Partners can well bring a species down to half of its capacity, and strong ones far lower.
_USUAL_HARM, _GREAT_HARM = 2, 20
_SWAMPED = 5  # Noise of this many times an abundance leaves no trace of it.


def check_units(study: Study, source: str) -> None:
    """Refuse a study if the threshold takes most species, and warn once of each lesser doubt."""
    warnings: dict[str, str] = {}
    for scenario in study.scenarios:
        if any(scenario.settings[key] != DEFAULTS[key] for key in _UNITS):
            where = f"{source}, scenario {scenario.label}"
            for kind, doubt in _doubts(scenario.settings, study.times).items():
                if kind == "gutted":
                    raise InputError(f"{where}: {doubt}")
                warnings.setdefault(kind, f"{where}: {doubt}.")
    for message in warnings.values():
        log.warning("%s", message)


def _doubts(settings: Settings, times: Sequence[float]) -> dict[str, str]:
    """Describe, by its kind, each way in which the units do not suit each other."""
    community, doubts = settings.community, {}
    threshold, noise = settings.dynamics.extinct_below, settings.measurement.noise
    capacities = _drawn(community.capacity, community.species)

    def too_high(values: "Floats", what: str, factor: int) -> str:
        return (
            f"dynamics.extinct_below = {threshold:g} is an abundance, and "
            f"{(values < factor * threshold).mean():.0%} of the {what} are under {factor} times "
            f"that, so many species may count as extinct. Lower it to {values.mean() / 1000:.0e} "
            "or 0, and give measurement.noise in the same units"
        )

    at_risk = (capacities < _USUAL_HARM * threshold).mean()
    if at_risk > _SOME:
        kind = "gutted" if at_risk > _MOST else "capacity"
        doubts[kind] = too_high(capacities, "capacities", _USUAL_HARM)
    elif (capacities < _GREAT_HARM * threshold).mean() > _MOST:
        doubts["capacity"] = too_high(capacities, "capacities", _GREAT_HARM)

    initial = _drawn(community.initial, community.species)
    if times[0] < math.inf and ((initial > 0) & (initial < _USUAL_HARM * threshold)).mean() > _MOST:
        doubts["initial"] = too_high(initial, "initial abundances", _USUAL_HARM)

    if (swamped := (_SWAMPED * capacities < noise).mean()) > _MOST:
        doubts["noise"] = (
            f"measurement.noise = {noise:g} is an abundance, and is over {_SWAMPED} times "
            f"{swamped:.0%} of the capacities. For noise in proportion to each abundance, set it "
            "to 0 and use measurement.relative_noise"
        )
    return doubts


@cache
def _drawn(values: Values, species: int) -> "Floats":
    """Draw about a thousand, by whole communities, since those are what `rescale` applies to."""
    import numpy as np

    from sweep.simulation.draws import (
        draw,  # SciPy is slow to load, and most studies never get here.
    )

    generator, rows = np.random.default_rng(0), 1 + 1000 // species
    return draw(values, rows, species, lambda size: generator.random((rows, size)))
