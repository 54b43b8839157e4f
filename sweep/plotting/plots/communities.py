"""One network as numbers: its matrices and strengths, and two of its species over hosts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sweep.plotting import snippets
from sweep.plotting.axes import is_skewed, measured, short
from sweep.plotting.chart import Axis, Chart, Panel, mark
from sweep.plotting.colours import DIVERGING, NEGATIVE, PALETTE, POSITIVE
from sweep.plotting.plots.single import Drawn, Nothing, One, each
from sweep.plotting.source import Source
from sweep.study.figures.view import View

_MOST_HOSTS, _MOST_SPECIES, _MOST_NETWORKS, _MOST_CELLS = 5000, 1000, 200, 2**24
_MOST_IN_WORDS, _MOST_NAMES = 150, 20
_LONGEST_TICK = 12  # Characters. Longer names would leave a matrix no room in a narrow window.


def matrices(source: Source, view: View) -> Chart:
    names = ["interaction", "association", "edge"]

    def draw(one: One) -> Drawn:
        if (size := one.settings.community.species) > _MOST_SPECIES:
            raise Nothing(f"Matrices of over {_MOST_SPECIES} species are too large to draw.")
        values = one.read(*names)
        table = values[names].reset_coords(drop=True).to_dataframe(["species", "partner"])
        table = table.reset_index()
        edges = table[table.edge != 0]
        dots = {"x": edges.partner, "y": edges.species, "size": min(7, max(1.5, 120 / size))}
        pair = ["species", "partner"]
        panels = [
            _matrix(one, "True", "Effect of partner on species", table[[*pair, "interaction"]]),
            _matrix(one, "Inferred", "Association", table[[*pair, "association"]]),
        ]
        marks = [*panels[1].marks, mark("points", dots, one.tips(edges), one.to_pairs(edges))]
        return Drawn(
            [panels[0], replace(panels[1], marks=marks)],
            table,
            ["A dot marks an edge. Grey is the diagonal, or not tested."],
        )

    return each(source, view, draw, names, columns=2)


def _matrix(one: One, title: str, meaning: str, cells: pd.DataFrame) -> Panel:
    """Draw the last column of `cells`, which has a row for each species and partner, in order."""
    size = one.settings.community.species
    values = np.where(np.eye(size), np.nan, cells.iloc[:, -1].to_numpy().reshape(size, size))
    reach = float(np.nanmax(np.abs(values), initial=0)) or 1
    names = one.settings.community.names or ()
    step = 1 if size <= (_MOST_NAMES if names else 15) else 5 * math.ceil(size / 40)
    labels = [short(name, _LONGEST_TICK) for name in names] or [*map(str, range(size))]
    ticks = tuple((float(n), labels[n]) for n in range(0, size, step))
    x = Axis("Partner", (-0.5, size - 0.5), ticks, slanted=bool(names))
    y = Axis("Species", (size - 0.5, -0.5), ticks)
    scale: dict[str, Any] = {"limits": (-reach, reach), "palette": DIVERGING, "title": meaning}
    # As text, the tooltips of a large matrix would be many times the size of the rest of the page.
    tips = one.tips(cells) if size <= _MOST_IN_WORDS else cells.rename(columns=str.title)
    image = mark("cells", pd.DataFrame(values), tips, one.to_pairs(cells), **scale)
    return Panel(title, x, y, [image])


def scatter(source: Source, view: View) -> Chart:
    def draw(one: One) -> Drawn:
        size = one.settings.community.species
        pair = [one.number(name, size) for name in ("species", "partner")]
        values = one.read("abundance", "interaction")
        x, y = values.abundance.to_numpy()[:, pair].T.astype(float)
        table = pd.DataFrame({"host": range(len(x)), "of_species": x, "of_partner": y}).dropna()
        seen = table[:_MOST_HOSTS]
        points = {"x": seen.of_species, "y": seen.of_partner, "size": 5.0, "alpha": 0.6}
        kind = {"relative": "Share", "counts": "Reads"}.get(one.settings.measurement.scale)
        titles = (f"{kind or 'Abundance'} of {short(one.name(n))}" for n in pair)
        tips = seen.map("{:.6g}".format).set_axis(["Host", "Across", "Up"], axis=1)
        if one.settings.community.names:
            tips.columns = ["Host", *(f"{kind or 'Abundance'} of {one.name(n)}" for n in pair)]
            tips = tips.loc[:, ~tips.columns.duplicated()]  # A species may be its own partner.
        log = is_skewed(x) or is_skewed(y)
        axes = [measured(t, v, log) for t, v in zip(titles, (x, y), strict=True)]
        notes = ["Each point is a host, as it was measured."]
        notes += [f"Only the first {_MOST_HOSTS:,} hosts are drawn."] * (len(table) > len(seen))
        if "facet" not in view.placed and pair[0] != pair[1]:
            on_species, on_partner = values.interaction.to_numpy()[pair, pair[::-1]]
            species, partner = map(one.name, pair)
            notes.append(
                f"The effect of {partner} on {species} is {on_species:.3g}, "
                f"and of {species} on {partner} is {on_partner:.3g}."
            )

        def lead(row: int) -> View:
            return one.lead("trajectories", host=seen.host.iloc[row])

        marks = [mark("points", points | {"colour": PALETTE[0]}, tips, lead)]
        return Drawn([Panel("", axes[0], axes[1], marks)], table, notes)

    return each(source, view, draw, ["abundance"])


def strengths(source: Source, view: View) -> Chart:
    def draw(one: One) -> Drawn:
        most = min(_MOST_NETWORKS, _MOST_CELLS // one.settings.community.species**2)
        count = max(1, min(source.study.detailed, most))
        if source.study.detailed:
            drawn = source.read(["interaction"], [one.row], {}, range(count)).interaction
            code = snippets.first_networks(source, one.row, "interaction", count)
        else:
            drawn = replace(one, at={"network": "0"}).read("interaction").interaction
            code = snippets.replayed(source, one.row, {"network": "0"}, ["interaction"])
        arcs = drawn.to_numpy()[abs(drawn.to_numpy()) > 0]
        if not arcs.size:
            raise Nothing("No arcs are stored for this scenario.")
        reach = abs(arcs).max()
        counts, edges = np.histogram(arcs, 20, (-reach, reach))
        table = pd.DataFrame({"low": edges[:-1], "high": edges[1:], "share": counts / len(arcs)})
        bars = {"x0": table.low, "x1": table.high, "y0": 0.0, "y1": table.share, "alpha": 0.8}
        bars["colour"] = np.where(table.low + table.high > 0, POSITIVE, NEGATIVE)
        x, y = measured("Interaction strength", edges), (0, 1.06 * table.share.max())
        panel = Panel("", x, Axis("Share of arcs", y), [mark("boxes", bars, one.tips(table))])
        about = f"The arcs of the first {count} network{'s' * (count > 1)}."
        return Drawn([panel], table, [about], code)

    return each(source, view, draw, [])
