"""The ways of inferring a network from a table of abundances."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option


@dataclass(frozen=True)
class Estimator:
    about: str
    # (tables, usable species, **options) -> associations
    associate: str
    # By name: (associations, hosts, usable species) -> p-values
    tests: Mapping[str, str]
    auto_test: str
    options: Mapping[str, Option] = field(default_factory=dict)
    # Associations -> what `auprc` ranks pairs by
    evidence: str = "numpy:abs"
    needs_more_hosts_than_species: bool = False

    def test(self, asked: str) -> str:
        return self.auto_test if asked == "auto" else asked

    def objection(self, hosts: int, species: int, test: str) -> str | None:
        """Why this estimator does not apply to such a table, or None if it does."""
        if self.test(test) not in self.tests:
            return (
                f"it has no {self.test(test)} test in this version; "
                f'set inference.test = "{next(iter(self.tests))}", which needs a store of its own'
            )
        if self.needs_more_hosts_than_species and hosts <= species:
            return f"it needs more hosts than species; raise hosts.count above {species}"
        if hosts < 3:
            return "it needs at least 3 hosts; raise hosts.count"
        return None


_CORRELATION = "sweep.inference.correlation"

ESTIMATORS = {
    "partial-pearson": Estimator(
        "Correlation of each pair with all other species held fixed",
        f"{_CORRELATION}:partial_pearson",
        tests={"analytic": f"{_CORRELATION}:partial_t_test"},
        auto_test="analytic",
        needs_more_hosts_than_species=True,
    ),
    "pearson": Estimator(
        'Linear correlation (needs inference.test = "analytic")',
        f"{_CORRELATION}:pearson",
        tests={"analytic": f"{_CORRELATION}:t_test"},
        auto_test="permutation",
    ),
    "spearman": Estimator(
        'Rank correlation (needs inference.test = "analytic")',
        f"{_CORRELATION}:spearman",
        tests={"analytic": f"{_CORRELATION}:t_test"},
        auto_test="permutation",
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
