"""Where the nodes of a graph go, so that its edges are long enough to see and to point at."""

import math
from collections.abc import Sequence

import numpy as np
import rustworkx as rx
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sweep.arrays import Array, Floats

_ROOM = 0.75  # A component of n nodes fills a disc whose radius is this times the root of n.
_GAP = 1.2  # Between components, so that they stand further apart than neighbours in one do.
_CELL = 0.25  # Components are packed on a grid this fine.
_PUSHES = 100


def ring(size: int) -> Floats:
    """Give (nodes, 2) places around the unit circle."""
    angle = 2 * np.pi * np.arange(size) / size
    return np.column_stack([np.sin(angle), np.cos(angle)])


def packed(linked: Array) -> Floats:
    """Give (nodes, 2) places within ±1. Each component is laid out alone, and they fill a square.

    Until the last step, lengths are in units of the least distance that is wanted between nodes.
    """
    count, component = connected_components(linked, directed=False)
    members = sorted((np.flatnonzero(component == n) for n in range(count)), key=len, reverse=True)
    parts = [_component(linked[np.ix_(own, own)]) for own in members]
    boxes = [np.ceil((np.ptp(part, axis=0) + _GAP) / _CELL).astype(int) for part in parts]
    where = np.zeros((len(linked), 2))
    for own, part, box, corner in zip(members, parts, boxes, _corners(boxes), strict=True):
        where[own] = _centred(part) + (corner + box / 2) * _CELL
    where = _centred(where) * [1, -1]  # The largest come at the top.
    return np.asarray(where / abs(where).max())


def _centred(where: Floats) -> Floats:
    return np.asarray(where - (where.min(axis=0) + where.max(axis=0)) / 2)


def _component(linked: Array) -> Floats:
    """Lay out a connected graph by springs."""
    size = len(linked)
    if size <= 3:
        return _ROOM * ring(size)
    sprung = rx.spring_layout(rx.PyGraph.from_adjacency_matrix(linked * 1.0), num_iter=200, seed=0)
    where = np.array([sprung[n] for n in range(size)])
    where -= np.median(where, axis=0)
    # Springs throw loose nodes far out. By rank, all fill the disc evenly.
    radius = np.hypot(*where.T) + 1e-12
    return _apart(where * (_ROOM * np.sqrt(radius.argsort().argsort() + 0.5) / radius)[:, None])


def _apart(where: Floats) -> Floats:
    """Push apart the nodes that are less than a unit from each other."""
    where = where.copy()
    for _ in range(_PUSHES):
        one, other = KDTree(where).query_pairs(0.99, output_type="ndarray").T
        if not len(one):
            break
        between = where[one] - where[other] + 1e-9  # Two in one place need a direction too.
        distance = np.hypot(*between.T)[:, None]
        push = between / distance * (1 - distance) / 2
        np.add.at(where, one, push)
        np.add.at(where, other, -push)
    return where


def _corners(boxes: Sequence[Array]) -> list[Array]:
    """Pack boxes of these widths and heights into a small square. Each drops as low as it can."""
    side = max(int(np.max(boxes)), math.isqrt(int(np.prod(boxes, axis=1).sum())))
    while True:
        skyline, corners = np.zeros(side, int), []
        for width, height in boxes:
            floors = sliding_window_view(skyline, width).max(axis=1)
            left = floors.argmin()
            corners.append(np.array([left, floors[left]]))
            skyline[left : left + width] = floors[left] + height
        if skyline.max() <= side:
            return corners
        side = math.ceil(1.03 * side)
