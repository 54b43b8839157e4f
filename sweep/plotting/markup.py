"""HTML. All that comes from a study passes through a template that escapes it."""

import math
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sweep.plotting.captions import share
from sweep.plotting.slices import SHARES

MOST_ROWS = 200
_templates = Environment(
    loader=PackageLoader("sweep.plotting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: Any) -> Markup:
    return Markup(_templates.get_template(template).render(values))


def table(rows: pd.DataFrame, most: int = MOST_ROWS) -> Markup:
    def text(name: str, value: object) -> object:
        if not isinstance(value, float):
            return value
        return share(value) if name in SHARES else "-" if math.isnan(value) else f"{value:.4g}"

    names = list(rows)
    cells = [list(map(text, names, row)) for row in rows[:most].itertuples(index=False)]
    header = [name.replace("_", " ") for name in names]
    return render("table.html", header=header, rows=cells, total=len(rows))
