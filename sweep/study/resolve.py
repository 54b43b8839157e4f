"""Layers of entries are merged into one scenario's settings, which must make sense together."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from sweep.study.entries import Entry, Layer, Mistakes
from sweep.study.settings import ARC_SETTINGS, DEFAULTS, SETTINGS, Settings

# How many numbers one network may take in memory: about 2 GiB, and a few times that while at work.
MAX_CELLS = 250_000_000
LATEST_WITH_NOISE = 1e6  # With process noise, the solver stops after each unit of time.
_SET_BY_MATRIX = ("community.species", "community.topology", "community.strength")
_PER_SPECIES = (
    "community.names",
    "community.growth",
    "community.capacity",
    "community.initial",
    "hosts.occupancy",
)


def resolve(
    layers: Sequence[Layer], times: Sequence[float], file: str, mistakes: Mistakes
) -> Settings:
    """Return the settings that these layers give, with later layers overriding earlier ones."""
    entries: Layer = {}
    for layer in layers:
        if layer.keys() & ARC_SETTINGS:  # Each of the three replaces the other two.
            entries = {key: entry for key, entry in entries.items() if key not in ARC_SETTINGS}
        entries |= layer

    changes = {
        key: entry.value
        for key, entry in entries.items()
        if key in SETTINGS and entry.value is not None
    }
    if changes.keys() & ARC_SETTINGS:  # Then the default density no longer counts.
        changes = dict.fromkeys(ARC_SETTINGS) | changes
    if matrix := changes.get("community.matrix"):
        changes |= {
            "community.matrix": tuple(matrix),
            "community.species": len(matrix),
            "community.topology": None,
            "community.strength": None,
            **getattr(matrix, "settings", {}),  # Only a matrix from a file has these.
        }
        mistakes.add(*_matrix_mistakes(entries["community.matrix"], layers))
    settings = DEFAULTS.changed(changes)

    # An invalid size has been reported, and the default in its place would only mislead.
    if all(key in changes for key in ("community.species", "community.matrix") if key in entries):
        mistakes.add(*_size_mistakes(settings, entries, len(times), file))
    if settings.community.reciprocal == "tied":
        mistakes.add(*_tied_arc_mistakes(settings, entries))
    mistakes.add(*_time_mistakes(settings, entries, times))
    return settings


def _matrix_mistakes(matrix: Entry, layers: Sequence[Layer]) -> Iterator[str]:
    """Yield a message for each entry, in the matrix's layer or a later one, that it overrules."""
    start = max(n for n, layer in enumerate(layers) if layer.get(matrix.key) is matrix)
    size = len(matrix.value)
    from_file = getattr(matrix.value, "settings", {})
    for layer in layers[start:]:
        for entry in [layer[key] for key in (*_SET_BY_MATRIX, *from_file) if key in layer]:
            if entry.key in from_file:
                if entry.value != from_file[entry.key]:
                    yield (
                        f"{entry} is set by the matrix's file, {matrix.value.file_name}; remove it"
                    )
            elif entry.key == "community.species":
                if entry.value not in (None, size):
                    yield f"{entry} does not fit the {size}×{size} matrix; remove it"
            # A default beside the matrix is let pass, because `sweep new` writes them all.
            elif layer is not layers[start] or entry.value not in (None, DEFAULTS[entry.key]):
                yield f"{entry} has no effect on a fixed community.matrix; remove either"


def _size_mistakes(settings: Settings, entries: Layer, times: int, file: str) -> Iterator[str]:
    """Yield a message for each setting that does not fit the number of species, or the memory."""
    species = settings.community.species
    for key in _PER_SPECIES:
        if isinstance(values := settings[key], tuple) and len(values) != species:
            or_one = "" if key == "community.names" else ", or a single number"
            yield (
                f"{entries[key]} has {len(values)} values for {species} species; "
                f"give one for each{or_one}"
            )
    if isinstance(spreads := settings.hosts.interaction_sd, tuple) and len(spreads) != species:
        yield (
            f"{entries['hosts.interaction_sd']} has {len(spreads)} rows for {species} species; "
            "give a row and a column for each, or a single number"
        )

    hosts = settings.hosts.count
    arcs = settings.community.arcs
    cells = hosts * (arcs + 3 * species) + times * species * (hosts + species)
    if arcs > species * (species - 1):
        yield (
            f"{entries['community.arcs_per_species']} asks for more arcs than {species} species "
            f"can have; use at most {species - 1}"
        )
    elif cells > MAX_CELLS:
        yield (
            f"{file}: hosts.count = {hosts} with {species} species, {arcs} arcs and {times} "
            f"time(s) takes {cells:,} numbers a network, over the limit of {MAX_CELLS:,}; "
            "use fewer of any of them"
        )


def _tied_arc_mistakes(settings: Settings, entries: Layer) -> Iterator[str]:
    """Yield a message for each pair of tied arcs that a matrix gives two different sizes."""
    strengths = settings.community.matrix
    for key in ("community.matrix", "hosts.interaction_sd"):
        matrix = settings[key]
        if isinstance(matrix, tuple) and (not strengths or len(matrix) == len(strengths)):
            for i, j in combinations(range(len(matrix)), 2):
                may_have_both = not strengths or (strengths[i][j] and strengths[j][i])
                if may_have_both and abs(matrix[i][j]) != abs(matrix[j][i]):
                    yield (
                        f"{entries[key]} differs in size between species {i + 1} and {j + 1}, "
                        'whose arcs community.reciprocal = "tied" makes equal; use one size'
                    )


def _time_mistakes(settings: Settings, entries: Layer, times: Sequence[float]) -> Iterator[str]:
    """Yield a message for each setting that does not fit the study's sampling times."""
    half_window = settings.dynamics.sampling_window / 2
    if max(times) < half_window:
        yield (
            f"{entries['dynamics.sampling_window']} would start before 0 at every sampling time; "
            f"narrow it, or add a time of at least {half_window:g}"
        )
    latest = max(filter(math.isfinite, times), default=0)
    if settings.dynamics.process_noise and latest + half_window > LATEST_WITH_NOISE:
        yield (
            f"{entries['dynamics.process_noise']} allows times up to {LATEST_WITH_NOISE:g}; "
            'sample earlier, or at "equilibrium"'
        )
