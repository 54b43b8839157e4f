"""Plain text for a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence

from sweep.study.study import Study


def print_columns(rows: Iterable[Sequence[object]], left: int, indent: str = "") -> None:
    """The first `left` columns are aligned left, and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{'<' if n < left else '>'}{widths[n]}}" for n, c in enumerate(row))
        print(indent + "  ".join(padded).rstrip())


def objections(study: Study) -> Iterator[str]:
    """What the study asks for that has no effect."""
    for (estimator, reason), labels in study.objections().items():
        more = f" and {len(labels) - 3} more" if len(labels) > 3 else ""
        yield f"{estimator} does not apply to {'; '.join(labels[:3])}{more}: {reason}."
    dynamics = (scenario.settings.dynamics for scenario in study.scenarios)
    if study.times == (math.inf,) and any(d.perturbation or d.sampling_window for d in dynamics):
        yield "Equilibrium ignores a perturbation or a sampling window; add some numbers to times."
