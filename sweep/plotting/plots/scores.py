"""Scores over networks: means, distributions, heat maps, and one score against another."""

from dataclasses import replace
from typing import Any, NamedTuple

import holoviews as hv
import numpy as np
import pandas as pd

from sweep.arrays import Array
from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import SCORES
from sweep.plotting import attrition, layers, wording
from sweep.plotting.axes import Axis, is_skewed, value_axis
from sweep.plotting.chart import Chart
from sweep.plotting.colours import INK, NO_VALUE, SEQUENTIAL, paler
from sweep.plotting.plots.many_networks import (
    FEWEST_NETWORKS,
    ScorePlot,
    for_table,
    mean_points,
    to_draw,
    with_intervals,
)
from sweep.plotting.slices import QUANTILES, SHARES, score_table

_INTERVALS = "with 95% Monte Carlo intervals"
_MOST_NAMED = 200


@for_table(score_table)
def means(plot: ScorePlot) -> Chart:
    """Draw means with their intervals: of scores, or of their differences from a baseline."""
    scale = plot.scale("x", numeric=True)
    table = plot.positioned(scale, dodge=not scale.joined)
    is_tail = plot.view.scores == ("degree_tail",)
    if is_tail:  # It ends where no species is left.
        table = table[table["mean"] > 0]
    may_be_log = not plot.view.baseline and set(plot.view.scores).isdisjoint(SCORES)

    x = scale.axis
    panels = []
    is_shaded = False
    for facet in plot.facets(table):
        rows = facet.drawn
        log = may_be_log and (is_tail or is_skewed(facet.on_scale["mean"]))
        y = value_axis(plot.score_title(facet.rows), facet.on_scale["mean"], log)
        if not y.log:
            values = _means_and_intervals(facet.on_scale, from_zero=plot.is_curve)
            y = value_axis(y.title, np.append(values, 0) if plot.view.baseline else values)

        perturbation = _shared_perturbation(plot, facet.rows)
        is_shaded |= bool(perturbation)
        drawing = [layers.shading(perturbation, y.limits)]
        if plot.view.baseline:
            drawing.append(layers.guides([x.limits[0]], 0, x.limits[1], 0))
        tips = plot.tooltips(rows, {"Mean (95%)": with_intervals(rows)})
        low = rows.low.clip(lower=y.limits[0]) if y.log else rows.low
        drawing += [
            plot.joined_means(facet.rows, scale),
            layers.segments(to_draw(rows, x0=rows._x, y0=low, x1=rows._x, y1=rows.high), tips),
            mean_points(rows, tips),
            *plot.attrition_labels(facet.rows, x, y),
        ]
        panels.append(plot.panel(facet, drawing, x, y))

    about = f"Means over {plot.networks}, {_INTERVALS}."
    if plot.view.baseline:
        name, label = plot.view.baseline_label
        baseline = f"{plot.design[name].title.lower()} {label}"
        about = f"Mean differences from {baseline}, paired over {plot.networks}, {_INTERVALS}."
    if is_shaded:
        about += " The perturbation is shaded."
    return plot.chart(about, panels)


def _shared_perturbation(plot: ScorePlot, rows: pd.DataFrame) -> list[tuple[float, float]]:
    """Return the perturbation's span, if time is on x and these scenarios all have the same."""
    if plot.roles["x"] != "time" or rows.time.nunique() <= 2:
        return []
    scenarios = plot.source.study.scenarios
    event, *others = {scenarios[row].settings.dynamics.perturbation for row in rows.row}
    return [(event.start, event.start + event.duration)] if event and not others else []


def _means_and_intervals(rows: pd.DataFrame, suffix: str = "", from_zero: bool = False) -> Array:
    """Return what an axis must hold. Intervals of very few networks would hide the rest."""
    reliable = rows[rows.n >= min(FEWEST_NETWORKS, rows.n.max())]
    means, low = rows[f"mean{suffix}"], reliable[f"low{suffix}"]
    if from_zero and means.min() >= 0:
        low = low.clip(lower=0)
    return np.hstack([means, low, reliable[f"high{suffix}"]])


@for_table(score_table)
def boxes(plot: ScorePlot) -> Chart:
    """Draw the quantiles of a score over networks as boxes, and its mean as a point."""
    scale = plot.scale("x", numeric=False)
    panels = []
    for facet in plot.facets(plot.positioned(scale, dodge=True)):
        rows, values = facet.drawn, facet.on_scale[[*QUANTILES, "mean"]].to_numpy()
        log = set(plot.view.scores).isdisjoint(SCORES) and is_skewed(values)
        y = value_axis(plot.score_title(facet.rows), values, log)
        quartiles = with_intervals(rows, "median", "q25", "q75")
        numbers = {"Mean (95%)": with_intervals(rows), "Median (quartiles)": quartiles}
        tips = plot.tooltips(rows, numbers)
        drawing = [
            *_boxes_and_whiskers(rows, tips),
            mean_points(rows, tips),
            *plot.attrition_labels(facet.rows, scale.axis, y),
        ]
        panels.append(plot.panel(facet, drawing, scale.axis, y))
    about = (
        "Boxes show the median and quartiles, whiskers the 5th and 95th percentiles, and points "
        f"the mean, of {plot.networks}."
    )
    return plot.chart(about, panels)


def _boxes_and_whiskers(rows: pd.DataFrame, tips: pd.DataFrame) -> list[Any]:
    """Draw given quantiles with hvPlot's candlesticks. Its `box` would choose its own whiskers."""
    if rows.empty:
        return []
    width = min(0.84 * rows._room.max(), 0.5)
    table = to_draw(rows, x=rows._x, fill=rows._colour.map(paler)).join(rows[list(QUANTILES)])
    # hvPlot takes the width from the least step along x, so a last row with no box sets that step.
    spacer = table[:1].assign(x=table.x.max() + width, **dict.fromkeys(QUANTILES, np.nan))
    table = pd.concat([table.sort_values("x"), spacer])
    whiskers, boxes = layers.plotter(table, tips).ohlc(
        "x", ["q25", "q95", "q05", "q75"], bar_width=1
    )
    left, right = rows._x - width / 2, rows._x + width / 2
    medians = to_draw(rows, x0=left, y0=rows["median"], x1=right, y1=rows["median"])
    return [
        whiskers.opts(color="colour", line_color="colour", line_width=1.2),
        boxes.opts(color=hv.dim("fill"), line_width=0, tools=layers.hover_tools(tips)),
        layers.segments(medians, tips, width=2.4),
    ]


@for_table(score_table)
def heatmap(plot: ScorePlot) -> Chart:
    """Draw the means of a score over two dimensions, and write them in the cells if they fit."""
    across, up = plot.scale("x", numeric=False), plot.scale("y", numeric=False)
    width, height = len(across.positions), len(up.positions)
    x = replace(across.axis, limits=(-0.5, width - 0.5))
    y = replace(up.axis, limits=(-0.5, height - 0.5), slanted=False)
    table = plot.positioned(across, dodge=False)
    table["_y"] = table[plot.roles["y"]].map(up.positions).astype(float)
    table["_has_star"] = table[SHARES].max(axis=1) >= attrition.LARGE_SHARE
    every_cell = pd.MultiIndex.from_product([across.positions.values(), up.positions.values()])
    has_room = width <= (16 if plot.columns == 1 else 6) and height <= 24

    panels = []
    for facet in plot.facets(table):
        rows = facet.rows
        low, high = np.nan_to_num(facet.on_scale["mean"].agg(["min", "max"])).tolist()
        if high == low:
            high = low + 1
        # Cells for which no scenario is have no mean, and "-" for their row and their tooltip.
        places = pd.MultiIndex.from_frame(rows[["_x", "_y"]])
        tips = plot.tooltips(rows, {"Mean (95%)": with_intervals(rows)})
        tips = tips.set_axis(places).reindex(every_cell, fill_value="-").reset_index(drop=True)
        cells = (
            rows[["mean"]].assign(row=rows.index.astype(str)).set_axis(places).reindex(every_cell)
        )
        cells = cells.fillna({"row": "-"}).reset_index(names=["x", "y"])
        colours = layers.plotter(cells, tips).heatmap(
            "x",
            "y",
            C="mean",
            hover_cols=["row", *layers.tip_columns(tips)],
            cmap=SEQUENTIAL,
            clim=(low, high),
            clabel=plot.score_title(rows),
        )

        digits = "{:.3f}" if max(-low, high) < 10 else "{:.4g}"
        text = rows["mean"].map(digits.format).where((rows.n > 0) & has_room, "")
        text += rows._has_star.map({True: "*", False: ""})
        ink = np.where(rows["mean"] < low + 0.68 * (high - low), "#ffffff", INK)
        written = pd.DataFrame({"x": rows._x, "y": rows._y, "text": text, "colour": ink})
        drawing = [colours.opts(clipping_colors=NO_VALUE), layers.text_labels(written[text != ""])]
        panels.append(plot.panel(facet, drawing, x, y))

    about = f"Means over {plot.networks}."
    if table._has_star.any():
        about += (
            f" A * marks {attrition.LARGE_SHARE:.0%} or more redrawn, not run or with no result."
        )
    return plot.chart(about, panels)


@for_table(score_table)
def score_against_score(plot: ScorePlot) -> Chart:
    """Draw the second of two scores against the first. The dimension on x names the points."""
    scale = plot.scale("x", numeric=True)
    table = _side_by_side(plot, plot.positioned(scale, dodge=False))
    x_title, y_title = (PLOTTED[score].title for score in plot.view.scores)
    if plot.view.plot == "topology":
        x_title, y_title = "True", "Inferred"
    elif plot.view.plot == "precision-recall":
        x_title = "Recall (sensitivity)"
    needs_names = plot.roles["x"] != plot.roles.get("colour")

    panels = []
    for facet in plot.facets(table):
        rows = facet.drawn
        x = value_axis(x_title, _means_and_intervals(facet.on_scale, "_x"))
        y = value_axis(y_title, _means_and_intervals(facet.on_scale))
        drawing = []
        if plot.view.plot == "topology":  # The axes are alike, so the diagonal is a perfect match.
            low, high = min(x.limits + y.limits), max(x.limits + y.limits)
            x, y = Axis(x_title, (low, high)), Axis(y_title, (low, high))
            drawing.append(layers.guides([low], low, high, high))
        numbers = {
            x_title: with_intervals(rows, "mean_x", "low_x", "high_x"),
            y_title: with_intervals(rows),
        }
        tips = plot.tooltips(rows, numbers)
        level = to_draw(rows, x0=rows.low_x, y0=rows["mean"], x1=rows.high_x, y1=rows["mean"])
        upright = to_draw(rows, x0=rows._x, y0=rows.low, x1=rows._x, y1=rows.high)
        drawing += [
            plot.joined_means(facet.rows, scale),
            layers.segments(pd.concat([level, upright]), tips),
            mean_points(rows, tips),
        ]
        if needs_names:
            drawing.append(_point_names(plot.roles["x"], rows, x, y, 36 if facet.title else 70))
        panels.append(plot.panel(facet, drawing, x, y))

    about = f"Means over {plot.networks}, {_INTERVALS}."
    if needs_names:
        title = plot.design[plot.roles["x"]].title.lower()
        about += f" Points are labelled by {title}, where there is room."
    return replace(plot.chart(about, panels), shape="square", columns=0)


def _side_by_side(plot: ScorePlot, table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the second score, with the numbers of the first as `mean_x` and so on."""
    first, second = (table[table.score == score] for score in plot.view.scores)
    labels = list(dict.fromkeys(plot.roles.values()))
    first = first[[*labels, "mean", "low", "high", "n", "no_result"]]
    both = second.merge(first, on=labels, suffixes=("", "_x"))
    return both.assign(
        _x=both.mean_x,
        n=both[["n", "n_x"]].min(axis=1),
        no_result=both[["no_result", "no_result_x"]].max(axis=1),
    )


class _Name(NamedTuple):
    """A point's name, and where it lies in fractions of the axes."""

    text: str
    left: float
    right: float
    height: float


def _point_names(name: str, rows: pd.DataFrame, x: Axis, y: Axis, characters: int) -> Any:
    """Name each point towards the middle, unless that would cover an earlier name.

    `characters` is how many fit across the panel.
    """
    written: list[_Name] = []
    for n in range(min(len(rows), _MOST_NAMED)):
        point = rows.iloc[n : n + 1]
        text = wording.shortened(wording.readable(name, point[name].item()))
        if lost := attrition.large_shares(point):
            text += f" ({lost})"
        across, length = x.fraction(point._x.item()), len(text) / characters
        left = across + 0.015 if across < 0.55 else across - 0.015 - length
        new = _Name(text, left, left + length, y.fraction(point["mean"].item()) + 1.2 / characters)
        level_with = (old for old in written if abs(new.height - old.height) < 2.4 / characters)
        if not any(new.left < old.right and old.left < new.right for old in level_with):
            written.append(new)
    table = [
        (x.value_at((one.left + one.right) / 2), y.value_at(one.height), one.text)
        for one in written
    ]
    return layers.text_labels(pd.DataFrame(table, columns=["x", "y", "text"]))
