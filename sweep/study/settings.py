"""The six tables of settings that make up a scenario. The defaults are Pinto's base case."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import Field, asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from sweep.catalog.choices import Choice
from sweep.catalog.estimators import CORRECTIONS, SCALES
from sweep.catalog.models import MODELS
from sweep.catalog.topologies import SHARED, TOPOLOGIES
from sweep.catalog.values import (
    LARGEST,
    Invalid,
    Parser,
    label,
    lower_keys,
    number,
    show,
    whole,
    word,
)
from sweep.study.distributions import Distribution, Values, values
from sweep.study.matrices import read_matrix

MAX_SPECIES = 5000
Matrix = tuple[tuple[float, ...], ...]
LATEST = 1e9
_ANY_NUMBER, _SPREAD = number(-LARGEST), number(0, 5)
_PERMUTATIONS = whole(1, 1_000_000_000)
MAX_READS = 1_000_000_000


@dataclass(frozen=True)
class Perturbation:
    start: float
    duration: float

    def plain(self) -> dict[str, float]:
        return asdict(self)


def setting(default: Any, parse: Parser, about: str, title: str = "") -> Any:
    """`title` is for an axis of a plot, where the name alone would not do."""
    value = None if default is None else parse(default)
    return field(default=value, metadata={"parse": parse, "about": about, "title": title})


def share(part: float, whole: float) -> int:
    """The nearest whole number, with halves to even. A half stays one in binary too."""
    return round(round(part * whole, 6))


def plain(value: Any) -> Any:
    """A parsed value as the strict JSON that parses to it again."""
    if isinstance(value, Distribution | Choice | Perturbation):
        value = value.plain()
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    return [plain(part) for part in value] if isinstance(value, tuple) else value


def _matrix(rows: Any, entry: Parser = _ANY_NUMBER) -> Matrix:
    if not (
        isinstance(rows, list)
        and 2 <= len(rows) <= MAX_SPECIES
        and all(isinstance(row, list) and len(row) == len(rows) for row in rows)
    ):
        raise Invalid(
            f"must be square, with a row for each of 2 to {MAX_SPECIES} species",
            "write one like [[0, -0.7], [0.7, 0]]",
        )
    for i, row in enumerate(rows):
        try:
            own = [*map(entry, row)][i]
        except Invalid as error:
            raise Invalid(f"has an entry in row {i + 1} that {error}") from None
        if own:
            raise Invalid(
                f"must be 0 on the diagonal, but row {i + 1} has {show(own)}",
                "a species has no arc to itself, and is limited by community.capacity",
            )
    return tuple(tuple(value + 0.0 for value in row) for row in rows)


def _topology(given: Any) -> Choice:
    return Choice.parse(given, TOPOLOGIES, "topology", SHARED)


def _model(given: Any) -> Choice:
    return Choice.parse(given, MODELS, "model")


def _adjustments(given: Any) -> tuple[str, ...]:
    listed = given if isinstance(given, list) else [given]
    return tuple(sorted(set(map(word("habitat"), listed))))


def _strengths(given: Any) -> Matrix:
    return read_matrix(given, _matrix) if isinstance(given, str | Mapping) else _matrix(given)


def _names(given: Any) -> tuple[str, ...]:
    names = tuple(map(label, given)) if isinstance(given, list) else ()
    if not names or len({*names}) < len(names):
        raise Invalid("must list a different name for each species", 'write ["Blautia", "Dorea"]')
    return names


def _arc_spread(given: Any) -> float | Matrix:
    return _matrix(given, _SPREAD) if isinstance(given, list) else float(_SPREAD(given))


def _reads(given: Any) -> Values:
    parse = (
        values("positive", per_species=False) if isinstance(given, Mapping) else whole(1, MAX_READS)
    )
    reads: Values = parse(given)
    return reads


def _perturbation(given: Any) -> Perturbation:
    table = lower_keys(given) if isinstance(given, Mapping) else {}
    if table.keys() != {"start", "duration"}:
        raise Invalid("must give a start and a duration", "write { start = 175, duration = 50 }")
    try:
        return Perturbation(*(number(0, LATEST)(table[key]) for key in ("start", "duration")))
    except Invalid as error:
        raise Invalid(f"has a part that {error}") from None


@dataclass(frozen=True)
class Community:
    """Drawn once for each network"""

    species: int = setting(10, whole(2, MAX_SPECIES), "number of species", "Number of species")
    names: tuple[str, ...] | None = setting(
        None, _names, "for figures and exported tables", "Species' names"
    )
    topology: Choice | None = setting("random", _topology, "how arcs are placed")
    density: float | None = setting(
        0.25, number(0, 1), "share of ordered pairs with an arc", "Density of arcs"
    )
    arcs_per_species: float | None = setting(
        None, number(0, MAX_SPECIES), "a number, in place of density"
    )
    matrix: Matrix | None = setting(
        None, _strengths, "fixed strengths, in place of density", "Interaction matrix"
    )
    strength: Values | None = setting(
        {"bimodal": [0.25, 0.1], "limits": [-0.5, 0.5]},
        values(per_species=False),
        "an arc's effect; positive is a benefit",
        "Interaction strength",
    )
    reciprocal: str = setting(
        "independent",
        word("independent", "tied"),
        'or "tied": a pair\'s two arcs are equally strong',
    )
    scaling: str = setting(
        "absolute",
        word("absolute", "per-capacity", "per-partner"),
        'or "per-capacity", or "per-partner"',
    )
    growth: Values = setting(
        {"uniform": [0.05, 0.1]}, values("positive"), "growth rate r", "Growth rate"
    )
    capacity: Values = setting(
        {"uniform": [0, 1]}, values("positive"), "carrying capacity K", "Carrying capacity"
    )
    initial: Values = setting(
        {"uniform": [0, 1]}, values("not negative"), "abundance at time 0", "Initial abundance"
    )

    @property
    def arcs(self) -> int:
        if self.matrix:
            return sum(entry != 0 for row in self.matrix for entry in row)
        per_species = self.arcs_per_species or (self.density or 0) * (self.species - 1)
        return share(per_species, self.species)


@dataclass(frozen=True)
class Cohort:
    """Drawn for each host: the network's value × exp(sd × z)"""

    count: int = setting(300, whole(1, 1_000_000), "hosts sampled", "Hosts sampled")
    interaction_sd: float | Matrix = setting(
        0.25, _arc_spread, "variation in each arc's strength", "Variation in strengths"
    )
    interaction_variation: str = setting(
        "lognormal", word("lognormal", "normal"), 'or "normal": the strength plus sd × z'
    )
    growth_sd: float = setting(0, _SPREAD, "variation in growth rates", "Variation in growth rates")
    capacity_sd: float = setting(0, _SPREAD, "variation in capacities", "Variation in capacities")
    initial_sd: float = setting(
        0, _SPREAD, "variation in initial abundances", "Variation in initial abundances"
    )
    occupancy: Values = setting(
        1, values("not negative", most=1), "chance that a species is in a host"
    )
    specialists: float = setting(
        0,
        number(0, 1),
        "share of species tied to one of two habitats",
        "Share of habitat specialists",
    )

    @property
    def habitats(self) -> int:
        return 2 if self.specialists else 1


@dataclass(frozen=True)
class Dynamics:
    """What happens within a host"""

    model: Choice = setting("glv", _model, "the equations that species follow")
    extinct_below: float = setting(
        0.001, number(0), "smaller sampled abundances become 0", "Extinction threshold"
    )
    on_extinction: str = setting(
        "redraw", word("redraw", "keep"), 'or "keep" a host that loses a species'
    )
    process_noise: float = setting(
        0, _SPREAD, "multiplies by exp(this × z) after each unit of time"
    )
    sampling_window: float = setting(
        0, number(0, LATEST), "hosts are sampled within ± half this of each time"
    )
    perturbation: Perturbation | None = setting(None, _perturbation, "a spell of fresh capacities")


@dataclass(frozen=True)
class Measurement:
    """What the estimators get to see"""

    noise: float = setting(
        0.01, number(0), "adds U(-noise, noise) to the species that are there", "Measurement noise"
    )
    relative_noise: float = setting(0, _SPREAD, "first multiplies by exp(this × z)")
    scale: str = setting(
        "absolute",
        word(*SCALES),
        'or "relative", or "counts"',
        "Kind of abundance",
    )
    reads: Values = setting(
        10000, _reads, "for counts; or a distribution over hosts", "Reads per host"
    )


@dataclass(frozen=True)
class Inference:
    """When an association counts as an edge"""

    test: str = setting(
        "auto", word("auto", "analytic", "permutation"), 'or "analytic", or "permutation"'
    )
    correction: str = setting("bh", word(*CORRECTIONS), ", ".join(map(show, CORRECTIONS)))
    level: float = setting(
        0.05, number(0, 1, exclusive=True), "largest q-value of an edge", "Significance level"
    )
    min_prevalence: float = setting(
        0,
        number(0, 1),
        "species in a smaller share of hosts are not tested",
        "Least prevalence tested",
    )
    permutations: int | None = setting(None, _PERMUTATIONS, "a fixed number, in place of adaptive")
    max_permutations: int | None = setting(
        None,
        _PERMUTATIONS,
        "where the adaptive test gives up; unset, it suits the size",
        "Cap on permutations",
    )
    adjust: tuple[str, ...] = setting(
        [], _adjustments, 'or ["habitat"]: hosts are compared within habitats', "Adjusted for"
    )


@dataclass(frozen=True)
class Scoring:
    """What an inferred network is compared with"""

    min_strength: float = setting(0, number(0), "weaker arcs count as absent", "Weakest arc scored")
    pairs: str = setting("all", word("all", "tested"), 'or only those "tested"', "Pairs scored")


@dataclass(frozen=True)
class Settings:
    community: Community = field(default_factory=Community)
    hosts: Cohort = field(default_factory=Cohort)
    dynamics: Dynamics = field(default_factory=Dynamics)
    measurement: Measurement = field(default_factory=Measurement)
    inference: Inference = field(default_factory=Inference)
    scoring: Scoring = field(default_factory=Scoring)

    def __getitem__(self, key: str) -> Any:
        table, name = key.split(".")
        return getattr(getattr(self, table), name)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with parsed values put in, by keys like "hosts.count"."""
        tables: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            table, name = key.split(".")
            tables.setdefault(table, {})[name] = value
        return replace(self, **{t: replace(getattr(self, t), **new) for t, new in tables.items()})

    def differences(self, other: "Settings") -> dict[str, Any]:
        """The plain values of those settings that differ from `other`'s."""
        return {
            f"{table}.{name}": plain(value)
            for table in TABLES
            if (ours := getattr(self, table)) != (theirs := getattr(other, table))
            for name, value in vars(ours).items()
            if value != getattr(theirs, name)
        }

    @cached_property
    def key(self) -> str:
        """Names the scenario. Defaults are left out, so that a new setting changes no key."""
        text = json.dumps(self.differences(DEFAULTS), sort_keys=True)
        return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()

    @property
    def simulation(self) -> tuple[Community, Cohort, Dynamics]:
        """All that true abundances depend on."""
        return self.community, self.hosts, self.dynamics


DEFAULTS = Settings()
TABLES = tuple(table.name for table in fields(Settings))
SETTINGS: dict[str, Field[Any]] = {
    f"{table}.{entry.name}": entry for table in TABLES for entry in fields(getattr(DEFAULTS, table))
}
# Each of these says which arcs there are, and replaces the other two.
ARC_SETTINGS = ("community.density", "community.arcs_per_species", "community.matrix")
