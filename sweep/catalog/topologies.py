"""The ways of placing arcs between species."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option


@dataclass(frozen=True)
class Topology:
    about: str
    # (generator, species, arcs, **options) -> positions in the flattened (species, partner) matrix
    place: str
    options: Mapping[str, Option] = field(default_factory=dict)


TOPOLOGIES = {
    "random": Topology("Arcs placed uniformly (Erdős–Rényi)", "sweep.ecology.topologies:random"),
}
