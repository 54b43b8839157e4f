"""The ways of placing arcs between species."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option, word


@dataclass(frozen=True)
class Topology:
    about: str
    # (generator, species, arcs, **options) -> positions in the flattened (species, partner) matrix
    place: str
    options: Mapping[str, Option] = field(default_factory=dict)
    # (positions, species) -> each arc's sign, in place of that of the drawn strength
    signs: str | None = None


TOPOLOGIES = {
    "random": Topology("Arcs placed uniformly (Erdős–Rényi)", "sweep.ecology.topologies:random"),
    "producer-consumer": Topology(
        "Two equal groups: benefits between them, harm within each",
        "sweep.ecology.topologies:random",
        signs="sweep.ecology.topologies:producer_consumer_signs",
    ),
    "hub": Topology(
        "A few species have most of the arcs",
        "sweep.ecology.topologies:hub",
        {"hubs": Option("shared", word("shared", "separate"))},
    ),
}
