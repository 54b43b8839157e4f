"""The ways of inferring a network from a table of abundances."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option, number, whole, word_or


@dataclass(frozen=True)
class Estimator:
    about: str
    # For the permutation test: (one table's usable profiles, generator, **options) -> Measure
    measure: str | None = None
    # For the analytic test, two functions:
    # (tables, usable species) -> associations; (associations, hosts, usable species) -> p-values
    analytic: tuple[str, str] | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    signed: bool = True
    scale: str | None = None  # The only one that it takes.
    fewest_species: int = 2
    needs_more_hosts_than_species: bool = False

    @property
    def tests(self) -> list[str]:
        """The first is what "auto" stands for."""
        return ["permutation"] * bool(self.measure) + ["analytic"] * bool(self.analytic)

    def test(self, asked: str) -> str:
        return self.tests[0] if asked == "auto" else asked

    def objection(self, hosts: int, species: int, scale: str, test: str) -> str | None:
        """Why this estimator does not apply to such a table, or None if it does."""
        if self.test(test) not in self.tests:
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


_CORRELATION = "sweep.inference.correlation"

ESTIMATORS = {
    "partial-pearson": Estimator(
        "Correlation of each pair with all other species held fixed",
        analytic=(f"{_CORRELATION}:partial_pearson", f"{_CORRELATION}:partial_t_test"),
        scale="absolute",
        needs_more_hosts_than_species=True,
    ),
    "pearson": Estimator(
        "Linear correlation",
        f"{_CORRELATION}:pearson_measure",
        (f"{_CORRELATION}:pearson", f"{_CORRELATION}:t_test"),
    ),
    "spearman": Estimator(
        "Correlation of ranks",
        f"{_CORRELATION}:spearman_measure",
        (f"{_CORRELATION}:spearman", f"{_CORRELATION}:t_test"),
    ),
    "kendall": Estimator("Kendall's τ-b", "sweep.inference.kendall:kendall"),
    "bray-curtis": Estimator(
        "Abundance that two species share: 1 − the dissimilarity",
        "sweep.inference.overlap:bray_curtis",
    ),
    "jaccard": Estimator("Hosts that two species share", "sweep.inference.overlap:jaccard"),
    "mutual-information": Estimator(
        "Dependence of any shape, with no sign",
        "sweep.inference.information:mutual_information",
        options={"bins": Option("auto", word_or("auto", whole(2, 100)))},
        signed=False,
    ),
    "sparcc": Estimator(
        "Correlation of the abundances behind counts (Friedman and Alm)",
        "sweep.inference.sparcc:sparcc",
        options={
            "draws": Option(20, whole(1, 1000)),
            "exclusions": Option(10, whole(0, 1000)),
            "threshold": Option(0.1, number(0, 1)),
        },
        scale="counts",
        fewest_species=4,
    ),
}

# Symmetric p-values -> q-values
CORRECTIONS = {
    "bh": "sweep.inference.corrections:benjamini_hochberg",
    "bh-per-species": "sweep.inference.corrections:benjamini_hochberg_per_species",
    "by": "sweep.inference.corrections:benjamini_yekutieli",
    "bonferroni": "sweep.inference.corrections:bonferroni",
    "none": "numpy:copy",
}
