"""One host's species over time: from the start, and past every state that the study samples."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from sweep.errors import SweepError
from sweep.plotting import snippets
from sweep.plotting.axes import measured, short
from sweep.plotting.chart import Axis, Chart, Panel, mark, shading
from sweep.plotting.colours import FAINT, PALETTE, Key, nth
from sweep.plotting.plots.single import Drawn, Nothing, One, each
from sweep.plotting.source import Source
from sweep.study.figures.view import View
from sweep.study.settings import LATEST

_MOST_CELLS, _MOST_STEPS, _MOST_MARKED = 2**24, 400, 10
_NEAR = 0.005  # Of the largest abundance at equilibrium. On a plot it is a pixel or two.
_LONGER = (1, 1.5, 2, 3, 5, 7)  # A path that has not settled is tried for this much longer.


def trajectories(source: Source, view: View) -> Chart:
    keys: dict[str, Key] = {}

    def draw(one: One) -> Drawn:
        one.require_found()
        size, network = one.settings.community.species, int(one.at["network"])
        host = one.number("host", one.settings.hosts.count)
        sampled = source.replay(one.row, network, None, False).isel(host=host)
        if sampled.growth.isnull().all():
            raise Nothing("No network was found: too many hosts failed in every attempt.")
        moments = sampled.sampled_at.to_numpy()
        moments = moments[np.isfinite(moments)]
        end, remarks = _end(one, sampled, max(moments, default=0))
        steps = _MOST_CELLS // (one.settings.hosts.count * size)
        steps = min(_MOST_STEPS, max(10, steps))
        path = _states(one, [end * n / steps for n in range(steps + 1)]).dropna("time")
        if not path.size:
            raise Nothing("This host has no path to show.")
        table = path.to_dataframe("abundance")[["abundance"]].reset_index()

        is_few = size <= len(PALETTE)
        named = range(size) if is_few else [one.number(n, size) for n in ("species", "partner")]
        names = one.settings.community.names
        own = {
            n: nth(short(names[n]) if names else str(n), n if is_few else place)
            for place, n in enumerate(named)
        }
        keys.update({key.label: replace(key, marker="line") for key in own.values()})
        lines = table.rename(columns={"time": "x", "abundance": "y", "species": "line"})
        lines["colour"] = lines.line.map({n: key.colour for n, key in own.items()}).fillna(FAINT)
        lines["width"] = np.where(lines.line.isin(own), 1.6, 0.6)
        lines = lines.sort_values("width", kind="stable")
        tips = one.tips(pd.DataFrame({"species": lines.line.unique()}))
        x, y = Axis("Time", (0, end)), measured("Abundance", np.r_[0, table.abundance])
        event = one.settings.dynamics.perturbation
        marked = moments if len(moments) <= _MOST_MARKED else moments[:0]
        uprights = {"x0": marked, "x1": marked, "y0": y.limits[0], "y1": y.limits[1]}
        marks = [
            shading([(event.start, event.start + event.duration)] if event else [], y),
            mark("segments", uprights | {"colour": FAINT}),
            mark("lines", lines, tips),
        ]

        notes = ["True abundances in one host, replayed.", *remarks]
        if len(marked):
            notes += ["An upright line marks each time at which the host was sampled."]
        if event:
            notes += ["The perturbation is shaded."]
        if sampled.attrs["differs_from_store"]:
            notes += ["The replay differs from the store, which had other versions or processors."]
        code = snippets.path(source, one.row, network, host, end, steps)
        return Drawn([Panel("", x, y, marks)], table, notes, code)

    chart = each(source, view, draw, [], shape="wide", legend_title="Species")
    return replace(chart, legend=list(keys.values()))


def _states(one: One, times: list[float]) -> xr.DataArray:
    """Give the host's abundances at exactly these times, which no sampling window shifts."""
    replayed = one.source.replay(one.row, int(one.at["network"]), tuple(times), False, False)
    return replayed["state"].isel(host=int(one.at["host"]))


def _end(one: One, sampled: xr.Dataset, last_sampled: float) -> tuple[float, list[str]]:
    """Give the time at which to end, and a sentence if a sampled state is not on the path by then.

    It is after the host's last sample, after it could recover from any perturbation, and, if the
    study samples equilibrium, when it has got there.
    """
    dynamics = one.settings.dynamics
    # By then a typical species has long settled, unless its neighbours slow it.
    ends = [min(15 / float(sampled.growth.median()), 1e8), 1.02 * last_sampled]
    if event := dynamics.perturbation:
        ends.append(event.start + 3 * event.duration)
    end = _rounded_up(max(ends))
    if math.inf not in one.source.study.times:
        return end, []
    if dynamics.process_noise:
        return end, ["Under process noise, the sample at equilibrium comes from a path of its own."]
    equilibrium = sampled.state.sel(time=math.inf, drop=True)
    if equilibrium.isnull().any():
        return end, ["This host has no equilibrium in the results."]

    for decade in (1, 10, 100):
        times = sorted({_rounded_up(end * decade * factor) for factor in _LONGER})
        try:
            gaps = abs(_states(one, times) - equilibrium).max("species", skipna=False)
        except SweepError:  # Another host of the network cannot be followed for so long.
            break
        if (is_near := gaps <= _NEAR * equilibrium.max()).any():
            return times[int(is_near.to_numpy().argmax())], []
    return end, ["The host is not yet at the equilibrium that was sampled."]


def _rounded_up(time: float) -> float:
    """Round up to two digits, but not past the last time that can be simulated."""
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return min(float(f"{math.ceil(round(time / step, 9)) * step:.2g}"), LATEST)
