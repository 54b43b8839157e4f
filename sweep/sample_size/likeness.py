"""A study whose simulated tables look like a user's own."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from sweep.arrays import Floats
from sweep.catalog.values import show
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.inference.estimators.compositions import sizes
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.pipeline.threads import one_blas_thread
from sweep.study.settings import DEFAULTS, MAX_READS
from sweep.study.study import parse
from sweep.survey.choices import Choices, similarity

MOST_TAXA, FEWEST_TAXA, FEWEST_SAMPLES = 500, 5, 5
# A table cannot tell these, so the study spans them: arcs for each species, and the strongest.
RANGE = {
    "sparse-weak": (0.5, 0.3),
    "sparse-strong": (0.5, 1),
    "dense-weak": (2, 0.3),
    "dense-strong": (2, 1),
}
_MIDDLE = (1, 0.6)  # The fit assumes this.
_ROUNDS, _NETWORKS, _HOSTS = 12, 16, 125
_SHARED = {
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
class Likeness:
    text: str  # The study file.
    comparison: dict[str, tuple[float, float]]  # By feature: in the table, and as simulated.
    prevalence: Floats  # (2, taxon): the same for each taxon.
    notes: list[str]


def fit(table: Table, choices: Choices, extends: str | None) -> Likeness:
    """Each taxon's occupancy and capacity, and their common spread, move until simulations match.

    That allows for taxa that are there but unseen, and for those that others drive out.
    """
    seen = np.count_nonzero(table.values, axis=0)
    taxa = np.sort(np.argsort(-seen, kind="stable")[: min(np.count_nonzero(seen), MOST_TAXA)])
    values = table.values[:, taxa][table.values[:, taxa].any(axis=1)]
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
    notes = [f"Only the {MOST_TAXA} most prevalent taxa are fitted."] * bool(
        np.count_nonzero(seen) > MOST_TAXA
    )
    fixed = _SHARED | {"community.species": len(taxa)} | _measurement(values, choices.scale, notes)

    goal = _traits(values, choices.scale)
    (occupancy, level, spread), evenness, stretch = goal, _evenness(values), 1.0
    for step in range(_ROUNDS):
        fitted = _fitted(occupancy, level, spread)
        tables = _simulated(fixed | fitted | _assuming(*_MIDDLE), _HOSTS, step)
        shares, levels, scatter = _traits(np.vstack(tables), choices.scale)
        pace = 1 if step < _ROUNDS // 2 else 0.4  # Small steps at the end average out the noise.
        occupancy = (occupancy * (goal[0] / np.maximum(shares, 1e-3)) ** pace).clip(1e-4, 1)
        # One spread for all taxa can leave samples too even. Then the levels move further apart.
        excess = (_evenness(np.vstack(tables)) - evenness) / max(1 - evenness, 0.05)
        stretch = min(max(stretch + 0.5 * pace * excess * (step > 1), 0.5), 2)
        wanted = goal[1] + (stretch - 1) * (goal[1] - np.average(goal[1], weights=goal[0]))
        level = level + pace * np.nan_to_num(wanted - levels).clip(-1, 1)
        spread = math.sqrt(min(max(spread**2 + pace * (goal[2] ** 2 - scatter**2), 0), 16))

    settings: dict[str, Any] = (
        fixed | _fitted(occupancy, level, spread) | {"hosts.count": len(values)}
    )
    tables = _simulated(settings | _assuming(*_MIDDLE), min(len(values), 1000), _ROUNDS)
    real, ours = _features(values, choices.scale), [_features(t, choices.scale) for t in tables]
    comparison = {name: (real[name], float(np.mean([one[name] for one in ours]))) for name in real}
    names = [table.taxa[n] for n in taxa]
    if all(name.isprintable() and len(name) <= 200 for name in names):
        settings["community.names"] = names
    settings["inference.min_prevalence"] = choices.settings.min_prevalence
    prevalence = np.array([goal[0], (np.vstack(tables) > 0).mean(axis=0)])
    return Likeness(_text(table, choices, extends, settings), comparison, prevalence, notes)


def _measurement(values: Floats, scale: str, notes: list[str]) -> dict[str, Any]:
    if scale == "absolute":
        return {"measurement.scale": scale}
    depth = values.sum(axis=1)
    if scale == "relative":
        depth = depth / np.ma.masked_equal(values, 0).min(axis=1).data
        notes.append("Fractions have no depth, so each sample's smallest is taken for one read.")
    logs = np.log(depth.clip(1, MAX_READS))
    reads: Any = {"lognormal": [_short(logs.mean()), _short(logs.std())]}
    reads["limits"] = [math.floor(math.exp(logs.min()) / 3), math.ceil(3 * math.exp(logs.max()))]
    is_even = logs.std() < 0.01
    return {
        "measurement.scale": "counts",
        "measurement.reads": round(math.exp(logs.mean())) if is_even else reads,
    }


def _short(value: float) -> float:
    return float(f"{value:.4g}")


def _fitted(occupancy: Floats, level: Floats, spread: float) -> dict[str, Any]:
    capacity = [*map(_short, np.exp(level))]
    own = {"community.capacity": capacity, "community.initial": capacity}
    return own | {"hosts.occupancy": [*map(_short, occupancy)], "hosts.capacity_sd": _short(spread)}


def _assuming(arcs: float, strength: float) -> dict[str, Any]:
    return {
        "community.arcs_per_species": arcs,
        "community.strength": {"uniform": [-strength, strength]},
    }


def _simulated(given: Mapping[str, Any], hosts: int, seed: int) -> list[Floats]:
    changes = {key: parse(key, value) for key, value in {**given, "hosts.count": hosts}.items()}
    settings = DEFAULTS.changed(changes | {"community.density": None})
    with one_blas_thread():
        simulation = simulate(settings, seed, range(_NETWORKS), (math.inf,))
    tables = observe(simulation, settings)["abundance"][simulation.found, 0].astype(float)
    return [table[table.any(axis=1)] for table in tables]


def _traits(values: Floats, scale: str) -> tuple[Floats, Floats, float]:
    """Each taxon's prevalence and its mean log level where present; and the spread about those."""
    logs = np.ma.log(values if scale == "absolute" else values / sizes(values.T)[:, None])
    levels, counts = logs.mean(axis=0), logs.count(axis=0)
    spread = math.sqrt(((logs - levels) ** 2).sum() / max((counts - 1).clip(0).sum(), 1))
    # Shares have no unit, so the levels are relative to that of a typical sighting.
    centre = 0 if scale == "absolute" else logs.mean()
    return counts / len(values), np.asarray((levels - centre).filled(np.nan)), spread


def _evenness(values: Floats) -> float:
    entropy = special.entr(values / values.sum(axis=1, keepdims=True)).sum(axis=1)
    return float(np.mean(entropy / np.log(np.maximum(np.count_nonzero(values, axis=1), 2))))


def _features(values: Floats, scale: str) -> dict[str, float]:
    present = values > 0
    found = {
        "Taxa seen, of those fitted": present.any(axis=0).sum(),
        "Taxa in a sample": present.sum(axis=1).mean(),
    }
    found |= {
        "Similarity of samples (Jaccard)": similarity(present),
        "Evenness (Pielou)": _evenness(values),
    }
    found["Spread of a taxon's log level"] = _traits(values, scale)[2]
    if scale == "counts":
        depths = np.quantile(values.sum(axis=1), [0.1, 0.5, 0.9])
        found |= zip(
            ("Reads: a tenth have under", "Reads: median", "Reads: a tenth have over"),
            depths,
            strict=True,
        )
    return {name: float(value) for name, value in found.items()}


def _text(table: Table, choices: Choices, extends: str | None, settings: Mapping[str, Any]) -> str:
    def line(key: str, value: Any) -> str:
        if not isinstance(value, list) or len(value) < 4:
            return f"{key} = {show(value)}"
        # A space within a name must not become a line's end.
        words = " ".join(show(part).replace(" ", "\0") + "," for part in value)
        wrap = {"initial_indent": "    ", "subsequent_indent": "    ", "break_long_words": False}
        rows = textwrap.fill(words, 100, break_on_hyphens=False, **wrap)  # type: ignore[arg-type]
        return f"{key} = [\n{rows}\n]".replace("\0", " ")

    header: dict[str, Any] = {"title": f"Communities like those of {Path(table.source).name}"}
    header |= {"extends": extends} if extends else {"estimators": [choices.estimator.plain()]}
    lines = [
        "# Fitted by `sweep power --like`. Edit it as you please, and give it to `sweep power`.",
        "",
    ]
    lines += [line(key, value) for key, value in (header | {"networks": 32, "detail": 4}).items()]
    lines += ["", *(line(key, settings[key]) for key in sorted(settings))]
    lines += [
        "",
        "# A table cannot tell how many arcs there are, or how strong. These span a range.",
    ]
    scenarios = {name: _assuming(*ends) for name, ends in RANGE.items()}
    for name, own in (scenarios | {"no-arcs": {"community.arcs_per_species": 0}}).items():
        lines += [f"[scenarios.{name}]", *(line(key, value) for key, value in own.items())]
    return "\n".join([*lines, ""])
