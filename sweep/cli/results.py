"""What `status`, `summary` and `claims` print."""

import sys

import dask
import pandas as pd
import xarray as xr

from sweep.analysis.classifier import FEWEST
from sweep.analysis.tables import (
    LOSSES,
    ROW,
    false_edge_table,
    graph_table,
    keystone_table,
    network_tables,
    recovery_table,
    status_table,
    summary_table,
)
from sweep.analysis.verdicts import claims
from sweep.analysis.wording import as_csv, decimal, notes, percent, with_error
from sweep.catalog.measures import BY_TYPE, THRESHOLDS
from sweep.catalog.values import show
from sweep.catalog.variables import HOST_COUNTS, SCORES, Status
from sweep.cli.text import print_columns
from sweep.errors import SweepError
from sweep.store import dataset
from sweep.store.damage import find_damage
from sweep.store.failures import read_failures
from sweep.store.location import REQUESTS_AT_ONCE, Location, expand
from sweep.store.manifest import read_manifest
from sweep.study.study import coordinate_name, show_time

_HEADLINE = ("f1", "sensitivity", "specificity", "precision")


def _open(store: str) -> xr.Dataset:
    if Location.of(store).is_remote:  # Its threads mostly wait, so there can be more than cores.
        dask.config.set(num_workers=REQUESTS_AT_ONCE // 2)
    return dataset.open(store)


def print_summary(store: str, csv: bool) -> None:
    results = _open(store)
    table = summary_table(results)
    if csv:
        _print_csv(table, header=True)
    else:
        _print_heading(store, results)
        scores = {
            score: list(map(with_error, table[score], table[f"{score}_se"])) for score in _HEADLINE
        }
        rest = {"empty": table["empty"].map(percent), "auprc": table.auprc.map(decimal)}
        labels = [ROW[0], *_unlabelled(results), *ROW[1:]]
        _print_table(table[[*labels, "n"]].assign(**scores, **rest), left=len(labels))
        print("Means ± Monte Carlo standard errors. Precision leaves out the empty networks.\n")

        by_scenario = table.groupby("scenario", sort=False)
        draws = by_scenario[["redrawn", "not_found", *HOST_COUNTS]].max()
        hosts = {f"hosts {name}": draws.pop(name).map(decimal) for name in HOST_COUNTS}
        hosts["Jaccard"] = by_scenario.host_similarity.last().map(decimal)
        _print_table(draws.assign(redrawn=draws.redrawn.map(percent), **hosts).reset_index(), 1)
        print("Hosts are per network, in its last attempt, which stops once too many have failed.")
        print("Those left out are at the time when most were, and their Jaccard at the last.")
    if (undecided := table.undecided.max()) > 0:
        print(
            f"Up to {undecided:.3g} pairs a network were undecided at the cap on permutations, and "
            "got no edge. Raise inference.max_permutations to decide them.",
            file=sys.stderr if csv else sys.stdout,
        )
    for note in notes(results, status_table(results)):
        print(note, file=sys.stderr if csv else sys.stdout)


def print_networks(store: str, csv: bool) -> None:
    for n, table in enumerate(network_tables(_open(store))):
        if csv:
            _print_csv(table, header=n == 0)
        else:
            shown = table[["scenario", "network", *ROW[1:], "tp", "fp", "fn", "tn"]]
            _print_table(shown.assign(**{s: table[s].map(decimal) for s in SCORES}), left=5)


def print_recovery(store: str, csv: bool) -> None:
    table = recovery_table(_open(store))
    if csv:
        _print_csv(table, header=True)
    else:
        shown = table[[*ROW[:3], "interaction_type", "pairs"]]
        _print_table(shown.assign(**{name: table[name].map(percent) for name in BY_TYPE}), left=4)


def print_graphs(store: str, csv: bool) -> None:
    _print_analysis(graph_table(_open(store)), "feature", csv)


def print_false_edges(store: str, csv: bool) -> None:
    _print_analysis(false_edge_table(_open(store)), "distance", csv)
    if not csv:
        print("Distance 8 is 8 or more, and inf is no path. Degree is that of either end.")


def print_keystones(store: str, csv: bool, thresholds: list[float] | None) -> None:
    table = keystone_table(_open(store), thresholds or THRESHOLDS)
    _print_analysis(table if csv else table.drop(columns=LOSSES), "graph", csv)
    if not csv:
        print(f"An accuracy takes at least {FEWEST} keystones, and as many other species.\n")
        lost = table.groupby("scenario", sort=False)[LOSSES].first()
        _print_table(lost.map(decimal).reset_index(), left=1)
        print("Species lost for each removal, by the route and sign of the shortest path to them.")


def _print_analysis(table: pd.DataFrame, first: str, csv: bool) -> None:
    """`first` is the column that follows the estimator."""
    if csv:
        _print_csv(table, header=True)
    else:
        shown = pd.concat([table[ROW[:3]], table.loc[:, first:]], axis=1)
        for name in shown.loc[:, first:].select_dtypes(float):
            shown[name] = shown[name].map(show if name in ("distance", "threshold") else decimal)
        _print_table(shown, left=4)


def print_claims(stores: list[str], csv: bool) -> None:
    tables = {store: claims(_open(store)) for store in expand(stores)}
    if csv:
        _print_csv(pd.concat([table.assign(store=s) for s, table in tables.items()]), header=True)
        return
    for store, table in tables.items():
        print(f"{store}\n" if len(table) else f"{store}: its study makes no claims")
        for name, cases in table.groupby("claim", sort=False):
            print(f"{name} (expected {cases.expected.iloc[0]}): {cases.says.iloc[0]}".rstrip(": "))
            rows = (
                (
                    c.verdict,
                    c.case,
                    decimal(c.measured),
                    f"({decimal(c.low)} to {decimal(c.high)})",
                    f"n = {c.n}",
                )
                for c in cases.itertuples()
            )
            print_columns(rows, left=2, indent="    ")
        print()


def print_status(store: str, verify: bool) -> None:
    location = Location.of(store)
    if verify and (damage := find_damage(location, read_manifest(location))[0]):
        print(*(f"{location}/{chunk.key} is {chunk.problem}" for chunk in damage), sep="\n")
        raise SweepError(
            f"{len(damage)} chunk(s) are damaged; `sweep run STUDY --verify` recomputes them"
        )
    results = _open(store)
    table = status_table(results)
    _print_heading(store, results)
    _print_table(table, left=2)
    for note in notes(results, table):
        print(note)
    for failure in read_failures(location) if table.error.any() else ():
        for row in (results.key.to_numpy() == failure.key).nonzero()[0]:
            status = results.status[row, failure.start : failure.stop]
            failed = (status == Status.ERROR.value).to_numpy()
            if (failed if failure.column is None else failed[:, failure.column]).any():
                print(
                    failure.describe(location, status.scenario.item(), [*results.estimator.values])
                )
    if verify:
        print("No chunk is damaged.")
    if not (table.not_run.any() or table.error.any()):
        print("Complete.")


def _unlabelled(results: xr.Dataset) -> list[str]:
    """The axes that some label leaves out, as in a store that several studies have grown."""
    study = results.attrs["study"]
    labels = [scenario["label"] for scenario in study["scenarios"]]
    return [coordinate_name(a) for a in study["axes"] if any(f"{a}=" not in x for x in labels)]


def _print_heading(store: str, results: xr.Dataset) -> None:
    print(*filter(None, (results.attrs["title"], store)), "", sep="\n")


def _print_table(table: pd.DataFrame, left: int) -> None:
    if "time" in table:
        table = table.assign(time=table.time.map(show_time))
    header = [name.replace("_", " ") for name in table.columns]
    print_columns([header, *table.astype(object).fillna("-").itertuples(index=False)], left)


def _print_csv(table: pd.DataFrame, header: bool) -> None:
    sys.stdout.write(as_csv(table, header))
