"""The ways of placing arcs between species."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sweep.catalog.plugins import Function, Plugin, define
from sweep.catalog.values import Option, number, one_of, word_or_else

NATURAL = "natural"  # The reciprocity that a construction gives when left to itself.
# The options that every topology has, a user's too.
# The options that every topology has, users' own too.
SHARED = {"reciprocity": Option(NATURAL, word_or_else(NATURAL, number(0, 1)))}


@dataclass(frozen=True)
class Topology:
    """One built-in way of placing arcs. Its functions are named as text, like "module:function"."""

    about: str
    # Called with (generator, species, arcs, **options), it returns the arcs' positions in the
    # flattened (species, partner) matrix.
    place: str
    own_options: Mapping[str, Option] = field(default_factory=dict)
    # Called with (positions, species), it returns signs that replace those of the drawn strengths.
    signs: str | None = None

    @property
    def options(self) -> dict[str, Option]:
        """Return its own options, and those that every topology has."""
        return {**self.own_options, **SHARED}


_HOME = "sweep.simulation.topologies"

TOPOLOGIES = {
    "random": Topology("Arcs placed uniformly (Erdős–Rényi)", f"{_HOME}:random"),
    "small-world": Topology(
        "A ring of neighbours, with a few links rewired (Watts–Strogatz)",
        f"{_HOME}:small_world",
        {"rewiring": Option(0.1, number(0, 1))},
    ),
    "scale-free": Topology(
        "Newcomers link to species in proportion to their links (Barabási–Albert)",
        f"{_HOME}:scale_free",
    ),
    "klemm-eguiluz": Topology(
        "Scale-free, clustered and with short paths (Klemm and Eguíluz)",
        f"{_HOME}:klemm_eguiluz",
        {"mu": Option(0.1, number(0, 1))},
    ),
    "producer-consumer": Topology(
        "Two equal groups: benefits between them, harm within each",
        f"{_HOME}:random",
        signs=f"{_HOME}:producer_consumer_signs",
    ),
    "hub": Topology(
        "A few species have most of the arcs",
        f"{_HOME}:hub",
        {"hubs": Option("shared", one_of("shared", "separate"))},
    ),
}


def topology(name: str, version: str) -> Callable[[Function], Function]:
    """Make a function of your own a topology that studies in this process can use.

    The function is called with the number of species, the number of arcs and a NumPy random
    generator, and then with any options that the study sets. It must return a (species, partner)
    matrix that is true at just that many arcs, and false on the diagonal.

    Args:
        name: What a study gives as `community.topology`.
        version: Any text, which stores record. Change it when the function gives other networks.

    Returns:
        A decorator for the function.
    """
    return define(Plugin("topology", name, version), TOPOLOGIES)
