"""The estimators, which are the ways of inferring a network from a table of abundances."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from sweep.catalog.choices import Choice
from sweep.catalog.plugins import Function, Plugin, define
from sweep.catalog.values import Option, number, whole_number, word_or_else
from sweep.errors import InputError

SCALES = ("absolute", "relative", "counts")
FEWEST_SAMPLES = 3  # No estimator works on a table, or a group, with fewer.


class Need(Enum):
    """Something that an estimator needs, and that a table or its settings may lack."""

    TEST = auto()
    SCALE = auto()
    MORE_SAMPLES_THAN_SPECIES = auto()
    SPECIES = auto()
    SAMPLES = auto()


@dataclass(frozen=True)
class Estimator:
    """All that the program knows of an estimator.

    Its code is named as text, like "module:function", so that a study can be checked without
    importing NumPy. Give either `function`, which is the simplest, or one or both of `measure` and
    `analytic`. Each is called with the `options` as keywords.

    Attributes:
        about: One line that describes it, for `sweep list`.
        measure: A measure of pairs, for the shared permutation test. It takes one table's
            (species, sample) values and a generator, and returns a `PairMeasure`.
        analytic: Two functions that work on many tables at once. The first takes (table, species,
            sample) values and the (table, species) flags of usable species, and returns
            associations. The second takes those, the number of samples and the flags, but no
            options, and returns p-values.
        options: The options that a study may set, with their defaults and checks.
        function: A function that finds edges in its own way, whatever `inference.test` is. It is
            written as a user's is: it takes one (sample, species) table, and by keyword `generator`
            and any part of `Samples` that it names. It returns a dict of matrices.
        version: Stores record it. Raise it whenever the same table would give other results.
        assumes: What must be so for its p-values to be right, as words that can follow "if". It
            must be None if the estimator gives no p-values, since a store otherwise expects them.
        signed: Whether its edges have a sign.
        directed: Whether it tells the effect of one species on another from the reverse.
        gives_stability: Whether it can give the stability of each edge, which is then stored.
        longitudinal: Whether it follows hosts over time. A sweep then gives it one table with each
            host at all the finite times, and stores the result at the last of those. Its `function`
            should ask for `subject` and `time`.
        scale: The only scale that it takes, or None if it takes all.
        fewest_species: The fewest species that it can work on.
        needs_more_hosts_than_species: Whether it does, as one that inverts a covariance must.
        basis: What it works on, which decides the warnings about a user's table. "amounts" are the
            values as they are, and "logs" and "ranks" are their logarithms and ranks, freed of
            each sample's total. "scaled" are amounts whose totals it allows for by the scale.
        takes_negatives: Whether a user's table may have negative values.
        unadjusted: If it allows for hidden structure, the name of the like estimator that does
            not. Its `function` then also returns a `Structure`, under the key "structure".
    """

    about: str
    measure: str | None = None
    analytic: tuple[str, str] | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    function: str | None = None
    version: int = 1
    assumes: str | None = "samples are independent and alike"
    signed: bool = True
    directed: bool = False
    gives_stability: bool = False
    longitudinal: bool = False
    scale: str | None = None
    fewest_species: int = 2
    needs_more_hosts_than_species: bool = False
    basis: Literal["amounts", "logs", "scaled", "ranks"] | None = None
    takes_negatives: bool = False
    unadjusted: str | None = None

    @property
    def tests(self) -> list[str]:
        """The shared tests that it has. The first is the one that "auto" stands for."""
        code = {"permutation": self.measure, "analytic": self.analytic}
        return [test for test in code if code[test]]

    def test(self, setting: str) -> str:
        """Return the test that a value of `inference.test` means for it, or else "its own"."""
        if not self.tests:
            return "its own"
        return self.tests[0] if setting == "auto" else setting

    def fewest_samples(self, species: int) -> int:
        """Return the fewest samples that it can work on, in a table or group of so many species."""
        if self.needs_more_hosts_than_species:
            return max(FEWEST_SAMPLES, species + 1)
        return FEWEST_SAMPLES

    def unmet_need(self, samples: int, species: int, scale: str, test: str) -> Need | None:
        """Return what keeps it from applying to such a table, or None if it applies."""
        if self.tests and self.test(test) not in self.tests:
            return Need.TEST
        if self.scale not in (None, scale):
            return Need.SCALE
        if self.needs_more_hosts_than_species and samples <= species:
            return Need.MORE_SAMPLES_THAN_SPECIES
        if species < self.fewest_species:
            return Need.SPECIES
        if samples < FEWEST_SAMPLES:
            return Need.SAMPLES
        return None


_CORRELATION = "sweep.inference.estimators.correlation"
_SHUFFLED = "sweep.inference.estimators.shuffled"
_NO_HIDDEN_TOTAL = "samples are independent and alike, and no unknown total or depth scales them"
_FEW_ZEROS = "samples are independent and alike, and there are many taxa and few zeros"
_LOG_RATIO_OPTIONS = {
    "pseudocount": Option("auto", word_or_else("auto", number(0, exclusive=True)))
}
_STARS_OPTIONS = _LOG_RATIO_OPTIONS | {
    "stars": Option(0.05, number(0, 1, exclusive=True)),
    "subsamples": Option(20, whole_number(2, 1000)),
    "penalties": Option(30, whole_number(2, 1000)),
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
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "pearson": Estimator(
        "Linear correlation",
        measure=f"{_SHUFFLED}:pearson_measure",
        analytic=(f"{_CORRELATION}:pearson", f"{_CORRELATION}:t_test"),
        basis="amounts",
        takes_negatives=True,
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "spearman": Estimator(
        "Correlation of ranks",
        measure=f"{_SHUFFLED}:spearman_measure",
        analytic=(f"{_CORRELATION}:spearman", f"{_CORRELATION}:t_test"),
        basis="amounts",
        takes_negatives=True,
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "kendall": Estimator(
        "Kendall's τ-b",
        measure="sweep.inference.estimators.kendall:kendall",
        basis="amounts",
        takes_negatives=True,
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "bray-curtis": Estimator(
        "Abundance that two species share: 1 − the dissimilarity",
        measure="sweep.inference.estimators.overlap:bray_curtis",
        basis="amounts",
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "jaccard": Estimator(
        "Hosts that two species share",
        measure="sweep.inference.estimators.overlap:jaccard",
        assumes="samples are independent and alike, also in depth",
    ),
    "mutual-information": Estimator(
        "Dependence of any shape, with no sign",
        measure="sweep.inference.estimators.information:mutual_information",
        options={"bins": Option("auto", word_or_else("auto", whole_number(2, 100)))},
        signed=False,
        basis="amounts",
        takes_negatives=True,
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "sparcc": Estimator(
        "Correlation of the abundances behind counts (Friedman and Alm)",
        measure="sweep.inference.estimators.sparcc:sparcc",
        options={
            "draws": Option(20, whole_number(1, 1000)),
            "exclusions": Option(10, whole_number(0, 1000)),
            "threshold": Option(0.1, number(0, 1)),
        },
        scale="counts",
        fewest_species=4,
        basis="logs",
        assumes=_FEW_ZEROS,
    ),
    "partial-spearman": Estimator(
        "Correlation of ranks with all other species held fixed",
        analytic=(f"{_CORRELATION}:partial_spearman", f"{_CORRELATION}:partial_t_test"),
        needs_more_hosts_than_species=True,
        basis="amounts",
        takes_negatives=True,
        assumes=_NO_HIDDEN_TOTAL,
    ),
    "clr-pearson": Estimator(
        "Correlation of centred log ratios",
        measure=f"{_SHUFFLED}:clr_measure",
        analytic=("sweep.inference.estimators.compositions:clr_pearson", f"{_CORRELATION}:t_test"),
        options=_LOG_RATIO_OPTIONS,
        fewest_species=3,
        basis="logs",
        assumes=_FEW_ZEROS,
    ),
    "proportionality": Estimator(
        "How steady the ratio of two species is: ρ (Erb and Notredame)",
        function="sweep.inference.estimators.proportionality:proportionality",
        options=_LOG_RATIO_OPTIONS | {"shuffles": Option(100, whole_number(1, 100_000))},
        fewest_species=3,
        basis="logs",
        assumes=_FEW_ZEROS,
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
        options=_STARS_OPTIONS,
        gives_stability=True,
        fewest_species=3,
        basis="logs",
        takes_negatives=True,
        assumes=None,
    ),
    "glasso": Estimator(
        "Sparse inverse covariance, with StARS (SPIEC-EASI's glasso)",
        function="sweep.inference.estimators.stars:glasso",
        options=_STARS_OPTIONS,
        gives_stability=True,
        fewest_species=3,
        basis="logs",
        takes_negatives=True,
        assumes=None,
    ),
    "steady-state": Estimator(
        "Directed: sparse regression of each species on the others, where it is present",
        function="sweep.inference.estimators.steady_state:steady_state",
        options={"rounds": Option(3, whole_number(0, 100))},
        version=2,
        directed=True,
        basis="scaled",
        assumes="samples are independent; that is for linked pairs, and not for their directions",
    ),
}


def estimator_record(choice: Choice) -> Estimator:
    """Return the record of a chosen estimator. That of a user's is made from its declaration."""
    plugin = choice.plugin
    if not plugin:
        return ESTIMATORS[choice.name]
    return Estimator(
        str(plugin),
        assumes="the function's own p-values are right",
        signed=plugin.signed,
        directed=plugin.directed,
        gives_stability=True,
        scale=plugin.scale,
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
    """Make a function into an estimator, which studies and `sweep.infer` in this process can use.

    The function takes a (sample, species) array. It returns a (species, partner) matrix whose
    entries that are not 0 are edges, or a dict with `association` and, for example, `p_value`. It
    is also given any of `generator`, `scale`, `groups`, `subject`, `time`, `total` and `covariates`
    that it has as parameters. Its other parameters are options that a study can set.

    Args:
        name: What studies call it. It may have small letters, digits, ".", "_" and "-".
        version: Stores record it. Change it whenever the function's results would change.
        signed: Whether its edges have a sign.
        directed: Whether row i, column j is the effect of species j on species i. Otherwise its
            matrices must be symmetric.
        scale: The only scale that it applies to: "absolute", "relative" or "counts". By default it
            applies to all three.

    Returns:
        A decorator, which registers the function and returns it.
    """
    if scale not in (None, *SCALES):
        raise InputError(f"scale = {scale!r} must be None or one of {', '.join(SCALES)}")
    plugin = Plugin("estimator", name, version, bool(signed), bool(directed), scale)
    return define(plugin, ESTIMATORS)


# The corrections for many tests. Each is a function from p-values to q-values.
CORRECTIONS = {
    "bh": "sweep.inference.significance.corrections:benjamini_hochberg",
    "bh-per-species": "sweep.inference.significance.corrections:benjamini_hochberg_per_species",
    "by": "sweep.inference.significance.corrections:benjamini_yekutieli",
    "bonferroni": "sweep.inference.significance.corrections:bonferroni",
    "none": "sweep.inference.significance.corrections:none",
}

# The error that each correction holds at `inference.level`. "bh-per-species" holds none.
CONTROLLED = {
    "bh": "the false discovery rate",
    "by": "the false discovery rate",
    "bonferroni": "the chance of any false edge",
    "none": "the chance of a false edge on each pair",
}
