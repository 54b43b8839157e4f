"""A study's claims: how their cases came out, or the cases of one claim."""

import re

import holoviews as hv
import numpy as np
import pandas as pd

from sweep.analysis.verdicts import claims
from sweep.plotting import layers
from sweep.plotting.axes import Axis, value_axis
from sweep.plotting.chart import Chart, Clicked, Panel
from sweep.plotting.colours import MISSED, RIGHT, WRONG, LegendEntry
from sweep.plotting.source import Source
from sweep.store import dataset
from sweep.study.claim import Claim
from sweep.study.design import ALL_CLAIMS
from sweep.study.figures.view import View

_COLOURS = {"holds": RIGHT, "unclear": MISSED, "contradicted": WRONG}
_LEGEND = [LegendEntry(verdict, colour, "square") for verdict, colour in _COLOURS.items()]
_MOST_CASES = 100
_ABOUT_CASES = (
    "Each claim has a case for each label that it leaves open. A case holds if the whole of its "
    "95% interval lies where the claim says."
)


def cases(source: Source) -> pd.DataFrame:
    """Return a row for each case of each claim, with its verdict."""
    return source.cached(_judge_cases, source.location.path)


def _judge_cases(store: str) -> pd.DataFrame:
    table = claims(dataset.open(store))
    return table.assign(case=table.case.str.replace("distance=inf", "distance=no path"))


def verdicts(source: Source, view: View) -> Chart:
    """Draw the count of each verdict for all claims, or the cases of the chosen claim."""
    table, name = cases(source), view.at["claim"][0]
    code = f"sweep.claims(sweep.open({source.location.path!r}))"
    if name == ALL_CLAIMS:
        return Chart(table, [_ABOUT_CASES], [_all_claims(table)], _LEGEND, shape="rows", code=code)

    table = table[table.claim == name]
    code += f".set_index('claim').loc[[{name!r}]]"
    claim = next(claim for claim in source.study.claims if claim.name == name)
    notes = [f"{claim.says.rstrip('.')}."] if claim.says else []
    if not table.n.any():
        return Chart(table, ["There are no results for this claim.", *notes], code=code)
    notes.append(f"Expected {claim.expected}, which is shaded. Means have 95% intervals.")
    if len(table) > _MOST_CASES:
        notes.append(f"Only the first {_MOST_CASES} cases are drawn.")
    return Chart(
        table, notes, [_one_claim(claim, table[:_MOST_CASES])], _LEGEND, shape="rows", code=code
    )


def _row_axis(labels: list[str]) -> Axis:
    ticks = {float(n): label or "(the one case)" for n, label in enumerate(labels)}
    return Axis("", (len(labels) - 0.4, -0.6), ticks)


def _all_claims(table: pd.DataFrame) -> Panel:
    names = list(table.claim.unique())
    counts = pd.crosstab(table.claim, table.verdict)
    counts = counts.reindex(names, columns=list(_COLOURS), fill_value=0)
    ends, y = counts.cumsum(axis=1), np.arange(len(names))
    bars = pd.concat(
        pd.DataFrame({"x0": ends[verdict] - counts[verdict], "x1": ends[verdict]}).assign(
            y0=y - 0.35, y1=y + 0.35, colour=colour, claim=names
        )
        for verdict, colour in _COLOURS.items()
    )
    tips = counts.astype(str).assign(says=table.groupby("claim").says.first())
    tips.insert(0, "claim", names)
    tips = tips.rename(columns=str.title)
    # hvPlot's stacked bars keep no columns for tooltips or clicks.
    bars = layers.with_tooltips(bars[bars.x1 > bars.x0], tips)
    drawing = hv.Rectangles(bars, ["x0", "y0", "x1", "y1"]).opts(
        color="colour", line_width=0, tools=layers.hover_tools(tips), show_legend=False
    )
    most = int(ends.max(axis=None))
    ticks = {float(n): str(n) for n in range(0, most + 1, 1 + most // 12)}
    return Panel(
        [drawing], Axis("Cases", (0, most * 1.03), ticks), _row_axis(names), opens=_claim_view
    )


def _claim_view(clicked: Clicked) -> View:
    return View("claims", at={"claim": (clicked["claim"],)})


def _one_claim(claim: Claim, table: pd.DataFrame) -> Panel:
    bounds = [bound for bound in (claim.above, claim.below) if bound is not None]
    x = value_axis("Measured", np.hstack([table.low, table.high, table.measured, bounds]))
    y = _row_axis([re.sub(r"(^|, )[\w-]+=", r"\1", case) for case in table.case])
    expected = (
        x.limits[0] if claim.above is None else claim.above,
        x.limits[1] if claim.below is None else claim.below,
    )
    rows = table.assign(y=np.arange(len(table)))[table.n > 0]
    tips = rows[["case", "verdict"]].join(rows[["measured", "low", "high"]].map("{:.4g}".format))
    tips = tips.assign(networks=rows.n.astype(str)).rename(columns=str.title)
    points = pd.DataFrame({"x": rows.measured, "y": rows.y, "colour": rows.verdict.map(_COLOURS)})
    intervals = points.assign(x0=rows.low, y0=rows.y, x1=rows.high, y1=rows.y)
    drawing = [
        layers.shading([expected], (-1, len(table)), RIGHT),
        layers.segments(intervals, tips, width=2),
        layers.points(points, tips),
    ]
    return Panel(drawing, x, y)
