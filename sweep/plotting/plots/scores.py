"""Scores over networks: means, distributions, heat maps, and one score against another."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sweep.arrays import Array
from sweep.catalog.measures import PLOTTED
from sweep.catalog.variables import SCORES
from sweep.plotting import captions
from sweep.plotting.axes import is_skewed, measured, short, words
from sweep.plotting.chart import Axis, Chart, Mark, Panel, mark, shading
from sweep.plotting.colours import FAINT, INK, SEQUENTIAL
from sweep.plotting.plots.frame import Frame, with_interval
from sweep.plotting.slices import QUANTILES, SHARES, statistics
from sweep.plotting.source import Source
from sweep.study.figures.view import View

_INTERVALS = "with 95% Monte Carlo intervals"


def means(source: Source, view: View) -> Chart:
    frame = Frame(source, view, statistics(source, view))
    if frame.is_empty:
        return frame.chart("")
    x, places, joined = frame.axis("x", to_scale=True)
    table = frame.placed(places, dodge=not joined)
    if is_tail := view.scores == ("degree_tail",):  # It ends where no species is left.
        table = table[table["mean"] > 0]
    may_be_log = not view.baseline and {*view.scores}.isdisjoint(SCORES)
    panels = []
    for title, part in frame.facets(table):
        scope, seen = frame.scope(table, part), part[part.n > 0]
        log = may_be_log and (is_tail or is_skewed(scope["mean"]))
        y = measured(frame.title(part), scope["mean"], log)
        if not y.log:
            y = measured(
                y.title, np.r_[_reach(scope, "", frame.is_curve), [0] * len(view.baseline)]
            )
        zero = {"x0": x.limits[:1], "x1": x.limits[1:], "y0": 0.0, "y1": 0.0, "colour": FAINT}
        bars = {"x0": seen._x, "x1": seen._x, "y0": seen.low, "y1": seen.high}
        if y.log:
            bars["y0"] = seen.low.clip(lower=y.limits[0])
        marks = [mark("segments", zero)] * len(view.baseline) + [_spell(frame, part, y)]
        tips = frame.tips(seen, {"Mean (95%)": with_interval(seen)})
        marks += [frame.lines(part, part["mean"], joined), _bars(frame, bars, seen, tips)]
        marks += [frame.points(seen, seen["mean"], tips)]
        is_repeated = title == y.title or title == y.title.lower()
        panels.append(Panel(title * (not is_repeated), x, y, marks + frame.warnings(part, x, y)))
    about = f"Means over {frame.networks}, {_INTERVALS}."
    for name, label in view.baseline.items():
        base = f"{source.design[name].title.lower()} {label}"
        about = f"Mean differences from {base}, paired over {frame.networks}, {_INTERVALS}."
    shaded = any(len(panel.marks[len(view.baseline)].data) for panel in panels)
    return frame.chart(about + " The perturbation is shaded." * shaded, panels)


def _spell(frame: Frame, points: pd.DataFrame, y: Axis) -> Mark:
    """The perturbation, on an axis of time, if all these scenarios have the same."""
    scenarios = frame.source.study.scenarios
    spells = {scenarios[row].settings.dynamics.perturbation for row in points.row.unique()}
    is_shown = frame.roles["x"] == "time" and len(spells) == 1 and points.time.nunique() > 2
    ends = [(s.start, s.start + s.duration) for s in spells if s and is_shown]
    return shading(ends, y)


def _reach(points: pd.DataFrame, suffix: str = "", is_floored: bool = False) -> Array:
    """The means and their intervals, but for those so wide that they would hide the rest."""
    sure = points[points.n >= min(5, points.n.max())]
    means = points["mean" + suffix]
    low = sure["low" + suffix].clip(lower=0 if is_floored and means.min() >= 0 else None)
    return np.hstack([means, low, sure["high" + suffix]])


def _bars(
    frame: Frame, ends: dict[str, pd.Series], points: pd.DataFrame, tips: pd.DataFrame
) -> Mark:
    bars = pd.DataFrame(ends | {"colour": points._colour}).dropna()
    return frame.mark("segments", bars, points, tips)


def boxes(source: Source, view: View) -> Chart:
    frame = Frame(source, view, statistics(source, view))
    if frame.is_empty:
        return frame.chart("")
    x, places, _ = frame.axis("x", to_scale=False)
    table, panels = frame.placed(places, dodge=True), []
    for title, part in frame.facets(table):
        seen, half = part[part.n > 0], np.minimum(0.42 * part._room[part.n > 0], 0.25)
        values = frame.scope(table, part)[[*QUANTILES, "mean"]].to_numpy()
        y = measured(
            frame.title(part), values, {*view.scores}.isdisjoint(SCORES) and is_skewed(values)
        )
        left, right = seen._x - half, seen._x + half
        strokes = [
            {"x0": seen._x, "x1": seen._x, "y0": seen.q05, "y1": seen.q25},
            {"x0": seen._x, "x1": seen._x, "y0": seen.q75, "y1": seen.q95},
            {"x0": left, "x1": right, "y0": seen["median"], "y1": seen["median"], "width": 2.4},
        ]
        lines = pd.concat(pd.DataFrame({"width": 1.2, "colour": seen._colour} | s) for s in strokes)
        box = {"x0": left, "x1": right, "y0": seen.q25, "y1": seen.q75, "colour": seen._colour}
        quartiles = zip(seen["median"], seen.q25, seen.q75, strict=True)
        numbers = {"Mean (95%)": with_interval(seen)}
        numbers["Median (quartiles)"] = ["{:.4g} ({:.4g} to {:.4g})".format(*q) for q in quartiles]
        tips = frame.tips(seen, numbers)
        marks = [frame.mark("boxes", box | {"alpha": 0.3}, seen, tips)]
        marks += [frame.mark("segments", lines, seen, tips)]
        marks += [frame.points(seen, seen["mean"], tips), *frame.warnings(part, x, y)]
        panels.append(Panel(title * (title != y.title), x, y, marks))
    about = "Boxes show the median and quartiles, whiskers the 5th and 95th percentiles, and points"
    return frame.chart(f"{about} the mean, of {frame.networks}.", panels)


def heatmap(source: Source, view: View) -> Chart:
    frame = Frame(source, view, statistics(source, view))
    if frame.is_empty:
        return frame.chart("")
    (x, columns, _), (y, rows, _) = (frame.axis(role, to_scale=False) for role in "xy")
    x, y = (replace(a, limits=(-0.5, len(n) - 0.5)) for a, n in ((x, columns), (y, rows)))
    table, panels = frame.placed(columns, dodge=False), []
    table["_y"] = table[frame.roles["y"]].map(rows).astype(float)
    has_room = len(columns) <= (16 if frame.across == 1 else 6) and len(rows) <= 24
    for title, part in frame.facets(table):
        scope = frame.scope(table, part)["mean"]
        low, high = np.nan_to_num([scope.min(), scope.max()]).tolist()
        high = high if high > low else low + 1
        grid = np.full((len(rows), len(columns)), np.nan)
        grid[part._y.astype(int), part._x.astype(int)] = part["mean"]
        scale = {"limits": (low, high), "palette": SEQUENTIAL, "title": frame.title(part)}
        cells = part.set_index((part._y * len(columns) + part._x).astype(int))
        every = range(grid.size)
        tips = frame.tips(cells, {"Mean (95%)": with_interval(cells)})
        tips, lead = tips.reindex(every, fill_value="-"), frame.lead(cells.reindex(every))
        marks = [mark("cells", pd.DataFrame(grid), tips, lead, **scale)]
        digits = "{:.3f}" if max(-low, high) < 10 else "{:.4g}"
        is_thin = part[SHARES].max(axis=1) >= captions.WORTH_A_LABEL
        text = part["mean"].map(digits.format).where(part.n > 0, "") if has_room else ""
        ink = np.where(part["mean"] < low + 0.68 * (high - low), "#ffffff", INK)
        labels = {"x": part._x, "y": part._y, "text": text + is_thin.map({True: "*", False: ""})}
        labels = pd.DataFrame(labels | {"colour": ink})
        marks += [mark("labels", labels[labels.text != ""])]
        panels.append(Panel(title, x, replace(y, slanted=False), marks))
    about = f"Means over {frame.networks}."
    if table[SHARES].max(axis=None) >= captions.WORTH_A_LABEL:
        about += (
            f" A * marks {captions.WORTH_A_LABEL:.0%} or more redrawn, not run or with no result."
        )
    return frame.chart(about, panels)


def pairs(source: Source, view: View) -> Chart:
    """The second of two scores against the first. The dimension on x names the points."""
    frame = Frame(source, view, statistics(source, view))
    if frame.is_empty:
        return frame.chart("")
    _, places, joined = frame.axis("x", to_scale=True)
    name, table = frame.roles["x"], frame.placed(places, dodge=False)
    first, second = (table[table.score == score] for score in view.scores)
    labels = list(dict.fromkeys(frame.roles.values()))
    own = ["mean", "low", "high", "n", "no_result"]
    table = second.merge(first[[*labels, *own]], on=labels, suffixes=("", "_x"))
    table = table.assign(_x=table.mean_x, n=table[["n", "n_x"]].min(axis=1))
    table["no_result"] = table[["no_result", "no_result_x"]].max(axis=1)
    is_topology = view.plot == "topology"
    titles = ("True", "Inferred") if is_topology else [PLOTTED[s].title for s in view.scores]
    titles = ("Recall (sensitivity)", titles[1]) if view.plot == "precision-recall" else titles
    panels = []
    for title, part in frame.facets(table):
        scope, seen = frame.scope(table, part), part[part.n > 0]
        reach = [_reach(scope, "_x"), _reach(scope)]
        x, y = map(measured, titles, [np.hstack(reach)] * 2 if is_topology else reach)
        ends = {"x0": y.limits[:1], "y0": y.limits[:1], "x1": y.limits[1:], "y1": y.limits[1:]}
        marks = [mark("segments", ends | {"colour": FAINT})] * is_topology
        flat = {"x0": seen.low_x, "x1": seen.high_x, "y0": seen["mean"], "y1": seen["mean"]}
        upright = {"x0": seen._x, "x1": seen._x, "y0": seen.low, "y1": seen.high}
        numbers = dict(zip(titles, (with_interval(seen, "_x"), with_interval(seen)), strict=True))
        tips = frame.tips(seen, numbers)
        marks += [frame.lines(part, part["mean"], joined)]
        marks += [_bars(frame, ends, seen, tips) for ends in (flat, upright)]
        marks += [frame.points(seen, seen["mean"], tips)]
        if name != frame.roles.get("colour"):
            marks += _names(name, seen, x, y, 70 if part is table else 36)
        panels.append(Panel(title, x, y, marks))
    about = f"Means over {frame.networks}, {_INTERVALS}."
    if name != frame.roles.get("colour"):
        about += (
            f" Points are labelled by {source.design[name].title.lower()}, where there is room."
        )
    return frame.chart(about, panels, shape="square", columns=0)


def _names(name: str, points: pd.DataFrame, x: Axis, y: Axis, letters: float) -> list[Mark]:
    """Each point's label, towards the middle, unless it would cover an earlier one."""
    kept: list[tuple[float, float, float, str]] = []
    for n in range(min(len(points), 200)):
        point = points.iloc[n : n + 1]
        warning = captions.attrition_label(point)
        text = short(words(name, point[name].item())) + (f" ({warning})" if warning else "")
        across, up = x.share(point._x.item()), y.share(point["mean"].item()) + 1.2 / letters
        start = across + 0.015 if across < 0.55 else across - 0.015 - len(text) / letters
        end = start + len(text) / letters
        if not any(abs(up - v) < 2.4 / letters and start < b and a < end for a, b, v, _ in kept):
            kept.append((start, end, up, text))
    rows = [(x.at((start + end) / 2), y.at(up), text) for start, end, up, text in kept]
    return [mark("labels", pd.DataFrame(rows, columns=["x", "y", "text"]))]
