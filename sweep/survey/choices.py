"""Choosing what suits a user's table: its scale, the samples and taxa to use, and the estimator."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sweep.arrays import Flags
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS, FEWEST_SAMPLES, SCALES, Need, estimator_record
from sweep.catalog.plugins import activate
from sweep.catalog.values import Invalid, Parser, one_of, parse_value, suggest
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.simulation.diversity import richness_and_similarity
from sweep.study.overrides import as_toml_types
from sweep.study.settings import MAX_SPECIES, Inference
from sweep.study.study import parse

DEFAULT_ESTIMATOR = "adjusted-ranks"
LEAST_SIMILARITY = 0.2  # From Box 1 of Berry and Widder (2014).
# What the values of each scale are called in messages.
SCALE_WORDS = {"counts": "counts", "relative": "fractions", "absolute": "absolute abundances"}
# The settings of [inference] that a survey has. `adjust` names traits of simulated hosts.
SURVEY_SETTINGS = [name for name in vars(Inference()) if name != "adjust"]
_MOST_SAMPLES = 100_000
_MOST_PRODUCTS = 2e11  # Of taxa² × samples, which the time of most estimators goes with.


@dataclass(frozen=True)
class SurveyChoices:
    """How a table is to be analysed.

    Attributes:
        scale: What its values are: "absolute", "relative" or "counts".
        is_guess: Whether they are taken as absolute only for being neither counts nor fractions.
        estimator: The estimator, with its options.
        settings: How pairs are tested and edges are called.
        samples: The flags of the table's samples that are used.
        taxa: The flags of the table's taxa that are tested.
        estimator_scale: The scale that the estimator is told. It may differ if `scale` is a guess.
    """

    scale: str
    is_guess: bool
    estimator: Choice
    settings: Inference
    samples: Flags
    taxa: Flags
    estimator_scale: str


def choose(
    table: Table, estimator: Any, scale: str | None, given: Mapping[str, Any]
) -> SurveyChoices:
    """Return how to analyse a table, or raise an `InputError` if it cannot be done as asked.

    The `estimator`, the `scale` and the `given` settings of [inference] are the user's. Whatever is
    None or left out is chosen to suit the table.
    """
    is_guess = scale is None and table.scale == "absolute"
    scale = table.scale if scale is None else _parse_scale(table, scale)
    choice = choose_estimator(estimator or DEFAULT_ESTIMATOR)
    if not estimator and (is_guess or scale != "absolute"):
        _refuse_pseudocount(table)
    if table.values.min() < 0 and not (estimator and estimator_record(choice).takes_negatives):
        raise InputError(
            f"{table.place(table.values < 0)} is negative, so these are no abundances. Give the "
            "table as it was before any transformation, or name an estimator that takes any "
            "numbers, like spearman"
        )
    settings = _parse_settings(given)
    estimator_scale = _scale_for_unknown_values(table, choice) if is_guess else scale

    samples = np.asarray(table.values.any(axis=1))
    if not FEWEST_SAMPLES <= samples.sum() <= _MOST_SAMPLES:
        raise InputError(
            f"{table.source} has {samples.sum():,} samples that are not all 0, and must have from "
            f"{FEWEST_SAMPLES} to {_MOST_SAMPLES:,}; check --samples-in"
        )
    is_present = table.values[samples] != 0
    if given.get("min_prevalence") is None:
        settings = replace(settings, min_prevalence=_least_prevalence(is_present))
    sightings = is_present.sum(axis=0)
    taxa = (sightings > 1) & (sightings / len(is_present) >= settings.min_prevalence)
    taxa &= np.ptp(table.values[samples], axis=0) > 0

    if estimator_scale != "absolute":
        if taxa.any():  # A sample with none of these taxa says nothing of their ratios.
            samples = np.asarray(table.values[:, taxa].any(axis=1))
    elif not (estimator or is_guess) and taxa.sum() < estimator_record(choice).fewest_species:
        choice = choose_estimator("spearman")  # Absolute abundances can be compared two at a time.
    choices = SurveyChoices(scale, is_guess, choice, settings, samples, taxa, estimator_scale)
    _require_feasible(table, choices)
    return choices


def choose_estimator(given: Any) -> Choice:
    """Return the estimator that a name, a dict with options or a user's function stands for."""

    def parse_choice(value: Any) -> Choice:
        if plugin := Choice.parse(value, ESTIMATORS).plugin:
            # Until a package's function is imported, nothing but its name is known.
            activate(plugin.kind, plugin.name)
        return Choice.parse(value, ESTIMATORS)

    choice: Choice = _parse_argument("estimator", as_toml_types(given), parse_choice)
    return choice


def similarity(is_present: Flags) -> float:
    """Return the mean Jaccard similarity of samples, from (sample, taxon) flags.

    Of a large table it takes up to 1000 samples, evenly spaced.
    """
    return richness_and_similarity(is_present[:: 1 + len(is_present) // 1000])[1]


def _parse_argument(name: str, given: Any, parser: Parser) -> Any:
    try:
        return parse_value(name, given, parser)
    except Invalid as error:
        raise InputError(str(error)) from None


def _parse_scale(table: Table, given: str) -> str:
    """Return the scale that the user names, if the table's values can be on it."""
    if given == "fractions":
        given = "relative"
    scale: str = _parse_argument("scale", given, one_of(*SCALES))
    if scale != "absolute" and table.values.min() < 0:
        raise InputError(
            f"{table.place(table.values < 0)} is negative, which {SCALE_WORDS[scale]} never are"
        )
    if scale == "counts" and table.scale != "counts":
        has_decimals = table.values != table.values.round()
        raise InputError(
            f"{table.place(has_decimals)} is not whole, so these are no counts; remove --scale"
        )
    return scale


def _parse_settings(given: Mapping[str, Any]) -> Inference:
    changes = {}
    for name, value in given.items():
        if name not in SURVEY_SETTINGS:
            remedy = suggest(name, SURVEY_SETTINGS)
            raise InputError(f"{name} is not a setting of inference; {remedy}")
        if value is not None:
            parser = partial(parse, f"inference.{name}")
            changes[name] = _parse_argument(name, as_toml_types(value), parser)
    return Inference(**changes)


def _scale_for_unknown_values(table: Table, choice: Choice) -> str:
    """Return the scale to tell an estimator, for values that are neither counts nor fractions.

    Reads that some program has rescaled look like absolute abundances. So an estimator that can do
    without the samples' totals is told not to trust them. One that gains much from true totals is
    told so only if the values look like percentages, some of which went unclassified.
    """
    if table.values.min() < 0:  # These have been transformed already.
        return "absolute"
    basis = estimator_record(choice).basis
    are_percentages = 50 < table.values.sum(axis=1).max() < 101
    if basis in ("logs", "ranks") or (basis == "scaled" and are_percentages):
        return "relative"
    return "absolute"


def _refuse_pseudocount(table: Table) -> None:
    least = table.values.min()
    is_least = table.values == least
    if least > 0 and is_least.sum() > max(20, 0.05 * is_least.size):
        raise InputError(
            f"{table.source} has no zeros, but {is_least.mean():.0%} of its values are {least:g}. "
            "That looks like a pseudocount, which makes rare taxa correlate; give the table "
            "without it, or name an --estimator"
        )


def _least_prevalence(is_present: Flags) -> float:
    """Return the share of samples that a taxon must be in, unless the user says otherwise.

    It is a tenth of the samples, and at least three of them. It rises in steps of 5%, up to half,
    for as long as the samples are too unlike and four taxa would be left.
    """
    prevalence = is_present.mean(axis=0)
    three_samples = math.floor(100 * min(3 / len(is_present), 0.5)) / 100
    least = max(0.1, three_samples)
    higher = [percent / 100 for percent in range(15, 55, 5) if percent / 100 > least]
    for level in [least, *higher]:
        is_kept = prevalence >= level
        if is_kept.sum() < 4:
            break
        least = level
        if similarity(is_present[:, is_kept]) >= LEAST_SIMILARITY:
            break
    return least


def _require_feasible(table: Table, choices: SurveyChoices) -> None:
    """Refuse a table that is too large, or that the estimator does not apply to.

    Too few taxa are no error. They give a network with no edges, and a caution that says why.
    """
    samples, taxa = int(choices.samples.sum()), int(choices.taxa.sum())
    if taxa > MAX_SPECIES or taxa * taxa * samples > _MOST_PRODUCTS:
        raise InputError(
            f"{table.source} has {taxa:,} taxa to test in {samples:,} samples. The limits are "
            f"{MAX_SPECIES:,} taxa, and {_MOST_PRODUCTS:.0e} for taxa² × samples; raise "
            "--min-prevalence"
        )
    estimator = estimator_record(choices.estimator)
    name, test = choices.estimator.name, choices.settings.test
    match estimator.unmet_need(samples, taxa, choices.scale, test):
        case Need.SCALE:
            needed = SCALE_WORDS[str(estimator.scale)]
            raise InputError(
                f"{name} needs {needed}, but {table.source} has {SCALE_WORDS[choices.scale]}; "
                f"give a table of {needed}, or use {DEFAULT_ESTIMATOR}"
            )
        case Need.TEST:
            raise InputError(f"{name} has no {test} test; leave the test at auto")
        case Need.MORE_SAMPLES_THAN_SPECIES:
            raise InputError(
                f"{name} needs more samples than taxa, but has {samples} and {taxa}; raise "
                "--min-prevalence, or use glasso"
            )
