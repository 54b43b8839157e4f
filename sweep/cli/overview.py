"""What `status` and the plain `summary` print. It needs neither pandas nor xarray."""

import sys

import numpy as np

from sweep.analysis.overview import Columns, status_columns, summary_columns
from sweep.analysis.wording import as_csv, decimal, notes, percent, with_error
from sweep.catalog.variables import HOST_COUNTS
from sweep.cli.text import print_table
from sweep.errors import SweepError
from sweep.store.store import Store
from sweep.study.study import Study, coordinate_name

_MAIN_SCORES = ("f1", "sensitivity", "specificity", "precision")


def print_summary(path: str, csv: bool) -> None:
    """Print the summary of a store's scores, and any notes on how to read it."""
    store = Store.open(path)
    summary = summary_columns(store)
    if csv:
        sys.stdout.write(as_csv(summary))
    else:
        _print_heading(path, store.study)
        _print_scores(summary, store.study)
        _print_hosts(summary, len(store.study.scenarios))
    notes_go_to = sys.stderr if csv else sys.stdout
    undecided = np.fmax.reduce(summary["undecided"])  # The largest, leaving out NaN.
    if undecided > 0:
        print(
            f"Up to {undecided:.3g} pairs a network were undecided at the cap on permutations, and "
            "got no edge. Raise inference.max_permutations to decide them.",
            file=notes_go_to,
        )
    for note in notes(store.study, status_columns(store)):
        print(note, file=notes_go_to)


def _print_scores(summary: Columns, study: Study) -> None:
    # An axis needs a column if some label does not show it, as when several studies grew the store.
    axes = [
        coordinate_name(axis)
        for axis in study.axes
        if any(f"{axis}=" not in scenario.label for scenario in study.scenarios)
    ]
    labels = ["scenario", *axes, "time", "estimator", "rule"]
    table = {
        **{name: summary[name] for name in (*labels, "n")},
        **{name: map(with_error, summary[name], summary[f"{name}_se"]) for name in _MAIN_SCORES},
        "empty": map(percent, summary["empty"]),
        "auprc": map(decimal, summary["auprc"]),
    }
    print_table(table, left=len(labels))
    print("Means ± Monte Carlo standard errors. Precision leaves out the empty networks.\n")


def _print_hosts(summary: Columns, scenarios: int) -> None:
    """Print a row for each scenario, on how hard it was to find networks and hosts."""
    by_scenario = {name: column.reshape(scenarios, -1) for name, column in summary.items()}
    largest = {
        name: np.fmax.reduce(by_scenario[name], axis=1)
        for name in ("redrawn", "not_found", *HOST_COUNTS)
    }
    table = {
        "scenario": by_scenario["scenario"][:, 0],
        "redrawn": map(percent, largest["redrawn"]),
        "not_found": largest["not_found"],
        **{f"hosts {name}": map(decimal, largest[name]) for name in HOST_COUNTS},
        "Jaccard": map(decimal, by_scenario["host_similarity"][:, -1]),
    }
    print_table(table, left=1)
    print("Hosts are per network, in its last attempt, which stops once too many have failed.")
    print("Those left out are at the time when most were, and their Jaccard at the last.")


def print_status(path: str, verify: bool) -> None:
    """Print how many networks are done, missing or failed. `verify` first reads every chunk."""
    store = Store.open(path)
    if verify and (damage := store.damage()):
        print("\n".join(f"{store.location}/{chunk.key} is {chunk.problem}" for chunk in damage))
        raise SweepError(
            f"{len(damage)} chunk(s) are damaged; `sweep run STUDY --verify` recomputes them"
        )
    status = status_columns(store)
    _print_heading(path, store.study)
    print_table(status, left=2)
    for note in notes(store.study, status):
        print(note)
    if status["error"].any():
        for message in store.failures():
            print(message)
    if verify:
        print("No chunk is damaged.")
    if not (status["not_run"].any() or status["error"].any()):
        print("Complete.")


def _print_heading(path: str, study: Study) -> None:
    print(f"{study.title}\n{path}\n" if study.title else f"{path}\n")
