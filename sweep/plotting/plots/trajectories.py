"""One host's species over time: from the start, and past every state that the study samples."""

import math
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from sweep.errors import SweepError
from sweep.plotting import layers, snippets
from sweep.plotting.axes import Axis, value_axis
from sweep.plotting.chart import Chart, Panel
from sweep.plotting.colours import FAINT, PALETTE, LegendEntry
from sweep.plotting.plots.one_network import NOT_FOUND, NothingToDraw, OneNetwork, for_each_facet
from sweep.plotting.wording import shortened
from sweep.study.settings import LATEST_TIME

_MOST_CELLS = 2**24
_MOST_STEPS = 400
_MOST_MARKED_TIMES = 10
_NEAR = 0.005  # Of the largest abundance at equilibrium. On a plot it is a pixel or two.
_LONGER = (1, 1.5, 2, 3, 5, 7)  # A path that has not settled is tried for this much longer.


@for_each_facet()
def trajectories(network: OneNetwork) -> Chart:
    """Draw the true abundances of one host's species over time."""
    network.require_found()
    source, settings = network.source, network.settings
    host = network.chosen("host", settings.hosts.count)
    sampled = source.replay(network.row, network.index, infer=False).isel(host=host)
    if sampled.time_scale.isnull():
        raise NothingToDraw(NOT_FOUND)
    sample_times = sampled.sampled_at.to_numpy()
    sample_times = sample_times[np.isfinite(sample_times)]
    end, remarks = _end(network, sampled, max(sample_times, default=0))
    steps = _MOST_CELLS // (settings.hosts.count * settings.community.species)
    steps = min(_MOST_STEPS, max(10, steps))
    path = _states(network, [end * n / steps for n in range(steps + 1)]).dropna("time")
    if not path.size:
        raise NothingToDraw("This host has no path to show.")
    table = path.to_dataframe("abundance")[["abundance"]].reset_index()

    y = value_axis("Abundance", np.append(table.abundance, 0))
    notes = ["True abundances in one host, replayed.", *remarks]
    drawing = []
    if 0 < len(sample_times) <= _MOST_MARKED_TIMES:
        drawing.append(layers.guides(sample_times, y.limits[0], sample_times, y.limits[1]))
        notes.append("An upright line marks each time at which the host was sampled.")
    if event := settings.dynamics.perturbation:
        drawing.append(layers.shading([(event.start, event.start + event.duration)], y.limits))
        notes.append("The perturbation is shaded.")
    if sampled.attrs["differs_from_store"]:
        notes.append("The replay differs from the store, which had other versions or processors.")
    legend = _coloured_species(network)
    drawing.append(_lines(network, path, legend))

    code = snippets.trajectory_line(source, network.row, network.index, host, end, steps)
    panel = Panel(drawing, Axis("Time", (0, end)), y)
    return Chart(table, notes, [panel], list(legend.values()), "Species", code=code)


def _coloured_species(network: OneNetwork) -> dict[int, LegendEntry]:
    """Give colours to all the species if there are enough, and otherwise to the chosen pair."""
    size = network.settings.community.species
    coloured = list(range(size))
    if size > len(PALETTE):
        coloured = [network.chosen(name, size) for name in ("species", "partner")]
    return {
        species: LegendEntry(
            shortened(network.names[species]) if network.names else str(species), colour, "line"
        )
        for species, colour in zip(coloured, PALETTE, strict=False)
    }


def _lines(network: OneNetwork, path: xr.DataArray, coloured: dict[int, LegendEntry]) -> Any:
    """Draw all species as one element. hvPlot would make one of each, at ten times the cost."""
    times, abundances = path.time.to_numpy(), path.transpose("species", "time").to_numpy()
    tips = network.tooltips(pd.DataFrame({"species": range(len(abundances))}))
    lines = [
        {"x": times, "y": abundance, "colour": FAINT, "width": 0.6, "tip0": name}
        for abundance, name in zip(abundances, tips.Species, strict=True)
    ]
    for species, entry in coloured.items():
        lines[species] |= {"colour": entry.colour, "width": 1.6}
    lines.sort(key=lambda line: line["width"])  # The coloured ones come last, and so lie on top.
    return hv.Contours(lines, ["x", "y"], ["colour", "width", "tip0"]).opts(
        color="colour",
        line_width=hv.dim("width"),
        tools=layers.hover_tools(tips),
        show_legend=False,
    )


def _states(network: OneNetwork, times: list[float]) -> xr.DataArray:
    """Return the host's abundances at exactly these times, which no sampling window shifts."""
    replayed = network.source.replay(
        network.row, network.index, tuple(times), infer=False, window=False
    )
    return replayed["state"].isel(host=int(network.at["host"]))


def _end(network: OneNetwork, sampled: xr.Dataset, last_sample: float) -> tuple[float, list[str]]:
    """Return when to end, and a sentence if a sampled state is not on the path by then.

    The end is after the host's last sample, after it could recover from any perturbation, and, if
    the study samples equilibrium, when it has got there.
    """
    dynamics = network.settings.dynamics
    # By then a typical species has long settled, unless its neighbours slow it.
    settled = min(15 * float(sampled.time_scale), 1e8)
    ends = [settled, 1.02 * last_sample]
    if event := dynamics.perturbation:
        ends.append(event.start + 3 * event.duration)
    end = _rounded_up(max(ends))
    if math.inf not in network.source.study.times:
        return end, []
    if dynamics.process_noise:
        return end, ["Under process noise, the sample at equilibrium comes from a path of its own."]
    equilibrium = sampled.state.sel(time=math.inf, drop=True)
    if equilibrium.isnull().any():
        return end, ["This host has no equilibrium in the results."]

    for decade in (1, 10, 100):
        times = sorted({_rounded_up(end * decade * factor) for factor in _LONGER})
        try:
            gaps = abs(_states(network, times) - equilibrium).max("species", skipna=False)
        except SweepError:  # Another host of the network cannot be followed for so long.
            break
        is_near = (gaps <= _NEAR * equilibrium.max()).to_numpy()
        if is_near.any():
            return times[is_near.argmax()], []
    return end, ["The host is not yet at the equilibrium that was sampled."]


def _rounded_up(time: float) -> float:
    """Round up to two digits, but not past the last time that can be simulated."""
    step = 10.0 ** (math.floor(math.log10(time)) - 1)
    return min(float(f"{math.ceil(round(time / step, 9)) * step:.2g}"), LATEST_TIME)
