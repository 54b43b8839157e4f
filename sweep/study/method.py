"""An estimator as a study runs it, and where in the study it has results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import FEWEST_SAMPLES, Need, estimator_record
from sweep.study.settings import Settings, plain

VERSION_KEY = "estimator_version"


@dataclass(frozen=True)
class Method:
    """An estimator with its options, under the label that it has in results.

    Attributes:
        label: Its name along the dimension `estimator`.
        estimator: Which estimator it is, with its options.
        version: The version of a built-in estimator. One read from a store may be an old one.
    """

    label: str
    estimator: Choice
    version: int = 1

    @property
    def is_available(self) -> bool:
        """Whether this process can compute its results."""
        if self.estimator.plugin:
            return self.estimator.plugin.is_available
        return self.version == estimator_record(self.estimator).version

    def objection(self, settings: Settings, times: Sequence[float]) -> str | None:
        """Return why it does not apply to a scenario, or None if it does.

        `times` are the study's. The reason is followed by a semicolon and a remedy.
        """
        estimator = estimator_record(self.estimator)
        species, test = settings.community.species, settings.inference.test
        groups = number_of_groups(settings)
        samples = math.ceil(settings.hosts.count / groups)  # In the largest group.
        if estimator.longitudinal:
            if len(finite_times(times)) < 2:
                return "it needs at least two finite times; add some numbers to times"
            samples *= len(finite_times(times))

        where = " in a habitat" if groups > 1 else ""
        match estimator.unmet_need(samples, species, settings.measurement.scale, test):
            case Need.TEST:
                return f'it has no {test} test; set inference.test = "auto"'
            case Need.SCALE:
                return f'it needs measurement.scale = "{estimator.scale}"'
            case Need.MORE_SAMPLES_THAN_SPECIES:
                remedy = f"raise hosts.count above {species * groups}"
                return f"it needs more hosts than species{where}; {remedy}"
            case Need.SPECIES:
                remedy = "raise community.species"
                return f"it needs at least {estimator.fewest_species} species; {remedy}"
            case Need.SAMPLES:
                return f"it needs at least {FEWEST_SAMPLES} hosts{where}; raise hosts.count"
        return None

    def result_times(self, settings: Settings, times: Sequence[float]) -> tuple[float, ...]:
        """Return those of a study's times at which it has results in a scenario.

        There are none if it does not apply. A longitudinal estimator has only the last finite one.
        """
        if self.objection(settings, times):
            return ()
        if estimator_record(self.estimator).longitudinal:
            return finite_times(times)[-1:]
        return tuple(times)

    def plain(self) -> dict[str, Any]:
        """Return it as a study file would give it, with every option."""
        options = {key: plain(value) for key, value in self.estimator.options}
        return {"name": self.estimator.name, "label": self.label, **options}

    def to_json(self) -> dict[str, Any]:
        """Return it as a store records it.

        Version 1 is not written. So a program that knows nothing of versions reads such a store,
        and refuses one with a later version.
        """
        if self.version == 1:
            return self.plain()
        return self.plain() | {VERSION_KEY: self.version}


def finite_times(times: Sequence[float]) -> tuple[float, ...]:
    """Return the times without equilibrium. These are what a longitudinal estimator sees."""
    return tuple(filter(math.isfinite, times))


def number_of_groups(settings: Settings) -> int:
    """Return in how many groups a scenario's hosts are compared. Hosts go to them in turn."""
    return settings.hosts.habitats if "habitat" in settings.inference.adjust else 1
