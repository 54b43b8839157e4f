"""Results as text, for the terminal, a page or a spreadsheet."""

import math
from collections.abc import Mapping
from typing import Any

from sweep.arrays import Array
from sweep.catalog.plugins import OUTSIDE
from sweep.formats.cells import escape_formula
from sweep.study.cautions import cautions
from sweep.study.study import Study


def as_csv(columns: Any, header: bool = True, separator: str = ",") -> str:
    """Of a DataFrame, or of arrays by name."""
    import pandas as pd

    table = pd.DataFrame(columns)
    text = {name: table[name].map(escape_formula) for name in table.select_dtypes(exclude="number")}
    return str(
        table.assign(**text).to_csv(sep=separator, header=header, index=False, lineterminator="\n")
    )


def notes(study: Study, status: Mapping[str, Array]) -> list[str]:
    found = list(cautions(study))
    if status["no_network_found"].any():
        found.append(
            "Where no network was found, too many hosts failed in every attempt. If they diverged, "
            'weaken the interactions; if they lost a species, set dynamics.on_extinction = "keep".'
        )
    if (missing := status["not_run"].sum()) + (failed := status["error"].sum()):
        found.append(
            f"Incomplete: {missing:,} results are not yet run and {failed:,} failed. "
            "`sweep run` does those that its study asks for."
        )
        plugins = [plugin.name for plugin in study.plugins()]
        if outside := [name.removeprefix(OUTSIDE) for name in plugins if name.startswith(OUTSIDE)]:
            found.append(f"For {', '.join(outside)}, only `sweep score` can add or repair results.")
    return found


def decimal(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def with_error(mean: float, error: float) -> str:
    return decimal(mean) if math.isnan(error) else f"{mean:.3f} ± {error:.3f}"
