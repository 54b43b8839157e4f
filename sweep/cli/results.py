"""What `claims` and the options of `summary` print."""

import sys
from collections.abc import Sequence

import dask
import pandas as pd
import xarray as xr

from sweep.analysis import tables
from sweep.analysis.classifier import FEWEST_IN_A_CLASS
from sweep.analysis.tables import LEADING, LOSSES
from sweep.analysis.verdicts import claims
from sweep.analysis.wording import as_csv, decimal, percent
from sweep.catalog.measures import BY_TYPE, THRESHOLDS
from sweep.catalog.values import show
from sweep.catalog.variables import SCORES
from sweep.cli.text import print_columns, print_table
from sweep.store import dataset
from sweep.store.location import REQUESTS_AT_ONCE, Location, expand_patterns


def print_networks(store: str, csv: bool) -> None:
    """Print each network's counts and scores."""
    for part, table in enumerate(tables.network_tables(_open(store))):
        if csv:
            sys.stdout.write(as_csv(table, header=part == 0))
        else:
            labels = ["scenario", "network", "time", "estimator", "rule"]
            scores = {name: table[name].map(decimal) for name in SCORES if name in table}
            _print_frame(table[[*labels, "tp", "fp", "fn", "tn"]].assign(**scores), len(labels))


def print_recovery(store: str, csv: bool) -> None:
    """Print the shares of pairs that are recovered, by interaction type."""
    table = tables.recovery_table(_open(store))
    if csv:
        sys.stdout.write(as_csv(table))
    else:
        shares = {name: table[name].map(percent) for name in BY_TYPE}
        _print_frame(table[[*LEADING, "interaction_type", "pairs"]].assign(**shares), left=4)


def print_graphs(store: str, csv: bool) -> None:
    """Print the features of the true and inferred graphs."""
    _print_analysis(tables.graph_table(_open(store)), csv)


def print_false_edges(store: str, csv: bool) -> None:
    """Print the false positive rates by distance and by degree."""
    _print_analysis(tables.false_edge_table(_open(store)), csv)
    if not csv:
        print("Distance 8 is 8 or more, and inf is no path. Degree is that of either end.")


def print_keystones(store: str, csv: bool, thresholds: Sequence[float] | None) -> None:
    """Print how well keystones are classified, and what the removal of a species costs."""
    table = tables.keystone_table(_open(store), thresholds or THRESHOLDS)
    _print_analysis(table if csv else table.drop(columns=list(LOSSES)), csv)
    if not csv:
        print(
            f"An accuracy takes at least {FEWEST_IN_A_CLASS} keystones, "
            "and as many other species.\n"
        )
        lost = table.groupby("scenario", sort=False)[list(LOSSES)].first()
        _print_frame(lost.map(decimal).reset_index(), left=1)
        print("Species lost for each removal, by the route and sign of the shortest path to them.")


def print_claims(stores: list[str], csv: bool) -> None:
    """Print the verdicts on the claims of each store's study."""
    verdicts = {store: claims(_open(store)) for store in expand_patterns(stores)}
    if csv:
        joined = pd.concat(table.assign(store=store) for store, table in verdicts.items())
        sys.stdout.write(as_csv(joined))
        return
    for store, table in verdicts.items():
        print(f"{store}\n" if len(table) else f"{store}: its study makes no claims")
        for name, cases in table.groupby("claim", sort=False):
            print(f"{name} (expected {cases.expected.iloc[0]}): {cases.says.iloc[0]}".rstrip(": "))
            rows = (
                [
                    row.verdict,
                    row.case,
                    decimal(row.measured),
                    f"({decimal(row.low)} to {decimal(row.high)})",
                    f"n = {row.n}",
                ]
                for row in cases.itertuples()
            )
            print_columns(rows, left=2, indent="    ")
        print()


def _open(store: str) -> xr.Dataset:
    if Location.of(store).is_remote:  # Threads then mostly wait, so there can be more than cores.
        dask.config.set(num_workers=REQUESTS_AT_ONCE // 2)
    return dataset.open(store)


def _print_analysis(table: pd.DataFrame, csv: bool) -> None:
    if csv:
        sys.stdout.write(as_csv(table))
    else:
        # Leave out the varied settings, which lie between these two.
        shown = pd.concat([table["scenario"], table.loc[:, "time":]], axis=1)
        for name in shown.drop(columns=LEADING).select_dtypes(float):
            shown[name] = shown[name].map(show if name in ("distance", "threshold") else decimal)
        _print_frame(shown, left=4)


def _print_frame(table: pd.DataFrame, left: int) -> None:
    print_table(dict(table.astype(object).fillna("-").items()), left)
