"""Tooltips and clicks. They belong to the very glyphs that are drawn, and to one at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from bokeh.models import CustomJS, HoverTool, TapTool

from sweep.plotting import markup
from sweep.plotting.chart import Mark

_IS_POINTED_AT = """
const {source, index} = pointedAt(sources, cb_data.vars.x, cb_data.vars.y)
return source === cb_data.data_source && index === cb_data.vars.index
"""
# The time makes a second click on the same thing a change too.
_TELL_THE_SERVER = """
const {source, row} = pointedAt(sources, cb_data.geometries.x, cb_data.geometries.y)
if (source === cb_data.source) cb_obj.tags = [sources.indexOf(source), row, Date.now()]
"""

Drawing = tuple[Mark, Any]  # A mark, and the Bokeh renderer that draws it.


def tip_columns(mark: Mark) -> dict[str, Any]:
    """Give the columns that a mark's tooltips read from its data source."""
    columns: dict[str, Any] = {}
    for n, (_, tips) in enumerate([] if mark.tips is None else mark.tips.items()):
        values = tips.to_numpy(np.float32) if tips.dtype.kind in "if" else tips.tolist()
        # To Bokeh, all the cells of an image are one row.
        columns[f"tip{n}"] = [values] if mark.shape == "cells" else values
    return columns


def add_tooltips(figure: Any, drawings: Sequence[Drawing]) -> None:
    """Give a tooltip to each of a panel's marks that has tips."""
    responding = _responding(drawings)
    only_one = _script(_IS_POINTED_AT, responding)
    for mark, renderer in responding:
        assert mark.tips is not None
        renderer.data_source.name = f"data of {mark.shape}"
        renderer.data_source.data.update(tip_columns(mark))
        tool = HoverTool(
            tooltips=[(title, f"@tip{n}") for n, title in enumerate(mark.tips)],
            renderers=[renderer],
            filters={"$index": only_one},
            point_policy="follow_mouse",
            visible=False,
        )
        figure.add_tools(tool)


def on_click(figure: Any, drawings: Sequence[Drawing], tell: Callable[[Any, int], None]) -> None:
    """Call `tell` with the renderer and the row of whatever is clicked in this panel."""
    responding = _responding(drawings)
    if not any(mark.lead for mark, _ in responding):
        return
    renderers = [renderer for _, renderer in responding]
    callback = _script(_TELL_THE_SERVER, responding)
    tool = TapTool(renderers=renderers, behavior="inspect", callback=callback, visible=False)
    tool.on_change("tags", lambda attr, old, new: tell(renderers[new[0]], new[1]))
    figure.add_tools(tool)


def _responding(drawings: Sequence[Drawing]) -> list[Drawing]:
    """Give those that have tips, top first, since each must know if one above it was hit."""
    return [drawing for drawing in reversed(drawings) if drawing[0].tips is not None]


def _script(code: str, responding: Sequence[Drawing]) -> CustomJS:
    sources = [renderer.data_source for _, renderer in responding]
    shared = str(markup.render("pointer.js"))
    return CustomJS(args={"sources": sources}, code=shared + code, module=False)
