"""The ways of placing arcs between species."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sweep.catalog.plugins import Function, Plugin, define
from sweep.catalog.values import Option, number, word, word_or

NATURAL = "natural"  # The reciprocity that a construction gives when left to itself.
SHARED = {"reciprocity": Option(NATURAL, word_or(NATURAL, number(0, 1)))}  # Users' own have it too.


@dataclass(frozen=True)
class Topology:
    about: str
    # (generator, species, arcs, **options) -> positions in the flattened (species, partner) matrix
    place: str
    own_options: Mapping[str, Option] = field(default_factory=dict)
    # (positions, species) -> each arc's sign, in place of that of the drawn strength
    signs: str | None = None

    @property
    def options(self) -> dict[str, Option]:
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
        {"hubs": Option("shared", word("shared", "separate"))},
    ),
}


def topology(name: str, version: str) -> Callable[[Function], Function]:
    """A decorator that lets studies in this process use a function as the topology `name`.

    The function takes the numbers of species and arcs and a random generator, and gives a
    (species, partner) matrix that is true at just that many arcs. Stores record the `version`.
    """
    return define(Plugin("topology", name, version), TOPOLOGIES)
