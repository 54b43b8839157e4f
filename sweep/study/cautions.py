"""What a study asks for that has no effect, or one that is easily overlooked."""

import math
from collections.abc import Iterator

from sweep.study.distributions import Distribution
from sweep.study.study import Study


def cautions(study: Study) -> Iterator[str]:
    for (estimator, reason), labels in study.objections().items():
        more = f" and {len(labels) - 3} more" if len(labels) > 3 else ""
        yield f"{estimator} does not apply to {'; '.join(labels[:3])}{more}: {reason}."
    measured = [scenario.settings.measurement for scenario in study.scenarios]
    if any(m.scale == "counts" and isinstance(m.reads, Distribution) for m in measured):
        yield "Counts are not normalised, so depth that differs between hosts correlates species."
    tests = [scenario.settings.inference for scenario in study.scenarios]
    if all(test.permutations and test.test == "analytic" for test in tests):
        yield 'inference.permutations has no effect under inference.test = "analytic".'
    dynamics = (scenario.settings.dynamics for scenario in study.scenarios)
    if study.times == (math.inf,) and any(d.perturbation or d.sampling_window for d in dynamics):
        yield "Equilibrium ignores a perturbation or a sampling window; add some numbers to times."
