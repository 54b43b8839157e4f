"""What `claims` and the options of `summary` print."""

import sys

import dask
import pandas as pd
import xarray as xr

from sweep.analysis.classifier import FEWEST
from sweep.analysis.overview import ROW
from sweep.analysis.tables import (
    LOSSES,
    false_edge_table,
    graph_table,
    keystone_table,
    network_tables,
    recovery_table,
)
from sweep.analysis.verdicts import claims
from sweep.analysis.wording import as_csv, decimal, percent
from sweep.catalog.measures import BY_TYPE, THRESHOLDS
from sweep.catalog.values import show
from sweep.catalog.variables import SCORES
from sweep.cli.text import print_columns, print_table
from sweep.store import dataset
from sweep.store.location import REQUESTS_AT_ONCE, Location, expand


def _open(store: str) -> xr.Dataset:
    if Location.of(store).is_remote:  # Its threads mostly wait, so there can be more than cores.
        dask.config.set(num_workers=REQUESTS_AT_ONCE // 2)
    return dataset.open(store)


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


def print_keystones(store: str, csv: bool, *thresholds: float) -> None:
    table = keystone_table(_open(store), [*thresholds] or THRESHOLDS)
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


def _print_table(table: pd.DataFrame, left: int) -> None:
    print_table(dict(table.astype(object).fillna("-").items()), left)


def _print_csv(table: pd.DataFrame, header: bool) -> None:
    sys.stdout.write(as_csv(table, header))
