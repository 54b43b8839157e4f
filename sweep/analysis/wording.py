"""Results as text, for the terminal, a page or a spreadsheet."""

import math
from collections.abc import Mapping
from typing import Any

from sweep.catalog.plugins import OUTSIDE
from sweep.catalog.values import show
from sweep.formats.cells import escape_formula
from sweep.study.cautions import cautions
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import Study


def as_csv(columns: Any, header: bool = True, separator: str = ",") -> str:
    """Return a DataFrame, or a dict of columns, as CSV in which no label can pass for a formula."""
    import pandas as pd  # Commands that print no CSV start sooner without it.

    table = pd.DataFrame(columns)
    labels = table.select_dtypes(exclude="number")
    table = table.assign(**{name: labels[name].map(escape_formula) for name in labels})
    return str(table.to_csv(sep=separator, header=header, index=False, lineterminator="\n"))


def notes(study: Study, status: Mapping[str, Any]) -> list[str]:
    """Return what a reader of a store's results should know, given its `status_columns`."""
    lines = list(cautions(study))
    if status["no_network_found"].any():
        lines.append(
            "Where no network was found, too many hosts failed in every attempt. If they diverged, "
            'weaken the interactions; if they lost a species, set dynamics.on_extinction = "keep".'
        )
    not_run, failed = status["not_run"].sum(), status["error"].sum()
    if not_run or failed:
        lines.append(
            f"Incomplete: {not_run:,} results are not yet run and {failed:,} failed. "
            "`sweep run` does those that its study asks for."
        )
        plugins = [plugin.name for plugin in study.plugins()]
        outside = [name.removeprefix(OUTSIDE) for name in plugins if name.startswith(OUTSIDE)]
        if outside:
            lines.append(f"For {', '.join(outside)}, only `sweep score` can add or repair results.")
    return lines


def shared_settings(study: Study) -> list[str]:
    """Return a line like "hosts.count = 300" for each value that all scenarios have in common."""
    varied = study.varied()
    shared = {key: plain(study.scenarios[0].settings[key]) for key in SETTINGS if key not in varied}
    values = study.header() | shared
    return [f"{key} = {show(value)}" for key, value in values.items() if value is not None]


def decimal(value: float) -> str:
    """Return a number with three decimals, or a dash for NaN."""
    return "-" if math.isnan(value) else f"{value:.3f}"


def percent(share: float) -> str:
    """Return a share as a percentage, or a dash for NaN."""
    return "-" if math.isnan(share) else f"{share:.1%}"


def with_error(mean: float, error: float) -> str:
    """Return "mean ± error", or the mean alone if the error is NaN."""
    return decimal(mean) if math.isnan(error) else f"{mean:.3f} ± {error:.3f}"
