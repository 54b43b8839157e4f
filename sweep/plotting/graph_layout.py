"""Where the nodes of a graph go, so that its edges are long enough to see and to point at."""

import math
from collections.abc import Sequence

import numpy as np
import rustworkx as rx
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from sweep.arrays import Array, Floats

LARGEST_RING = 30
# These lengths are in units of the least distance that is wanted between nodes.
_RADIUS = 0.75  # A component of n nodes fills a disc whose radius is this times the root of n.
_GAP = 1.2  # Between components, so that they stand further apart than neighbours in one do.
_CELL = 0.25  # Components are packed on a grid this fine.
_MOST_PUSHES = 100


def node_positions(linked: Array) -> Floats:
    """Return the x and y of each node, within ±1. `linked` is true where there is an arc or edge.

    A few nodes form a ring. Otherwise each component is laid out alone, and they fill a square.
    """
    if len(linked) <= LARGEST_RING:
        return _ring(len(linked))
    linked = np.logical_or(linked, linked.T)
    count, component = connected_components(linked, directed=False)
    members = sorted((np.flatnonzero(component == n) for n in range(count)), key=len, reverse=True)
    layouts = [_spring_layout(linked[np.ix_(nodes, nodes)]) for nodes in members]
    boxes = [np.ceil((np.ptp(layout, axis=0) + _GAP) / _CELL).astype(int) for layout in layouts]
    positions = np.zeros((len(linked), 2))
    for nodes, layout, box, corner in zip(members, layouts, boxes, _pack(boxes), strict=True):
        positions[nodes] = _centred(layout) + (corner + box / 2) * _CELL
    positions = _centred(positions) * [1, -1]  # The largest come at the top.
    return np.asarray(positions / abs(positions).max())


def _ring(size: int) -> Floats:
    angle = 2 * np.pi * np.arange(size) / size
    return np.column_stack([np.sin(angle), np.cos(angle)])


def _centred(positions: Floats) -> Floats:
    return np.asarray(positions - (positions.min(axis=0) + positions.max(axis=0)) / 2)


def _spring_layout(linked: Array) -> Floats:
    """Lay out a connected graph, with edges as springs."""
    size = len(linked)
    if size <= 3:
        return _RADIUS * _ring(size)
    graph = rx.PyGraph.from_adjacency_matrix(linked.astype(float))
    by_node = rx.spring_layout(graph, num_iter=200, seed=0)
    positions = np.array([by_node[n] for n in range(size)])
    positions -= np.median(positions, axis=0)
    # Springs throw loose nodes far out. By the rank of their radius, all fill the disc evenly.
    radius = np.hypot(*positions.T) + 1e-12
    even_radius = _RADIUS * np.sqrt(radius.argsort().argsort() + 0.5)
    return _pushed_apart(positions * (even_radius / radius)[:, None])


def _pushed_apart(positions: Floats) -> Floats:
    """Push apart, in place, the nodes that are less than a unit from each other."""
    for _ in range(_MOST_PUSHES):
        one, other = KDTree(positions).query_pairs(0.99, output_type="ndarray").T
        if not len(one):
            break
        between = positions[one] - positions[other] + 1e-9  # Two in one place need a direction too.
        distance = np.hypot(*between.T)[:, None]
        push = between / distance * (1 - distance) / 2
        np.add.at(positions, one, push)
        np.add.at(positions, other, -push)
    return positions


def _pack(boxes: Sequence[Array]) -> list[Array]:
    """Return the corners at which boxes of these widths and heights fill a small square.

    Each drops as low as it can. If they overflow, the square grows and all are dropped again.
    """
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
