"""What `status` and the plain `summary` print."""

import sys
from collections.abc import Iterable

import numpy as np

from sweep.analysis.overview import ROW, Columns, status_table, summary_table
from sweep.analysis.wording import as_csv, decimal, notes, percent, with_error
from sweep.catalog.variables import HOST_COUNTS, Status
from sweep.cli.text import print_table
from sweep.errors import SweepError
from sweep.store.damage import find_damage
from sweep.store.failures import read_failures
from sweep.store.layout import root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest, read_manifest
from sweep.study.study import Study, coordinate_name

_HEADLINE = ("f1", "sensitivity", "specificity", "precision")


def print_summary(store: str, csv: bool) -> None:
    study = read_manifest(location := Location.of(store)).study
    table, aside = summary_table(location, study), sys.stderr if csv else sys.stdout
    if csv:
        sys.stdout.write(as_csv(table))
    else:
        _print_heading(store, study)
        _print_scores(table, study)
        _print_draws(table, len(study.scenarios))
    if (undecided := np.fmax.reduce(table["undecided"])) > 0:
        print(
            f"Up to {undecided:.3g} pairs a network were undecided at the cap on permutations, and "
            "got no edge. Raise inference.max_permutations to decide them.",
            file=aside,
        )
    for note in notes(study, status_table(location, study)):
        print(note, file=aside)


def _print_scores(table: Columns, study: Study) -> None:
    # Some label may leave out an axis, in a store that several studies have grown.
    axes = (a for a in study.axes if any(f"{a}=" not in s.label for s in study.scenarios))
    labels = [ROW[0], *map(coordinate_name, axes), *ROW[1:]]
    scores = {score: map(with_error, table[score], table[f"{score}_se"]) for score in _HEADLINE}
    rest = {"empty": map(percent, table["empty"]), "auprc": map(decimal, table["auprc"])}
    print_table({name: table[name] for name in (*labels, "n")} | scores | rest, len(labels))
    print("Means ± Monte Carlo standard errors. Precision leaves out the empty networks.\n")


def _print_draws(table: Columns, scenarios: int) -> None:
    rows = {name: column.reshape(scenarios, -1) for name, column in table.items()}
    most = {name: np.fmax.reduce(rows[name], 1) for name in ("redrawn", "not_found", *HOST_COUNTS)}
    draws: dict[str, Iterable[object]] = {"scenario": rows["scenario"][:, 0]}
    draws |= {"redrawn": map(percent, most["redrawn"]), "not_found": most["not_found"]}
    draws |= {f"hosts {name}": map(decimal, most[name]) for name in HOST_COUNTS}
    print_table(draws | {"Jaccard": map(decimal, rows["host_similarity"][:, -1])}, 1)
    print("Hosts are per network, in its last attempt, which stops once too many have failed.")
    print("Those left out are at the time when most were, and their Jaccard at the last.")


def print_status(store: str, verify: bool) -> None:
    manifest = read_manifest(location := Location.of(store))
    if verify and (damage := find_damage(location, manifest)[0]):
        print(*(f"{location}/{chunk.key} is {chunk.problem}" for chunk in damage), sep="\n")
        raise SweepError(
            f"{len(damage)} chunk(s) are damaged; `sweep run STUDY --verify` recomputes them"
        )
    table = status_table(location, manifest.study)
    _print_heading(store, manifest.study)
    print_table(table, left=2)
    for note in notes(manifest.study, table):
        print(note)
    if table["error"].any():
        _print_failures(location, manifest)
    if verify:
        print("No chunk is damaged.")
    if not (table["not_run"].any() or table["error"].any()):
        print("Complete.")


def _print_failures(location: Location, manifest: Manifest) -> None:
    study = manifest.study
    status, labels = root_array(location, study, "status"), [m.label for m in study.estimators]
    for failure in read_failures(location):
        for row in manifest.rows.get(failure.key, ()):
            failed = status[row, failure.start : failure.stop] == Status.ERROR.value
            if (failed if failure.column is None else failed[:, failure.column]).any():
                print(failure.describe(location, study.scenarios[row].label, labels))


def _print_heading(store: str, study: Study) -> None:
    print(*filter(None, (study.title, store)), "", sep="\n")
