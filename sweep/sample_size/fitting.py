"""Fitting a study whose simulated tables look like a user's own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.inference.estimators.compositions import size_factors
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.sample_size.study_text import interactions, study_text
from sweep.study.settings import DEFAULTS, MAX_READS
from sweep.study.study import parse
from sweep.survey.choices import SurveyChoices, similarity

MOST_TAXA = 500
FEWEST_TAXA = FEWEST_SAMPLES = 5
_ROUNDS, _NETWORKS, _HOSTS = 12, 16, 125  # Each round simulates so many networks of so many hosts.
_ASSUMED = interactions(1, 0.6)  # The fit assumes the middle of the range that the study spans.
_NOT_FITTED = {
    "community.topology": "random",
    "community.scaling": "per-partner",
    "community.growth": 1,
    "hosts.interaction_sd": 0,
    "dynamics.on_extinction": "keep",
    "dynamics.extinct_below": 1e-12,
    "measurement.noise": 0,
    "scoring.pairs": "tested",
}


@dataclass(frozen=True)
class FittedStudy:
    """A study that was fitted to a table, and how well its simulations match that table."""

    text: str  # The study file.
    comparison: dict[str, tuple[float, float]]  # By feature: in the table, and as simulated.
    prevalence: Floats  # (2, taxon): in the table, and as simulated.
    notes: list[str]


class _Profile(NamedTuple):
    """What the fit matches. It describes a table, and also the settings that should give one."""

    prevalence: Floats  # By taxon: the share of samples that have it.
    level: Floats  # By taxon: its mean log abundance where it is present.
    spread: float  # The standard deviation of log abundances about those levels.


def fit_study(table: Table, choices: SurveyChoices, extends: str | None) -> FittedStudy:
    """Fit a study to the table's most prevalent taxa. `extends` names a study to build on."""
    sightings = np.count_nonzero(table.values, axis=0)
    taxa_seen = np.count_nonzero(sightings)
    taxa = np.sort(np.argsort(-sightings, kind="stable")[: min(taxa_seen, MOST_TAXA)])
    values = _without_empty_samples(table.values[:, taxa])
    if len(taxa) < FEWEST_TAXA or len(values) < FEWEST_SAMPLES:
        raise InputError(
            f"{table.source} has {len(taxa)} taxa in {len(values)} samples, too few to fit; it "
            f"takes {FEWEST_TAXA} and {FEWEST_SAMPLES}"
        )
    if (tested := choices.taxa.sum()) < FEWEST_TAXA:
        raise InputError(
            f"{table.source} has only {tested} taxa that are in enough samples to be tested, too "
            f"few to fit; it takes {FEWEST_TAXA}"
        )
    scale = choices.scale
    notes = []
    if taxa_seen > MOST_TAXA:
        notes.append(f"Only the {MOST_TAXA} most prevalent taxa are fitted.")
    if scale == "relative":
        notes.append("Fractions have no depth, so each sample's smallest is taken for one read.")

    settings = _NOT_FITTED | {"community.species": len(taxa)} | _measurement(values, scale)
    settings |= _match(values, scale, settings)
    tables = _simulated_tables(settings, min(len(values), 1000), seed=_ROUNDS)
    simulated = [_features(one, scale) for one in tables]
    comparison = {
        name: (float(real), float(np.mean([one[name] for one in simulated])))
        for name, real in _features(values, scale).items()
    }
    prevalence = np.array([(values > 0).mean(axis=0), (np.vstack(tables) > 0).mean(axis=0)])

    settings["hosts.count"] = len(values)
    settings["inference.min_prevalence"] = choices.settings.min_prevalence
    names = [table.taxa[n] for n in taxa]
    if all(name.isprintable() and len(name) <= 200 for name in names):
        settings["community.names"] = names
    header: dict[str, Any] = {"title": f"Communities like those of {Path(table.source).name}"}
    header |= {"extends": extends} if extends else {"estimators": [choices.estimator.plain()]}
    header |= {"networks": 32, "detail": 4}
    return FittedStudy(study_text(header, settings), comparison, prevalence, notes)


def _match(values: Floats, scale: str, fixed: dict[str, Any]) -> dict[str, Any]:
    """Return the occupancies, capacities and spread with which simulations match the table.

    Each round simulates, and moves them by how far the result is off. That allows for taxa that
    are there but unseen, and for those that others drive out.
    """
    goal = _profile(values, scale)
    evenness = _evenness(values)
    from_average = goal.level - np.average(goal.level, weights=goal.prevalence)
    tried = goal
    stretch = 1.0
    for step in range(_ROUNDS):
        samples = np.vstack(_simulated_tables(fixed | _as_settings(tried), _HOSTS, seed=step))
        got = _profile(samples, scale)
        pace = 1 if step < _ROUNDS // 2 else 0.4  # Small steps at the end average out the noise.
        if step > 1:
            # One spread for all taxa can leave samples too even. Then levels move further apart.
            excess = (_evenness(samples) - evenness) / max(1 - evenness, 0.05)
            stretch = min(max(stretch + 0.5 * pace * excess, 0.5), 2)
        shortfall = goal.prevalence / np.maximum(got.prevalence, 1e-3)
        level_gap = goal.level + (stretch - 1) * from_average - got.level
        variance = tried.spread**2 + pace * (goal.spread**2 - got.spread**2)
        tried = _Profile(
            prevalence=(tried.prevalence * shortfall**pace).clip(1e-4, 1),
            level=tried.level + pace * np.nan_to_num(level_gap).clip(-1, 1),
            spread=math.sqrt(min(max(variance, 0), 16)),
        )
    return _as_settings(tried)


def _measurement(values: Floats, scale: str) -> dict[str, Any]:
    """Return the settings that measure as the table was: absolutely, or with depths like its."""
    if scale == "absolute":
        return {"measurement.scale": scale}
    depth = values.sum(axis=1)
    if scale == "relative":
        depth = depth / np.ma.masked_equal(values, 0).min(axis=1).data
    logs = np.log(depth.clip(1, MAX_READS))
    reads: Any = round(math.exp(logs.mean()))
    if logs.std() >= 0.01:
        reads = {
            "lognormal": [_four_digits(logs.mean()), _four_digits(logs.std())],
            "limits": [math.floor(math.exp(logs.min()) / 3), math.ceil(3 * math.exp(logs.max()))],
        }
    return {"measurement.scale": "counts", "measurement.reads": reads}


def _four_digits(value: float) -> float:
    return float(f"{value:.4g}")


def _as_settings(profile: _Profile) -> dict[str, Any]:
    capacity = [_four_digits(value) for value in np.exp(profile.level)]
    return {
        "community.capacity": capacity,
        "community.initial": capacity,
        "hosts.occupancy": [_four_digits(value) for value in profile.prevalence],
        "hosts.capacity_sd": _four_digits(profile.spread),
    }


def _simulated_tables(given: Mapping[str, Any], hosts: int, seed: int) -> list[Floats]:
    """Return several networks' tables at equilibrium, under settings as a study file gives them."""
    entries = {**given, **_ASSUMED, "hosts.count": hosts}
    changes = {key: parse(key, value) for key, value in entries.items()}
    settings = DEFAULTS.changed(changes | {"community.density": None})
    simulation = simulate(settings, seed, range(_NETWORKS), (math.inf,))
    tables = observe(simulation, settings)["abundance"][simulation.found, 0].astype(float)
    return [_without_empty_samples(table) for table in tables]


def _without_empty_samples(values: Floats) -> Floats:
    return values[values.any(axis=1)]


def _profile(values: Floats, scale: str) -> _Profile:
    """Describe a (sample, taxon) table. A taxon that is never seen has NaN as its level."""
    logs = np.ma.log(values if scale == "absolute" else values / size_factors(values.T)[:, None])
    levels = logs.mean(axis=0)
    sightings = logs.count(axis=0)
    spread = math.sqrt(((logs - levels) ** 2).sum() / max((sightings - 1).clip(0).sum(), 1))
    # Shares have no unit, so the levels are relative to that of a typical sighting.
    centre = 0 if scale == "absolute" else logs.mean()
    return _Profile(sightings / len(values), np.asarray((levels - centre).filled(np.nan)), spread)


def _evenness(values: Floats) -> float:
    """Return the samples' mean evenness, by Pielou's index."""
    entropy = special.entr(values / values.sum(axis=1, keepdims=True)).sum(axis=1)
    return float(np.mean(entropy / np.log(np.maximum(np.count_nonzero(values, axis=1), 2))))


def _features(values: Floats, scale: str) -> dict[str, float]:
    """Return the figures by which a user can compare two tables, under their printed names."""
    present = values > 0
    features = {
        "Taxa seen, of those fitted": present.any(axis=0).sum(),
        "Taxa in a sample": present.sum(axis=1).mean(),
        "Similarity of samples (Jaccard)": similarity(present),
        "Evenness (Pielou)": _evenness(values),
        "Spread of a taxon's log level": _profile(values, scale).spread,
    }
    if scale == "counts":
        low, median, high = np.quantile(values.sum(axis=1), [0.1, 0.5, 0.9])
        features |= {
            "Reads: a tenth have under": low,
            "Reads: median": median,
            "Reads: a tenth have over": high,
        }
    return features
