"""Where a network's arcs go, as positions in the flattened (species, partner) matrix."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from sweep.arrays import Indices
from sweep.catalog.choices import Choice
from sweep.catalog.topologies import NATURAL, TOPOLOGIES
from sweep.errors import SweepError, is_ctrl_c
from sweep.formats.returned import as_matrix
from sweep.simulation.links import grow, grow_among_active, ring

Place = Callable[[np.random.Generator, int, int], Indices]  # (generator, species, arcs)


def placer(topology: Choice) -> Place:
    options = dict(topology.options)
    share = options.pop("reciprocity")
    place: Place
    if topology.plugin:
        place = partial(_users, partial(topology.plugin.load(), **options))
    else:
        place = partial(resolve_name(TOPOLOGIES[topology.name].place), **options)
    return place if share == NATURAL else partial(_with_reciprocity, place, share)


def _users(
    function: Callable[..., Any], generator: np.random.Generator, species: int, arcs: int
) -> Indices:
    try:
        given = function(species, arcs, generator)
    except BaseException as error:
        if is_ctrl_c(error) or (isinstance(error, Exception) and not isinstance(error, SweepError)):
            raise
        # These would end the whole run, as sys.exit or a refusal by `sweep.integrate` does.
        raise RuntimeError(f"the topology raised {type(error).__name__}: {error}") from error
    matrix = as_matrix(given, species, "the topology's matrix")
    if matrix.trace() or not np.isin(matrix, (0, 1)).all():
        raise ValueError(
            f"the topology must give a {species} × {species} matrix of true and false, with no arc "
            "from a species to itself"
        )
    if (placed := np.count_nonzero(matrix)) != arcs:
        raise ValueError(f"the topology placed {placed} arcs, and must place exactly {arcs}")
    return np.flatnonzero(matrix)


def random(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    pairs = generator.choice(species * (species - 1), arcs, replace=False, shuffle=False)
    return pairs + pairs // species + 1  # Steps over the diagonal.


def producer_consumer_signs(cells: Indices, species: int) -> Indices:
    """Positive between the first half of the species and the rest, and negative within each."""
    affected, acting = np.divmod(cells, species)
    return np.where((affected < species // 2) == (acting < species // 2), -1, 1)


def hub(generator: np.random.Generator, species: int, arcs: int, hubs: str = "shared") -> Indices:
    """Two grown graphs. Newcomers act on hubs in one, and the reverse in the other."""
    name = generator.permutation(species)  # So that a species' index says nothing of its degree.
    incoming = (arcs + int(generator.integers(2))) // 2
    new, old = name[grow(generator, species, incoming, power=2)]
    if hubs == "separate":
        name = generator.permutation(species)
    later, earlier = name[grow(generator, species, arcs - incoming, power=2)]
    cells = np.sort(np.append(old * species + new, later * species + earlier))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    if len(cells) < arcs:  # Graphs grown in different orders can share an arc.
        free = np.setdiff1d(np.flatnonzero(~np.eye(species, dtype=bool)), cells, True)
        cells = np.append(cells, generator.choice(free, arcs - len(cells), replace=False))
    return cells


def small_world(
    generator: np.random.Generator, species: int, arcs: int, rewiring: float
) -> Indices:
    return _directed(generator, species, arcs, partial(ring, rewiring=rewiring))


def scale_free(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    return _directed(generator, species, arcs, partial(grow, power=1))


def klemm_eguiluz(generator: np.random.Generator, species: int, arcs: int, mu: float) -> Indices:
    return _directed(generator, species, arcs, partial(grow_among_active, mu=mu))


def _directed(generator: np.random.Generator, species: int, arcs: int, link: Place) -> Indices:
    """Each link points either way. Once every pair is linked, further arcs are reciprocal."""
    links = link(generator, species, min(arcs, species * (species - 1) // 2))
    affected, acting = generator.permuted(generator.permutation(species)[links], axis=0)
    return _reciprocate(generator, affected * species + acting, species, arcs)


def _reciprocate(
    generator: np.random.Generator, cells: Indices, species: int, arcs: int
) -> Indices:
    """Add the reverses of some of these one-way arcs, up to this many in all."""
    affected, acting = np.divmod(generator.permutation(cells)[: arcs - len(cells)], species)
    return np.append(cells, acting * species + affected)


def _with_reciprocity(
    place: Place, share: float, generator: np.random.Generator, species: int, arcs: int
) -> Indices:
    links = min(arcs - min(round(share * arcs / 2), arcs // 2), species * (species - 1) // 2)
    tried = links
    while True:  # A construction that links some pairs twice is asked for more.
        cells = generator.permutation(place(generator, species, tried))
        ends = np.sort(np.divmod(cells, species), axis=0)
        one_way = cells[np.sort(np.unique(ends[0] * species + ends[1], return_index=True)[1])]
        if len(one_way) >= links:
            return _reciprocate(generator, one_way[:links], species, arcs)
        tried = min(tried + 2 * (links - len(one_way)), species * (species - 1))
