"""A study's claims: how their cases came out, or the cases of one."""

import re

import numpy as np
import pandas as pd

from sweep.analysis.verdicts import claims
from sweep.plotting.axes import measured
from sweep.plotting.chart import Axis, Chart, Panel, mark
from sweep.plotting.colours import MISSED, RIGHT, WRONG, Key
from sweep.plotting.source import Source
from sweep.store import dataset
from sweep.study.design import ALL_CLAIMS
from sweep.study.figures.view import View

COLOURS = {"holds": RIGHT, "unclear": MISSED, "contradicted": WRONG}
_LEGEND = [Key(verdict, colour, "square") for verdict, colour in COLOURS.items()]
_MOST_ROWS = 100


def cases(source: Source) -> pd.DataFrame:
    table = source.kept("claims", lambda: claims(dataset.open(source.location.path)))
    return table.assign(case=table.case.str.replace("distance=inf", "distance=no path"))


def verdicts(source: Source, view: View) -> Chart:
    table, (name,) = cases(source), view.at["claim"]
    code = f"sweep.claims(sweep.open({source.location.path!r}))"
    if name == ALL_CLAIMS:
        about = (
            "Each claim has a case for each label that it leaves open. A case holds if the whole"
        )
        about += " of its 95% interval lies where the claim says."
        return Chart(table, code, [about], [_overview(table)], _LEGEND, shape="rows")
    table = table[table.claim == name]
    code += f".set_index('claim').loc[[{name!r}]]"
    claim = next(claim for claim in source.study.claims if claim.name == name)
    notes = [f"{claim.says.rstrip('.')}."] * bool(claim.says)
    if not table.n.any():
        return Chart(table, code, ["There are no results for this claim.", *notes])
    notes += [f"Expected {claim.expected}, which is shaded. Means have 95% intervals."]
    notes += [f"Only the first {_MOST_ROWS} cases are drawn."] * (len(table) > _MOST_ROWS)
    panel = _forest(table[:_MOST_ROWS], claim.above, claim.below)
    return Chart(table, code, notes, [panel], _LEGEND, shape="rows")


def _rows(labels: list[str]) -> Axis:
    ticks = tuple((float(n), label or "(the one case)") for n, label in enumerate(labels))
    return Axis("", (len(labels) - 0.4, -0.6), ticks)


def _overview(table: pd.DataFrame) -> Panel:
    names = list(table.claim.unique())
    counts = pd.crosstab(table.claim, table.verdict).reindex(
        names, columns=[*COLOURS], fill_value=0
    )
    ends, y = counts.cumsum(axis=1), np.arange(len(names))
    bars = pd.concat(
        pd.DataFrame({"x0": ends[verdict] - counts[verdict], "x1": ends[verdict], "colour": colour})
        .assign(y0=y - 0.35, y1=y + 0.35)
        .query("x1 > x0")
        for verdict, colour in COLOURS.items()
    )
    tips = counts.astype(str).assign(says=table.groupby("claim").says.first())
    tips = tips.loc[bars.index].reset_index().rename(columns=str.title)
    marks = [
        mark("boxes", bars, tips, lambda row: View("claims", at={"claim": (bars.index[row],)}))
    ]
    most = int(ends.max(axis=None))
    ticks = tuple((float(n), str(n)) for n in range(0, most + 1, 1 + most // 12))
    return Panel("", Axis("Cases", (0, most * 1.03), ticks), _rows(names), marks)


def _forest(table: pd.DataFrame, above: float | None, below: float | None) -> Panel:
    bounds = [end for end in (above, below) if end is not None]
    x = measured("Measured", np.r_[table.low, table.high, table.measured, bounds])
    y = _rows([re.sub(r"(^|, )[\w-]+=", r"\1", case) for case in table.case])
    region = {"x0": [x.limits[0] if above is None else above], "y0": -1.0, "y1": float(len(table))}
    region |= {"x1": x.limits[1] if below is None else below, "colour": RIGHT, "alpha": 0.1}
    rows = table.assign(y=np.arange(len(table)), colour=table.verdict.map(COLOURS))
    rows = rows[rows.n > 0]
    bars = {"x0": rows.low, "x1": rows.high, "y0": rows.y, "y1": rows.y, "colour": rows.colour}
    tips = rows[["case", "verdict"]].join(rows[["measured", "low", "high"]].map("{:.4g}".format))
    tips = tips.assign(networks=rows.n.astype(str)).rename(columns=str.title)
    intervals = pd.DataFrame(bars).dropna().assign(width=2.0)
    marks = [mark("boxes", region), mark("segments", intervals, tips.loc[intervals.index])]
    marks += [mark("points", {"x": rows.measured, "y": rows.y, "colour": rows.colour}, tips)]
    return Panel("", x, y, marks)
