"""What suits a table: its scale, the samples and taxa to use, and the estimator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sweep.arrays import Flags
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS, SCALES, record
from sweep.catalog.plugins import activate
from sweep.catalog.values import Invalid, brief, suggest, word
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.simulation.diversity import richness_and_similarity
from sweep.study.load import builtin
from sweep.study.settings import DEFAULTS, MAX_SPECIES, SETTINGS, Inference
from sweep.study.study import parse

FEWEST_SAMPLES, MOST_SAMPLES, MOST_PRODUCTS = 3, 100_000, 2e11
LEAST_SIMILARITY = 0.2  # Berry and Widder's Box 1.
DEFAULT = "adjusted-ranks"
WORDS = {"counts": "counts", "relative": "fractions", "absolute": "absolute abundances"}


@dataclass(frozen=True)
class Choices:
    scale: str
    is_guess: bool  # Whether they are absolute only for want of being counts or fractions.
    estimator: Choice
    settings: Inference
    samples: Flags
    taxa: Flags
    estimator_scale: str  # What the estimator is told, which may differ if `scale` is a guess.


def choose(table: Table, estimator: Any, scale: str | None, given: Mapping[str, Any]) -> Choices:
    """`given` are [inference] settings. Whatever is None or left out is chosen."""
    is_guess, scale = scale is None and table.scale == "absolute", _scale(table, scale)
    choice = choose_estimator(estimator or DEFAULT)
    if not estimator and (is_guess or scale != "absolute"):
        _require_zeros(table)
    if table.values.min() < 0 and not (estimator and record(choice).takes_negatives):
        raise InputError(
            f"{table.place(table.values < 0)} is negative, so these are no abundances. Give the "
            "table as it was before any transformation, or name an estimator that takes any "
            "numbers, like spearman"
        )
    settings, told = _settings(given), _scale_to_tell(table, choice, scale, is_guess)
    samples = np.asarray(table.values.any(axis=1))
    if not FEWEST_SAMPLES <= samples.sum() <= MOST_SAMPLES:
        raise InputError(
            f"{table.source} has {samples.sum():,} samples that are not all 0, and must have from "
            f"{FEWEST_SAMPLES} to {MOST_SAMPLES:,}; check --samples-in"
        )
    present = table.values[samples] != 0
    if given.get("min_prevalence") is None:
        settings = replace(settings, min_prevalence=_prevalence(present))
    seen = present.sum(axis=0)
    taxa = (seen > 1) & (seen / len(present) >= settings.min_prevalence)
    taxa &= np.ptp(table.values[samples], axis=0) > 0
    if told != "absolute":  # With none of these taxa, a sample says nothing of their ratios.
        samples = np.asarray(table.values[:, taxa].any(axis=1)) if taxa.any() else samples
    elif not (estimator or is_guess) and taxa.sum() < record(choice).fewest_species:
        choice = choose_estimator("spearman")  # Absolute abundances can be compared two at a time.
    _require_fit(table, choice, scale, settings, int(samples.sum()), int(taxa.sum()))
    return Choices(scale, is_guess, choice, settings, samples, taxa, told)


def choose_estimator(given: Any) -> Choice:
    choice: Choice = _parsed("estimator", builtin(given), _estimator)
    return choice


def _scale_to_tell(table: Table, choice: Choice, scale: str, is_guess: bool) -> str:
    """Reads that some program has rescaled look like absolute abundances.

    So where that is only a guess, an estimator that can do without the totals is not given them.
    One that gains much from true totals is denied them only if they look like percentages, some of
    which went unclassified. Negative values have been transformed already.
    """
    if not is_guess or table.values.min() < 0:
        return scale
    basis, are_percentages = record(choice).basis, 50 < table.values.sum(axis=1).max() < 101
    if basis in ("logs", "ranks") or (basis == "scaled" and are_percentages):
        return "relative"
    return scale


def _require_zeros(table: Table) -> None:
    is_least = table.values == (least := table.values.min())
    if least > 0 and is_least.sum() > max(20, 0.05 * is_least.size):
        raise InputError(
            f"{table.source} has no zeros, but {is_least.mean():.0%} of its values are {least:g}. "
            "That looks like a pseudocount, which makes rare taxa correlate; give the table "
            "without it, or name an --estimator"
        )


def _parsed(name: str, given: Any, parser: Any) -> Any:
    try:
        return parser(given)
    except Invalid as error:
        raise InputError(f"{name} = {brief(given)} {error}") from None


def _estimator(given: Any) -> Choice:
    if plugin := Choice.parse(given, ESTIMATORS).plugin:
        activate(plugin.kind, plugin.name)
    return Choice.parse(given, ESTIMATORS)


def _scale(table: Table, given: str | None) -> str:
    if given is None:
        return table.scale
    scale: str = _parsed("scale", {"fractions": "relative"}.get(given, given), word(*SCALES))
    if scale != "absolute" and table.values.min() < 0:
        raise InputError(
            f"{table.place(table.values < 0)} is negative, which {WORDS[scale]} never are"
        )
    if scale == "counts" and table.scale != "counts":
        broken = table.values != table.values.round()
        raise InputError(
            f"{table.place(broken)} is not whole, so these are no counts; remove --scale"
        )
    return scale


def _settings(given: Mapping[str, Any]) -> Inference:
    known = [key.partition(".")[2] for key in SETTINGS if key.startswith("inference.")]
    changes = {}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"{name} is not a setting of inference; {suggest(name, known)}")
        if value is not None:
            key = f"inference.{name}"
            changes[key] = _parsed(name, builtin(value), lambda v, key=key: parse(key, v))
    return DEFAULTS.changed(changes).inference


def _prevalence(present: Flags) -> float:
    """A tenth of the samples and three of them, or up to half if samples stay too unlike."""
    share = present.mean(axis=0)
    least = max(0.1, math.floor(100 * min(3 / len(present), 0.5)) / 100)
    for level in (least, *(n / 20 for n in range(3, 11) if n / 20 > least)):
        if (share >= level).sum() < 4:
            break
        least = level
        if similarity(present[:, share >= level]) >= LEAST_SIMILARITY:
            break
    return least


def similarity(present: Flags) -> float:
    """Jaccard's, between samples. A large table's are taken from all along it."""
    return richness_and_similarity(present[:: 1 + len(present) // 1000])[1]


def _require_fit(
    table: Table, choice: Choice, scale: str, settings: Inference, samples: int, taxa: int
) -> None:
    estimator, name = record(choice), choice.name
    if taxa > MAX_SPECIES or taxa * taxa * samples > MOST_PRODUCTS:
        raise InputError(
            f"{table.source} has {taxa:,} taxa to test in {samples:,} samples. The limits are "
            f"{MAX_SPECIES:,} taxa, and {MOST_PRODUCTS:.0e} for taxa² × samples; raise "
            "--min-prevalence"
        )
    if estimator.scale not in (None, scale):
        raise InputError(
            f"{name} needs {WORDS[estimator.scale or '']}, but {table.source} has {WORDS[scale]}; "
            f"give a table of {WORDS[estimator.scale or '']}, or use {DEFAULT}"
        )
    if estimator.tests and estimator.test(settings.test) not in estimator.tests:
        raise InputError(f"{name} has no {settings.test} test; leave the test at auto")
    if estimator.needs_more_hosts_than_species and samples <= taxa:
        raise InputError(
            f"{name} needs more samples than taxa, but has {samples} and {taxa}; raise "
            "--min-prevalence, or use glasso"
        )
