"""`sweep export`: a store's tables as files, for an outside program to infer networks from."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sweep.analysis.wording import as_csv
from sweep.arrays import Array
from sweep.catalog.values import Invalid
from sweep.errors import InputError
from sweep.exchange.tables import has_tables, species_names, stored_or_simulated, table_name
from sweep.formats.cells import escape_formula
from sweep.store.location import make_output_folder
from sweep.store.store import Store
from sweep.study.study import Study, parse_times, show_time

MAX_FILES = 1_000_000


class _IndexRow(NamedTuple):
    file: str
    scenario: str
    network: int
    time: str
    scale: str


def export(
    path: str, folder: Path, scenarios: Sequence[str], times: Sequence[str], networks: int | None
) -> int:
    """Write a table for each network and time, and an index of them. Return their number.

    Where no scenarios, times or number of networks are given, all are taken.
    """
    store = Store.open(path)
    study = store.study
    networks = min(networks or study.networks, study.networks)
    # Scenarios with the same settings have the same tables, so one row is taken for each key.
    rows: dict[str, int] = {}
    for row in map(store.row, scenarios or store.manifest.row_by_label):
        rows.setdefault(study.scenarios[row].settings.key, row)
    chosen_times = _chosen_times(study, times)
    if (count := len(rows) * networks * len(chosen_times)) > MAX_FILES:
        raise InputError(
            f"That is {count:,} tables, over the limit of {MAX_FILES:,}; "
            "choose fewer with --networks, --scenario or --time"
        )
    make_output_folder(folder)
    index: list[_IndexRow] = []
    for row in sorted(rows.values()):
        index += _export_scenario(store, row, networks, chosen_times, folder)
    if not index:
        raise InputError(
            f"{store.location} has no finished networks there; `sweep run` its study first"
        )
    (folder / "index.csv").write_text(as_csv(pd.DataFrame(index)), encoding="utf-8")
    return len(index)


def _chosen_times(study: Study, given: Sequence[str]) -> Sequence[float]:
    if not given:
        return study.times
    with suppress(Invalid, ValueError):
        chosen = parse_times([time if time.isalpha() else float(time) for time in given])
        if set(chosen) <= set(study.times):
            return chosen
    raise InputError(f"--time must be among {', '.join(map(show_time, study.times))}")


def _export_scenario(
    store: Store, row: int, networks: int, times: Sequence[float], folder: Path
) -> Iterator[_IndexRow]:
    study, scenario = store.study, store.study.scenarios[row]
    scale = scenario.settings.measurement.scale
    finished = np.flatnonzero(has_tables(store, row)[:networks]).tolist()
    for _, members in groupby(finished, lambda network: network // store.manifest.blocks[row]):
        in_block = list(members)
        span = range(in_block[0], in_block[-1] + 1)
        abundance = stored_or_simulated(store, row, span, "abundance")
        for network, time in product(in_block, times):
            table = abundance[span.index(network), study.times.index(time)]
            if not np.isnan(table).all():
                name = f"{table_name(study, scenario, network, time)}.tsv"
                _write_table(folder / name, species_names(scenario), table)
                yield _IndexRow(name, scenario.label, network, show_time(time), scale)


def _write_table(path: Path, species: Sequence[str], table: Array) -> None:
    """Write a (host, species) table, without the hosts that were left out."""
    line = "host%d" + "\t%.10g" * len(species) + "\n"  # Enough for a float32, and for any count.
    hosts = np.flatnonzero(~np.isnan(table[:, 0]))
    with path.open("w", encoding="utf-8", newline="") as file:
        header = ["host", *map(escape_formula, species)]
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(header)
        for host, abundances in zip(hosts.tolist(), table[hosts].tolist(), strict=True):
            file.write(line % (host, *abundances))
