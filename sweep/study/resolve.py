"""Layers of entries become one scenario's settings, which must make sense together."""

import math
from collections.abc import Sequence
from itertools import combinations

from sweep.study.entries import Entry, Layer, Mistakes, rivals
from sweep.study.settings import ARC_SETTINGS, DEFAULTS, SETTINGS, Settings

# Numbers that one network may take in memory: about 2 GiB, and a few times that while at work.
MAX_CELLS = 250_000_000
LATEST_WITH_NOISE = 1e6  # The solver stops after each unit of time.
_SET_BY_MATRIX = ("community.species", "community.topology", "community.strength")


def resolve(
    layers: Sequence[Layer], times: Sequence[float], source: str, mistakes: Mistakes
) -> Settings:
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
        changes |= {"community.matrix": tuple(matrix)} | getattr(matrix, "settings", {})
        _check_matrix(entries["community.matrix"], layers, mistakes)
    settings = DEFAULTS.changed(changes)

    # An invalid size has been reported, and the default in its place would only mislead.
    sizes = ("community.species", "community.matrix")
    if all(key in changes for key in sizes if key in entries):
        _check_sizes(settings, entries, len(times), source, mistakes)
    _check_ties(settings, entries, mistakes)
    _check_times(settings, entries, times, mistakes)
    return settings


def _check_matrix(matrix: Entry, layers: Sequence[Layer], mistakes: Mistakes) -> None:
    home = max(n for n, layer in enumerate(layers) if layer.get(matrix.key) is matrix)
    from_file = getattr(matrix.value, "settings", {})
    for depth, layer in enumerate(layers[home:]):
        for entry in (layer[key] for key in (*_SET_BY_MATRIX, *from_file) if key in layer):
            if entry.key in from_file:
                if entry.value != from_file[entry.key]:
                    mistakes.add(
                        f"{entry} is set by the matrix's file, {matrix.value.label}; remove it"
                    )
            elif entry.key == "community.species":
                if entry.value not in (None, len(matrix.value)):
                    size = len(matrix.value)
                    mistakes.add(f"{entry} does not fit the {size}×{size} matrix; remove it")
            elif depth or entry.value not in (None, DEFAULTS[entry.key]):
                mistakes.add(f"{entry} has no effect on a fixed community.matrix; remove either")


def _check_sizes(
    settings: Settings, entries: Layer, times: int, source: str, mistakes: Mistakes
) -> None:
    community, hosts = settings.community, settings.hosts.count
    species, arcs = community.species, community.arcs
    by_species = ("names", "growth", "capacity", "initial")
    for key in (*(f"community.{name}" for name in by_species), "hosts.occupancy"):
        if isinstance(values := settings[key], tuple) and len(values) != species:
            mistakes.add(
                f"{entries[key]} has {len(values)} values for {species} species; "
                "give one for each" + ", or a single number" * (key != "community.names")
            )
    if isinstance(spreads := settings.hosts.interaction_sd, tuple) and len(spreads) != species:
        mistakes.add(
            f"{entries['hosts.interaction_sd']} has {len(spreads)} rows for {species} species; "
            "give a row and a column for each, or a single number"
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


def _check_ties(settings: Settings, entries: Layer, mistakes: Mistakes) -> None:
    if settings.community.reciprocal != "tied":
        return
    arcs = settings.community.matrix
    for key in ("community.matrix", "hosts.interaction_sd"):
        if isinstance(matrix := settings[key], tuple) and len(matrix) == len(arcs or matrix):
            for i, j in combinations(range(len(matrix)), 2):
                both = not arcs or (arcs[i][j] and arcs[j][i])
                if both and abs(matrix[i][j]) != abs(matrix[j][i]):
                    mistakes.add(
                        f"{entries[key]} differs in size between species {i + 1} and {j + 1}, "
                        'whose arcs community.reciprocal = "tied" makes equal; use one size'
                    )


def _check_times(
    settings: Settings, entries: Layer, times: Sequence[float], mistakes: Mistakes
) -> None:
    half = settings.dynamics.sampling_window / 2
    latest = max((time for time in times if time < math.inf), default=0)
    if times[-1] < half:
        mistakes.add(
            f"{entries['dynamics.sampling_window']} would start before 0 at every sampling time; "
            f"narrow it, or add a time of at least {half:g}"
        )
    if settings.dynamics.process_noise and latest + half > LATEST_WITH_NOISE:
        mistakes.add(
            f"{entries['dynamics.process_noise']} allows times up to {LATEST_WITH_NOISE:g}; "
            'sample earlier, or at "equilibrium"'
        )
