"""`power --like`: writing a study fitted to a user's table, and showing how well it fits."""

import os
import sys
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from sweep.cli.surveys import describe_reading
from sweep.cli.text import print_columns
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.sample_size.fitting import fit_study
from sweep.study.files import find, shipped
from sweep.survey.checks import mixed_habitats
from sweep.survey.choices import SurveyChoices, choose


def write_fitted_study(
    table: Table, scale: str | None, base: str | None, out: Path
) -> dict[str, Any]:
    """Write a study that extends `base` and is fitted to the table, and return the fit as JSON."""
    choices = choose(table, None, scale, {})
    print(*describe_reading(table, choices), "Fitting a study to it.", sep="\n", file=sys.stderr)
    if base and find(base) != shipped().get(base):  # A study names its base from its own folder.
        base = Path(os.path.relpath(find(base), out.parent)).as_posix()
    fitted = fit_study(table, choices, base)
    if out.exists() and out.read_text("utf-8", "replace") != fitted.text:
        raise InputError(
            f"{out} exists, with another study; give it to `sweep power`, or choose another --out"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(fitted.text, encoding="utf-8")
    return {
        "study": str(out),
        "roles": table.roles,
        "comparison": {
            name: {"real": real, "simulated": simulated}
            for name, (real, simulated) in fitted.comparison.items()
        },
        "prevalence_error": float(np.abs(np.diff(fitted.prevalence, axis=0)).mean()),
        "notes": [*fitted.notes, *_habitat_warnings(table, choices)],
    }


def _habitat_warnings(table: Table, choices: SurveyChoices) -> list[str]:
    values = table.values[np.ix_(choices.samples, choices.taxa)]
    samples = list(compress(table.samples, choices.samples))
    return [
        f"\nWarning: {caution} The simulations have one habitat, so they say nothing of the edges "
        "that habitats make or hide. For a true forecast, fit each habitat's samples alone."
        for caution in mixed_habitats(values, samples, [np.arange(len(values))], choices.scale)
    ]


def print_fit(fitted: dict[str, Any]) -> None:
    """Print what `write_fitted_study` returned."""
    print(f"Wrote {fitted['study']}, whose tables compare with yours like this:\n")
    rows = ((name, *map(_rounded, pair.values())) for name, pair in fitted["comparison"].items())
    print_columns([("", "yours", "simulated"), *rows], left=1, indent="  ")
    print(
        f"\nA taxon's prevalence is off by {fitted['prevalence_error']:.3f} on average.",
        *fitted["notes"],
    )
    print(
        "A table cannot tell how dense or strong interactions are, so the answers span a range.\n"
    )


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
