"""The ways of inferring a network from a table of abundances."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sweep.catalog.choices import Choice
from sweep.catalog.plugins import Function, Plugin, define
from sweep.catalog.values import Option, number, whole, word_or
from sweep.errors import InputError

SCALES = ("absolute", "relative", "counts")


@dataclass(frozen=True)
class Estimator:
    about: str
    # Raise it whenever the same table would give other results. Stores record it.
    version: int = field(default=1, kw_only=True)
    # What must be so for its p-values to be right, to follow "if". None if it gives no p-values.
    assumes: str | None = field(default="samples are independent and alike", kw_only=True)
    # For the permutation test: (one table's usable profiles, generator, **options) -> Measure
    measure: str | None = None
    # For the analytic test, two functions:
    # (tables, usable species) -> associations; (associations, hosts, usable species) -> p-values
    analytic: tuple[str, str] | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    # In place of both, as for a user's own: (one table's usable columns, **options) -> matrices
    function: str | None = None
    signed: bool = True
    directed: bool = False
    gives_stability: bool = False
    scale: str | None = None  # The only one that it takes.
    fewest_species: int = 2
    needs_more_hosts_than_species: bool = False
    # For the checks on a user's table: whether it works on the values as they are ("amounts"), on
    # their logs, on amounts whose totals it allows for by the scale ("scaled"), or on their ranks.
    basis: Literal["amounts", "logs", "scaled", "ranks"] | None = None
    takes_negatives: bool = False
    unadjusted: str | None = None  # If it allows for hidden structure, its like that does not.

    @property
    def is_whole_table(self) -> bool:
        """Whether it calls edges in a way of its own, whatever `inference.test` is."""
        return not self.tests

    @property
    def tests(self) -> list[str]:
        """The first is what "auto" stands for."""
        return ["permutation"] * bool(self.measure) + ["analytic"] * bool(self.analytic)

    def test(self, asked: str) -> str:
        return self.tests[0] if asked == "auto" else asked

    def objection(self, hosts: int, species: int, scale: str, test: str) -> str | None:
        """Why this estimator does not apply to such a table, or None if it does."""
        if self.tests and self.test(test) not in self.tests:
            return f'it has no {test} test; set inference.test = "auto"'
        if self.scale not in (None, scale):
            return f'it needs measurement.scale = "{self.scale}"'
        if self.needs_more_hosts_than_species and hosts <= species:
            return f"it needs more hosts than species; raise hosts.count above {species}"
        if species < self.fewest_species:
            return f"it needs at least {self.fewest_species} species; raise community.species"
        if hosts < 3:
            return "it needs at least 3 hosts; raise hosts.count"
        return None


_CORRELATION, _SHUFFLED = (
    "sweep.inference.estimators.correlation",
    "sweep.inference.estimators.shuffled",
)
_PLAIN = "samples are independent and alike, and no unknown total or depth scales them"
_LOGS = "samples are independent and alike, and there are many taxa and few zeros"
_CLR = {"pseudocount": Option("auto", word_or("auto", number(0, exclusive=True)))}
_STARS = _CLR | {
    "stars": Option(0.05, number(0, 1, exclusive=True)),
    "subsamples": Option(20, whole(2, 1000)),
    "penalties": Option(30, whole(2, 1000)),
    "min_ratio": Option(0.01, number(0, 1, exclusive=True)),
}

ESTIMATORS = {
    "partial-pearson": Estimator(
        "Correlation of each pair with all other species held fixed",
        analytic=(f"{_CORRELATION}:partial_pearson", f"{_CORRELATION}:partial_t_test"),
        scale="absolute",
        needs_more_hosts_than_species=True,
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "pearson": Estimator(
        "Linear correlation",
        f"{_SHUFFLED}:pearson_measure",
        (f"{_CORRELATION}:pearson", f"{_CORRELATION}:t_test"),
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "spearman": Estimator(
        "Correlation of ranks",
        f"{_SHUFFLED}:spearman_measure",
        (f"{_CORRELATION}:spearman", f"{_CORRELATION}:t_test"),
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "kendall": Estimator(
        "Kendall's τ-b",
        "sweep.inference.estimators.kendall:kendall",
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "bray-curtis": Estimator(
        "Abundance that two species share: 1 − the dissimilarity",
        "sweep.inference.estimators.overlap:bray_curtis",
        basis="amounts",
        assumes=_PLAIN,
    ),
    "jaccard": Estimator(
        "Hosts that two species share",
        "sweep.inference.estimators.overlap:jaccard",
        assumes="samples are independent and alike, also in depth",
    ),
    "mutual-information": Estimator(
        "Dependence of any shape, with no sign",
        "sweep.inference.estimators.information:mutual_information",
        options={"bins": Option("auto", word_or("auto", whole(2, 100)))},
        signed=False,
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "sparcc": Estimator(
        "Correlation of the abundances behind counts (Friedman and Alm)",
        "sweep.inference.estimators.sparcc:sparcc",
        options={
            "draws": Option(20, whole(1, 1000)),
            "exclusions": Option(10, whole(0, 1000)),
            "threshold": Option(0.1, number(0, 1)),
        },
        scale="counts",
        fewest_species=4,
        basis="logs",
        assumes=_LOGS,
    ),
    "partial-spearman": Estimator(
        "Correlation of ranks with all other species held fixed",
        analytic=(f"{_CORRELATION}:partial_spearman", f"{_CORRELATION}:partial_t_test"),
        needs_more_hosts_than_species=True,
        basis="amounts",
        takes_negatives=True,
        assumes=_PLAIN,
    ),
    "clr-pearson": Estimator(
        "Correlation of centred log ratios",
        f"{_SHUFFLED}:clr_measure",
        ("sweep.inference.estimators.compositions:clr_pearson", f"{_CORRELATION}:t_test"),
        _CLR,
        fewest_species=3,
        basis="logs",
        assumes=_LOGS,
    ),
    "proportionality": Estimator(
        "How steady the ratio of two species is: ρ (Erb and Notredame)",
        function="sweep.inference.estimators.proportionality:proportionality",
        options=_CLR | {"shuffles": Option(100, whole(1, 100_000))},
        fewest_species=3,
        basis="logs",
        assumes=_LOGS,
    ),
    "normalised-spearman": Estimator(
        "Plain co-occurrence: correlation of ranks, free of each host's total and depth",
        version=2,
        function="sweep.inference.estimators.normalised:normalised_spearman",
        basis="ranks",
        fewest_species=4,
    ),
    "adjusted-ranks": Estimator(
        "Correlation of ranks, allowing also for hidden habitats and repeated hosts",
        assumes="what samples share shows in many taxa, and most pairs are unrelated",
        function="sweep.inference.estimators.adjusted:adjusted_ranks",
        basis="ranks",
        fewest_species=4,
        unadjusted="normalised-spearman",
    ),
    "neighbourhood": Estimator(
        "Lasso regression of each species on the others, with StARS (SPIEC-EASI's mb)",
        function="sweep.inference.estimators.stars:neighbourhood",
        options=_STARS,
        gives_stability=True,
        fewest_species=3,
        basis="logs",
        takes_negatives=True,
        assumes=None,
    ),
    "glasso": Estimator(
        "Sparse inverse covariance, with StARS (SPIEC-EASI's glasso)",
        function="sweep.inference.estimators.stars:glasso",
        options=_STARS,
        gives_stability=True,
        fewest_species=3,
        basis="logs",
        takes_negatives=True,
        assumes=None,
    ),
    "steady-state": Estimator(
        "Directed: sparse regression of each species on the others, where it is present",
        function="sweep.inference.estimators.steady_state:steady_state",
        options={"rounds": Option(3, whole(0, 100))},
        version=2,
        directed=True,
        basis="scaled",
        assumes="samples are independent; that is for linked pairs, and not for their directions",
    ),
}


def record(choice: Choice) -> Estimator:
    if not (own := choice.plugin):
        return ESTIMATORS[choice.name]
    return Estimator(
        str(own),
        assumes="the function's own p-values are right",
        signed=own.signed,
        directed=own.directed,
        gives_stability=True,
        scale=own.scale,
        takes_negatives=True,
    )


def estimator(
    name: str,
    version: str,
    *,
    signed: bool = True,
    directed: bool = False,
    scale: str | None = None,
) -> Callable[[Function], Function]:
    """A decorator that lets studies in this process use a function as the estimator `name`.

    The function takes a (host, species) array, and gives a (species, partner) matrix whose non-zero
    entries are edges, or a dict with `association` and `p_value`. Stores record the `version`:
    change it whenever the results would change. `scale` is the only one that it applies to.
    """
    if scale not in (None, *SCALES):
        raise InputError(f"scale = {scale!r} must be None or one of {', '.join(SCALES)}")
    return define(
        Plugin("estimator", name, version, bool(signed), bool(directed), scale), ESTIMATORS
    )


# p-values -> q-values
CORRECTIONS = {
    "bh": "sweep.inference.significance.corrections:benjamini_hochberg",
    "bh-per-species": "sweep.inference.significance.corrections:benjamini_hochberg_per_species",
    "by": "sweep.inference.significance.corrections:benjamini_yekutieli",
    "bonferroni": "sweep.inference.significance.corrections:bonferroni",
    "none": "sweep.inference.significance.corrections:none",
}


# The error that each holds at `level`. Pinto's script's holds none.
CONTROLLED = {
    "bh": "the false discovery rate",
    "by": "the false discovery rate",
    "bonferroni": "the chance of any false edge",
    "none": "the chance of a false edge on each pair",
}
