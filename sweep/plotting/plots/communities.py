"""One network as numbers: its matrices and strengths, and two of its species over hosts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from hvplot import hvPlot

from sweep.plotting import layers, snippets, wording
from sweep.plotting.axes import Axis, is_skewed, value_axis
from sweep.plotting.chart import Chart, Panel
from sweep.plotting.colours import DIVERGING, NEGATIVE, NO_VALUE, PALETTE, POSITIVE
from sweep.plotting.plots.one_network import NothingToDraw, OneNetwork, for_each_facet

_MOST_HOSTS = 5000
_MOST_SPECIES = 1000
_MOST_NETWORKS = 200
_MOST_CELLS = 2**24
# As text, the tooltips of a larger matrix would be many times the size of the rest of the page.
_MOST_SPECIES_IN_WORDS = 150
_LONGEST_TICK = 12  # Characters. Longer names would leave a matrix no room in a narrow window.
_MATRICES = ["interaction", "association", "edge"]


@for_each_facet(*_MATRICES)
def matrices(network: OneNetwork) -> Chart:
    """Draw the true strengths beside the associations."""
    size = network.settings.community.species
    if size > _MOST_SPECIES:
        raise NothingToDraw(f"Matrices of over {_MOST_SPECIES} species are too large to draw.")
    values = network.read(*_MATRICES)[_MATRICES].reset_coords(drop=True)
    table = values.to_dataframe(["species", "partner"]).reset_index()

    names = [wording.shortened(name, _LONGEST_TICK) for name in network.names]
    step = 1 if size <= (20 if names else 15) else 5 * math.ceil(size / 40)
    ticks = {float(n): names[n] if names else str(n) for n in range(0, size, step)}
    x = Axis("Partner", (-0.5, size - 0.5), ticks, slanted=bool(names))
    y = Axis("Species", (size - 0.5, -0.5), ticks)

    true = _matrix(network, table, "interaction", "Effect of partner on species")
    inferred = _matrix(network, table, "association", "Association")
    edges = table[table.edge != 0]
    dots = edges[["species", "partner"]].assign(
        x=edges.partner, y=edges.species, size=np.clip(120 / size, 1.5, 7)
    )
    panels = [
        Panel([true], x, y, "True", network.opens),
        Panel(
            [inferred, layers.points(dots, network.tooltips(edges))],
            x,
            y,
            "Inferred",
            network.opens,
        ),
    ]
    notes = ["A dot marks an edge. Grey is the diagonal, or not tested."]
    return Chart(table, notes, panels, shape="square", columns=2)


def _matrix(network: OneNetwork, table: pd.DataFrame, variable: str, meaning: str) -> Any:
    """Draw a column of `table`, which has a row for each species and partner, in order."""
    size = network.settings.community.species
    cells = table[["species", "partner", variable]]
    tips = (
        network.tooltips(cells)
        if size <= _MOST_SPECIES_IN_WORDS
        else cells.rename(columns=str.title)
    )
    columns = layers.with_tooltips(cells[["species", "partner"]], tips)
    columns.insert(0, "value", cells[variable].where(cells.species != cells.partner))
    grids = {name: (("y", "x"), columns[name].to_numpy().reshape(size, size)) for name in columns}
    matrix = xr.Dataset(grids, {"x": np.arange(size), "y": np.arange(size)})
    largest = float(np.nanmax(columns.value.abs(), initial=0)) or 1
    image = hvPlot(matrix.value).image(
        "x",
        "y",
        cmap=DIVERGING,
        clim=(-largest, largest),
        clabel=meaning,
        hover=False,
        tools=layers.hover_tools(tips),
        responsive=True,
    )
    # hvPlot keeps only one variable of a grid, and the tooltips need the others.
    return image.clone(matrix, vdims=[*image.vdims, *columns.columns[1:]]).opts(
        clipping_colors=NO_VALUE
    )


@for_each_facet("abundance")
def scatter(network: OneNetwork) -> Chart:
    """Draw the abundance of one species against that of another, with a point for each host."""
    size = network.settings.community.species
    pair = [network.chosen(name, size) for name in ("species", "partner")]
    species, partner = map(network.name, pair)
    values = network.read("abundance", "interaction")
    x, y = values.abundance.to_numpy()[:, pair].T.astype(float)
    table = pd.DataFrame({"host": range(len(x)), "of_species": x, "of_partner": y}).dropna()
    hosts = table[:_MOST_HOSTS].set_axis(["host", "x", "y"], axis=1)

    scale = network.settings.measurement.scale
    quantity = {"relative": "Share", "counts": "Reads"}.get(scale, "Abundance")
    tips = pd.DataFrame(
        {
            "Host": hosts.host,
            f"{quantity} of {species}": hosts.x,
            f"{quantity} of {partner}": hosts.y,
        }
    ).map("{:.6g}".format)
    log = is_skewed(x) or is_skewed(y)
    panel = Panel(
        [layers.points(hosts.assign(size=5.0, colour=PALETTE[0]), tips, alpha=0.6)],
        value_axis(f"{quantity} of {wording.shortened(species)}", x, log),
        value_axis(f"{quantity} of {wording.shortened(partner)}", y, log),
        opens=network.opens,
    )

    notes = ["Each point is a host, as it was measured."]
    if len(table) > _MOST_HOSTS:
        notes.append(f"Only the first {_MOST_HOSTS:,} hosts are drawn.")
    if not network.is_facet and pair[0] != pair[1]:
        on_species, on_partner = values.interaction.to_numpy()[pair, pair[::-1]]
        notes.append(
            f"The effect of {partner} on {species} is {on_species:.3g}, "
            f"and of {species} on {partner} is {on_partner:.3g}."
        )
    return Chart(table, notes, [panel], shape="square")


@for_each_facet()
def strengths(network: OneNetwork) -> Chart:
    """Draw a histogram of the strengths of the arcs of a scenario's first networks."""
    source, row = network.source, network.row
    most = min(_MOST_NETWORKS, _MOST_CELLS // network.settings.community.species**2)
    count = max(1, min(source.study.detailed, most))
    if source.study.detailed:
        strength = source.read(["interaction"], [row], {}, range(count)).interaction.to_numpy()
        code = snippets.first_networks_line(source, row, "interaction", count)
    else:
        first = replace(network, at={"network": "0"})
        strength = first.read("interaction").interaction.to_numpy()
        code = snippets.replay_line(source, row, first.at, ["interaction"])
    arcs = strength[abs(strength) > 0]
    if not arcs.size:
        raise NothingToDraw("No arcs are stored for this scenario.")

    counts, ends = np.histogram(arcs, 20, (-abs(arcs).max(), abs(arcs).max()))
    table = pd.DataFrame({"low": ends[:-1], "high": ends[1:], "share": counts / len(arcs)})
    bars = pd.DataFrame({"x": (table.low + table.high) / 2, "y": table.share})
    drawing = [
        layers.bars(bars[bars.x < 0], network.tooltips(table), NEGATIVE),
        layers.bars(bars[bars.x > 0], network.tooltips(table), POSITIVE),
    ]
    y = Axis("Share of arcs", (0, 1.06 * table.share.max()))
    panel = Panel(drawing, value_axis("Interaction strength", ends), y)
    notes = [f"The arcs of the first {wording.count_of_networks(count)}."]
    return Chart(table, notes, [panel], shape="square", code=code)
