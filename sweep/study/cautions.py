"""Cautions about what a valid study asks for that has no effect, or has an unexpected one."""

import math
from collections.abc import Iterator

from sweep.study.distributions import Distribution
from sweep.study.study import Study


def cautions(study: Study) -> Iterator[str]:
    """Yield a sentence for each thing in a study that its author should know about."""
    for (estimator, reason), labels in study.objections().items():
        more = f" and {len(labels) - 3} more" if len(labels) > 3 else ""
        yield f"{estimator} does not apply to {'; '.join(labels[:3])}{more}: {reason}."

    settings = [scenario.settings for scenario in study.scenarios]
    if any(
        s.measurement.scale == "counts" and isinstance(s.measurement.reads, Distribution)
        for s in settings
    ):
        yield "Counts are not normalised, so depth that differs between hosts correlates species."
    if all(s.inference.permutations and s.inference.test == "analytic" for s in settings):
        yield 'inference.permutations has no effect under inference.test = "analytic".'
    if any("habitat" in s.inference.adjust and s.hosts.habitats == 1 for s in settings):
        yield (
            'inference.adjust = ["habitat"] has no effect under hosts.specialists = 0, '
            "which makes only one habitat."
        )
    if study.times == (math.inf,) and any(
        s.dynamics.perturbation or s.dynamics.sampling_window for s in settings
    ):
        yield "Equilibrium ignores a perturbation or a sampling window; add some numbers to times."
