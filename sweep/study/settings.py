"""The six tables of settings that make up a scenario. The defaults are Pinto's base case.

Each setting is declared once, as a field with its default, its parser and its description. The
checks, `sweep new` and the reference in docs/studies.md all follow from these fields. A new
setting's default must give the results of before, because a scenario's key leaves defaults out.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import Field, asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import CORRECTIONS, SCALES
from sweep.catalog.models import MODELS
from sweep.catalog.topologies import SHARED, TOPOLOGIES
from sweep.catalog.values import (
    LARGEST,
    Invalid,
    Parser,
    as_list,
    lower_keys,
    number,
    one_of,
    parse_label,
    show,
    whole_number,
)
from sweep.study.distributions import Distribution, Values, values_parser
from sweep.study.matrices import read_matrix

Matrix = tuple[tuple[float, ...], ...]

MAX_SPECIES = 5000
MAX_READS = 1_000_000_000
LATEST_TIME = 1e9  # No time in a study may be later.
_ANY_NUMBER = number(-LARGEST)
_SHARE = number(0, 1)
_SPREAD = number(0, 5)
_TIME = number(0, LATEST_TIME)
_PERMUTATIONS = whole_number(1, 1_000_000_000)


@dataclass(frozen=True)
class Perturbation:
    """A perturbation is a period during which each host has newly drawn carrying capacities."""

    start: float
    duration: float


def setting(default: Any, parse: Parser, about: str, title: str = "") -> Any:
    """Return the dataclass field that declares a setting.

    Args:
        default: The default as a study file would write it, or None if it is unset.
        parse: The parser of its values.
        about: What it means, for `sweep new` and the docs.
        title: What a plot calls it, if its name alone would not do.
    """
    value = None if default is None else parse(default)
    return field(default=value, metadata={"parse": parse, "about": about, "title": title})


def rounded_share(fraction: float, total: float) -> int:
    """Return fraction × total as the nearest whole number, with halves rounded to even.

    The product is first rounded to six decimals, so that floating-point error cannot hide a half.
    """
    return round(round(fraction * total, 6))


def plain(value: Any) -> Any:
    """Return a parsed value as the strict JSON that would parse to it again."""
    if isinstance(value, Perturbation):
        return asdict(value)
    if isinstance(value, Distribution | Choice):
        return plain(value.plain())
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    return [plain(part) for part in value] if isinstance(value, tuple) else value


def _matrix(rows: Any, parse_entry: Parser = _ANY_NUMBER) -> Matrix:
    if not (
        isinstance(rows, list)
        and 2 <= len(rows) <= MAX_SPECIES
        and all(isinstance(row, list) and len(row) == len(rows) for row in rows)
    ):
        raise Invalid(
            f"must be square, with a row for each of 2 to {MAX_SPECIES} species",
            "write one like [[0, -0.7], [0.7, 0]]",
        )
    matrix = []
    for i, row in enumerate(rows):
        try:
            matrix.append(tuple(map(parse_entry, row)))
        except Invalid as error:
            raise Invalid(f"has an entry in row {i + 1} that {error}") from None
        if matrix[i][i]:
            raise Invalid(
                f"must be 0 on the diagonal, but row {i + 1} has {show(matrix[i][i])}",
                "a species has no arc to itself, and is limited by community.capacity",
            )
    return tuple(matrix)


def _matrix_or_file(given: Any) -> Matrix:
    return read_matrix(given, _matrix) if isinstance(given, str | Mapping) else _matrix(given)


def _spread_or_matrix(given: Any) -> Any:
    return _matrix(given, _SPREAD) if isinstance(given, list) else _SPREAD(given)


def _names(given: Any) -> tuple[str, ...]:
    names = tuple(map(parse_label, given)) if isinstance(given, list) else ()
    if not names or len(set(names)) < len(names):
        raise Invalid("must list a different name for each species", 'write ["Blautia", "Dorea"]')
    return names


def _reads(given: Any) -> Any:
    parse = values_parser("positive") if isinstance(given, Mapping) else whole_number(1, MAX_READS)
    return parse(given)


def _perturbation(given: Any) -> Perturbation:
    table = lower_keys(given) if isinstance(given, Mapping) else {}
    if table.keys() != {"start", "duration"}:
        raise Invalid("must give a start and a duration", "write { start = 175, duration = 50 }")
    try:
        return Perturbation(_TIME(table["start"]), _TIME(table["duration"]))
    except Invalid as error:
        raise Invalid(f"has a part that {error}") from None


def _adjustments(given: Any) -> tuple[str, ...]:
    """Parse what to adjust for. Order and repeats are dropped, so they cannot change the key."""
    return tuple(sorted(set(map(one_of("habitat"), as_list(given)))))


# The docstring of each table is also its comment in the file that `sweep new` writes.


@dataclass(frozen=True)
class Community:
    """The species and their interactions are drawn once for each network."""

    species: int = setting(
        10, whole_number(2, MAX_SPECIES), "The number of species", "Number of species"
    )
    names: tuple[str, ...] | None = setting(
        None, _names, "The species' names, for figures and exported tables", "Species' names"
    )
    topology: Choice | None = setting(
        "random",
        partial(Choice.parse, table=TOPOLOGIES, kind="topology", shared=SHARED),
        "How arcs are placed; an arc is one species' effect on another",
    )
    density: float | None = setting(
        0.25, _SHARE, "The share of ordered pairs of species that have an arc", "Density of arcs"
    )
    arcs_per_species: float | None = setting(
        None, number(0, MAX_SPECIES), "The mean number of arcs for a species, in place of density"
    )
    matrix: Matrix | None = setting(
        None, _matrix_or_file, "Fixed strengths, in place of density", "Interaction matrix"
    )
    strength: Values | None = setting(
        {"bimodal": [0.25, 0.1], "limits": [-0.5, 0.5]},
        values_parser(per_species=False),
        "The effect of an arc; positive is a benefit",
        "Interaction strength",
    )
    reciprocal: str = setting(
        "independent",
        one_of("independent", "tied"),
        'Whether a pair\'s two arcs are "independent", or "tied" to be equally strong',
    )
    scaling: str = setting(
        "absolute",
        one_of("absolute", "per-capacity", "per-partner"),
        'Whether strengths are "absolute", "per-capacity" or "per-partner"',
    )
    growth: Values = setting(
        {"uniform": [0.05, 0.1]}, values_parser("positive"), "The growth rate r", "Growth rate"
    )
    capacity: Values = setting(
        {"uniform": [0, 1]},
        values_parser("positive"),
        "The carrying capacity K",
        "Carrying capacity",
    )
    initial: Values = setting(
        {"uniform": [0, 1]},
        values_parser("not negative"),
        "The abundance at time 0",
        "Initial abundance",
    )

    @property
    def arcs(self) -> int:
        """Return the number of arcs, from whichever of the three settings gives it."""
        if self.matrix:
            return sum(entry != 0 for row in self.matrix for entry in row)
        per_species = self.arcs_per_species or (self.density or 0) * (self.species - 1)
        return rounded_share(per_species, self.species)


@dataclass(frozen=True)
class Cohort:
    """A host has the network's values × exp(sd × z), where z is standard normal."""

    count: int = setting(
        300, whole_number(1, 1_000_000), "The number of hosts sampled", "Hosts sampled"
    )
    interaction_sd: float | Matrix = setting(
        0.25,
        _spread_or_matrix,
        "How much each arc's strength varies between hosts",
        "Variation in strengths",
    )
    interaction_variation: str = setting(
        "lognormal",
        one_of("lognormal", "normal"),
        '"lognormal" multiplies a strength by exp(sd × z), and "normal" adds sd × z',
    )
    growth_sd: float = setting(
        0, _SPREAD, "How much growth rates vary between hosts", "Variation in growth rates"
    )
    capacity_sd: float = setting(
        0, _SPREAD, "How much capacities vary between hosts", "Variation in capacities"
    )
    initial_sd: float = setting(
        0,
        _SPREAD,
        "How much initial abundances vary between hosts",
        "Variation in initial abundances",
    )
    occupancy: Values = setting(
        1, values_parser("not negative", most=1), "The chance that a species is in a host"
    )
    specialists: float = setting(
        0,
        _SHARE,
        "The share of species that live in only one of two habitats",
        "Share of habitat specialists",
    )

    @property
    def habitats(self) -> int:
        """Return the number of habitats that the hosts are divided between."""
        return 2 if self.specialists else 1


@dataclass(frozen=True)
class Dynamics:
    """These settings say what happens within a host."""

    model: Choice = setting(
        "glv",
        partial(Choice.parse, table=MODELS, kind="model"),
        'The equations that species follow; "glv" is generalized Lotka-Volterra',
    )
    extinct_below: float = setting(
        0.001, number(0), "Sampled abundances below this become 0", "Extinction threshold"
    )
    on_extinction: str = setting(
        "redraw",
        one_of("redraw", "keep"),
        'Whether to "redraw" or "keep" a host that loses a species',
    )
    process_noise: float = setting(
        0, _SPREAD, "Abundances are multiplied by exp(this × z) after each unit of time"
    )
    sampling_window: float = setting(
        0, _TIME, "Hosts are sampled at random in a window this wide around each time"
    )
    perturbation: Perturbation | None = setting(
        None, _perturbation, "A period during which each host has newly drawn capacities"
    )


@dataclass(frozen=True)
class Measurement:
    """These settings turn true abundances into the table that estimators see."""

    noise: float = setting(
        0.01,
        number(0),
        "Uniform noise of up to ± this is added to the species that are present",
        "Measurement noise",
    )
    relative_noise: float = setting(
        0, _SPREAD, "Abundances are multiplied by exp(this × z) before noise is added"
    )
    scale: str = setting(
        "absolute",
        one_of(*SCALES),
        'Whether abundances are "absolute", "relative" or "counts"',
        "Kind of abundance",
    )
    reads: Values = setting(
        10000, _reads, "For counts, a host's reads: a number or a distribution", "Reads per host"
    )


@dataclass(frozen=True)
class Inference:
    """These settings say when an association counts as an edge."""

    test: str = setting(
        "auto",
        one_of("auto", "analytic", "permutation"),
        'The test: "analytic", "permutation", or "auto" for the estimator\'s usual one',
    )
    correction: str = setting(
        "bh",
        one_of(*CORRECTIONS),
        f"The correction for many tests: {', '.join(map(show, CORRECTIONS))}",
    )
    level: float = setting(
        0.05, number(0, 1, exclusive=True), "The largest q-value of an edge", "Significance level"
    )
    min_prevalence: float = setting(
        0,
        _SHARE,
        "Species that are in a smaller share of hosts are not tested",
        "Least prevalence tested",
    )
    permutations: int | None = setting(
        None, _PERMUTATIONS, "A fixed number of permutations, in place of the adaptive test"
    )
    max_permutations: int | None = setting(
        None,
        _PERMUTATIONS,
        "Where the adaptive test gives up; if unset, this suits the table's size",
        "Cap on permutations",
    )
    adjust: tuple[str, ...] = setting(
        [],
        _adjustments,
        'What to adjust for; with "habitat", hosts are compared within habitats',
        "Adjusted for",
    )


@dataclass(frozen=True)
class Scoring:
    """These settings say what an inferred network is compared with."""

    min_strength: float = setting(
        0, number(0), "Arcs that are weaker than this count as absent", "Weakest arc scored"
    )
    pairs: str = setting(
        "all",
        one_of("all", "tested"),
        'Whether to score "all" pairs, or only those that were "tested"',
        "Pairs scored",
    )


@dataclass(frozen=True)
class Settings:
    """These are all the settings of one scenario. `settings["hosts.count"]` gives one by key."""

    community: Community = Community()
    hosts: Cohort = Cohort()
    dynamics: Dynamics = Dynamics()
    measurement: Measurement = Measurement()
    inference: Inference = Inference()
    scoring: Scoring = Scoring()

    def __getitem__(self, key: str) -> Any:
        return attrgetter(key)(self)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """Return these settings with some parsed values replaced, by keys like "hosts.count"."""
        by_table: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            table, name = key.split(".")
            by_table.setdefault(table, {})[name] = value
        return replace(
            self, **{table: replace(getattr(self, table), **new) for table, new in by_table.items()}
        )

    def differences(self, other: "Settings") -> dict[str, Any]:
        """Return, as JSON by key, the values of those settings that differ from `other`'s."""
        return {
            f"{table}.{name}": plain(value)
            for table in TABLES
            if getattr(self, table) != getattr(other, table)  # This saves time in a large study.
            for name, value in vars(getattr(self, table)).items()
            if value != getattr(getattr(other, table), name)
        }

    @cached_property
    def key(self) -> str:
        """Return the hash by which a store knows the scenario.

        It leaves out the defaults, so that adding a setting to sweep changes no key.
        """
        text = json.dumps(self.differences(DEFAULTS), sort_keys=True)
        return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

    @property
    def simulation(self) -> tuple[Community, Cohort, Dynamics]:
        """Return the tables that true abundances depend on. Scenarios equal in them share a run."""
        return self.community, self.hosts, self.dynamics


DEFAULTS = Settings()
TABLES = tuple(table.name for table in fields(Settings))
SETTINGS: dict[str, Field[Any]] = {
    f"{table}.{entry.name}": entry for table in TABLES for entry in fields(getattr(DEFAULTS, table))
}
# Each of these says which arcs there are, and replaces the other two.
ARC_SETTINGS = ("community.density", "community.arcs_per_species", "community.matrix")
