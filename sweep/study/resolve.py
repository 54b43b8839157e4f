"""Layers of entries become one scenario's settings, which must make sense together."""

from collections.abc import Sequence

from sweep.study.entries import Entry, Layer, Mistakes, rivals
from sweep.study.settings import ARC_SETTINGS, DEFAULTS, SETTINGS, Settings

# Numbers that one network may take in memory: about 2 GiB, and a few times that while at work.
MAX_CELLS = 250_000_000
_SET_BY_MATRIX = ("community.species", "community.topology", "community.strength")


def resolve(layers: Sequence[Layer], times: int, source: str, mistakes: Mistakes) -> Settings:
    """Later layers override earlier ones."""
    entries: Layer = {}
    for layer in layers:
        for key in layer:
            for overridden in rivals(key):
                entries.pop(overridden, None)
        entries |= {key: entry for key, entry in layer.items() if key in SETTINGS}

    changes = {key: entry.value for key, entry in entries.items() if entry.value is not None}
    if any(key in changes for key in ARC_SETTINGS):
        changes = dict.fromkeys(ARC_SETTINGS) | changes
    if matrix := changes.get("community.matrix"):
        changes |= dict.fromkeys(_SET_BY_MATRIX) | {"community.species": len(matrix)}
        _check_matrix(entries["community.matrix"], layers, mistakes)
    settings = DEFAULTS.changed(changes)

    # An invalid size has been reported, and the default in its place would only mislead.
    sizes = ("community.species", "community.matrix")
    if all(key in changes for key in sizes if key in entries):
        _check_sizes(settings, entries, times, source, mistakes)
    return settings


def _check_matrix(matrix: Entry, layers: Sequence[Layer], mistakes: Mistakes) -> None:
    home = max(n for n, layer in enumerate(layers) if layer.get(matrix.key) is matrix)
    for depth, layer in enumerate(layers[home:]):
        for entry in (layer[key] for key in _SET_BY_MATRIX if key in layer):
            if entry.key == "community.species":
                if entry.value not in (None, len(matrix.value)):
                    size = len(matrix.value)
                    mistakes.add(f"{entry} does not fit the {size}×{size} matrix; remove it")
            elif depth:
                mistakes.add(f"{entry} has no effect on a fixed community.matrix; remove either")


def _check_sizes(
    settings: Settings, entries: Layer, times: int, source: str, mistakes: Mistakes
) -> None:
    community, hosts = settings.community, settings.hosts.count
    species, arcs = community.species, community.arcs
    for key in ("community.growth", "community.capacity", "community.initial"):
        if isinstance(values := settings[key], tuple) and len(values) != species:
            mistakes.add(
                f"{entries[key]} has {len(values)} values for {species} species; "
                "give one for each, or a single number"
            )
    if arcs > species * (species - 1):
        mistakes.add(
            f"{entries['community.arcs_per_species']} asks for more arcs than {species} species "
            f"can have; use at most {species - 1}"
        )
    elif (cells := hosts * (arcs + 3 * species) + times * species * (hosts + species)) > MAX_CELLS:
        mistakes.add(
            f"{source}: hosts.count = {hosts} with {species} species, {arcs} arcs and {times} "
            f"time(s) takes {cells:,} numbers a network, over the limit of {MAX_CELLS:,}; "
            "use fewer of any of them"
        )
