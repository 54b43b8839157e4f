"""Where a network's arcs go, as cells: positions in the flattened (species, partner) matrix."""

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
from sweep.simulation.links import grow_among_active, grow_by_attachment, ring

# A function of a generator, the number of species, and how many arcs or links to place.
Placer = Callable[[np.random.Generator, int, int], Indices]


def arc_placer(topology: Choice) -> Placer:
    """Return the function that gives the cells of this topology's arcs, with its options set."""
    options = dict(topology.options)
    reciprocity = options.pop("reciprocity")
    place: Placer
    if topology.plugin:
        place = partial(_call_users_topology, partial(topology.plugin.load(), **options))
    else:
        place = partial(resolve_name(TOPOLOGIES[topology.name].place), **options)
    return place if reciprocity == NATURAL else partial(_with_reciprocity, place, reciprocity)


def _call_users_topology(
    function: Callable[..., Any], generator: np.random.Generator, species: int, arcs: int
) -> Indices:
    """Call a user's function, check the matrix that it gives, and return its cells."""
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
    cells = np.flatnonzero(matrix)
    if len(cells) != arcs:
        raise ValueError(f"the topology placed {len(cells)} arcs, and must place exactly {arcs}")
    return cells


def random(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    """Return cells chosen uniformly from those off the diagonal."""
    pairs = generator.choice(species * (species - 1), arcs, replace=False, shuffle=False)
    return pairs + pairs // species + 1  # This steps over the diagonal.


def producer_consumer_signs(cells: Indices, species: int) -> Indices:
    """Return 1 for arcs between the first half of the species and the rest, and -1 for others."""
    targets, sources = np.divmod(cells, species)
    return np.where((targets < species // 2) == (sources < species // 2), -1, 1)


def hub(generator: np.random.Generator, species: int, arcs: int, hubs: str = "shared") -> Indices:
    """Return the cells of two graphs: species act on hubs in one, and hubs on them in the other."""
    order = generator.permutation(species)  # So that a species' index says nothing of its degree.
    incoming = (arcs + int(generator.integers(2))) // 2
    newer, older = order[grow_by_attachment(generator, species, incoming, power=2)]
    to_hubs = older * species + newer
    if hubs == "separate":
        order = generator.permutation(species)
    newer, older = order[grow_by_attachment(generator, species, arcs - incoming, power=2)]
    cells = np.union1d(to_hubs, newer * species + older)
    if len(cells) < arcs:  # Graphs grown in different orders can share an arc.
        off_diagonal = np.flatnonzero(~np.eye(species, dtype=bool))
        free = np.setdiff1d(off_diagonal, cells, assume_unique=True)
        cells = np.append(cells, generator.choice(free, arcs - len(cells), replace=False))
    return cells


def small_world(
    generator: np.random.Generator, species: int, arcs: int, rewiring: float
) -> Indices:
    """Return the cells of a Watts-Strogatz ring, in which each link is rewired with this chance."""
    return _directed(generator, species, arcs, partial(ring, rewiring=rewiring))


def scale_free(generator: np.random.Generator, species: int, arcs: int) -> Indices:
    """Return the cells of a Barabási-Albert graph."""
    return _directed(generator, species, arcs, partial(grow_by_attachment, power=1))


def klemm_eguiluz(generator: np.random.Generator, species: int, arcs: int, mu: float) -> Indices:
    """Return the cells of a Klemm-Eguíluz graph, in which the share `mu` of links go by degree."""
    return _directed(generator, species, arcs, partial(grow_among_active, mu=mu))


def _directed(generator: np.random.Generator, species: int, arcs: int, link: Placer) -> Indices:
    """Point each link either way. Once every pair is linked, further arcs are reciprocal."""
    links = link(generator, species, min(arcs, species * (species - 1) // 2))
    targets, sources = generator.permuted(generator.permutation(species)[links], axis=0)
    return _add_reverses(generator, targets * species + sources, species, arcs)


def _add_reverses(
    generator: np.random.Generator, cells: Indices, species: int, arcs: int
) -> Indices:
    """Add the reverses of some of these one-way arcs, up to this many arcs in all."""
    targets, sources = np.divmod(generator.permutation(cells)[: arcs - len(cells)], species)
    return np.append(cells, sources * species + targets)


def _with_reciprocity(
    place: Placer, reciprocity: float, generator: np.random.Generator, species: int, arcs: int
) -> Indices:
    """Place one-way arcs, and then reverse enough of them to give this share a reverse."""
    two_way_pairs = min(round(reciprocity * arcs / 2), arcs // 2)
    linked_pairs = min(arcs - two_way_pairs, species * (species - 1) // 2)
    asked = linked_pairs
    while True:  # A construction that links some pairs twice is asked for more.
        cells = generator.permutation(place(generator, species, asked))
        lower, higher = np.sort(np.divmod(cells, species), axis=0)
        _, first_of_pair = np.unique(lower * species + higher, return_index=True)
        one_way = cells[np.sort(first_of_pair)]
        if len(one_way) >= linked_pairs:
            return _add_reverses(generator, one_way[:linked_pairs], species, arcs)
        asked = min(asked + 2 * (linked_pairs - len(one_way)), species * (species - 1))
