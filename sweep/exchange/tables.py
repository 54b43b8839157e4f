"""`sweep export`: a store's tables as files, under names by which results find their way back."""

import csv
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sweep.analysis.wording import as_csv
from sweep.arrays import Array
from sweep.catalog.values import Invalid, suggest
from sweep.catalog.variables import Status
from sweep.errors import InputError
from sweep.formats.delimited import as_text
from sweep.store.layout import DetailGroup, root_array
from sweep.store.location import Location, make_folder
from sweep.store.manifest import Manifest, read_manifest
from sweep.study.study import Scenario, Study, parse_times, show_time

MAX_FILES = 1_000_000
STEM = re.compile(r"([0-9a-f]{10})_network(\d+)_(equilibrium|time[0-9pe+-]*\d)")


def code(study: Study, scenario: Scenario) -> str:
    """Stands for the simulation, so that results are never scored against another one."""
    return hashlib.blake2b(
        f"{study.seed} {scenario.settings.key}".encode(), digest_size=5
    ).hexdigest()


def time_tag(time: float) -> str:
    text = show_time(time).replace(".", "p")  # A point would look like the start of a suffix.
    return text if text.isalpha() else f"time{text}"


def species_names(scenario: Scenario) -> Sequence[str]:
    community = scenario.settings.community
    return community.names or [f"sp{n}" for n in range(community.species)]


def is_simulated(status: Array) -> Array:
    """By network, from (network, estimator) flags: whether its tables are there to be had."""
    return np.asarray(np.isin(status, [Status.DONE, Status.DOES_NOT_APPLY]).any(axis=-1))


def seen(location: Location, manifest: Manifest, row: int, networks: range, name: str) -> Array:
    """`abundance` or `interaction`, within one block: as stored, or else simulated again."""
    study, settings = manifest.study, manifest.study.scenarios[row].settings
    if networks.stop <= study.detailed:
        group = DetailGroup.of(location, study, settings, manifest.blocks[row])
        return group.checked(study, row, name)[networks.start : networks.stop]

    from sweep.pipeline.observe import observe
    from sweep.pipeline.simulate import simulate
    from sweep.pipeline.threads import one_blas_thread

    with one_blas_thread():
        simulation = simulate(settings, study.seed, networks, study.times)
    attempts = root_array(location, study, "attempts")[row, networks.start : networks.stop]
    if (attempts[attempts > 0] != simulation.counts["attempts"][attempts > 0]).any():
        raise InputError(
            f"Networks of {study.scenarios[row].label} come out otherwise here than in {location}, "
            "whose detail was not kept; use the machine and the versions that wrote it"
        )
    return observe(simulation, settings)[name] if name == "abundance" else simulation.interaction


def export(
    store: str, folder: Path, scenarios: Sequence[str], times: Sequence[str], networks: int | None
) -> int:
    """Write a table for each network and time, and an index of them. Gives their number."""
    location = Location.of(store)
    manifest = read_manifest(location)
    study, most = manifest.study, min(networks or manifest.study.networks, manifest.study.networks)
    if unknown := [label for label in scenarios if label not in manifest.labels]:
        raise InputError(
            f"{location} has no scenario {unknown[0]}; {suggest(unknown[0], manifest.labels)}"
        )
    # Scenarios with the same settings have the same tables.
    wanted = (manifest.labels[label] for label in scenarios or manifest.labels)
    rows = {study.scenarios[row].settings.key: row for row in reversed([*wanted])}
    chosen = _times(study, times)
    if len(rows) * most * len(chosen) > MAX_FILES:
        raise InputError(
            f"That is {len(rows) * most * len(chosen):,} tables, over the limit of {MAX_FILES:,}; "
            "choose fewer with --networks, --scenario or --time"
        )
    make_folder(folder)
    index = [
        entry
        for row in sorted(rows.values())
        for entry in _export_scenario(location, manifest, row, most, chosen, folder)
    ]
    if not index:
        raise InputError(f"{location} has no finished networks there; `sweep run` its study first")
    table = pd.DataFrame(index, columns=["file", "scenario", "network", "time", "scale"])
    (folder / "index.csv").write_text(as_csv(table), encoding="utf-8")
    return len(index)


def _times(study: Study, given: Sequence[str]) -> Sequence[float]:
    try:
        chosen = (
            parse_times([t if t.isalpha() else float(t) for t in given]) if given else study.times
        )
    except (Invalid, ValueError):
        chosen = (-1.0,)
    if not {*chosen} <= {*study.times}:
        raise InputError(f"--time must be among {', '.join(map(show_time, study.times))}")
    return chosen


def _export_scenario(
    location: Location,
    manifest: Manifest,
    row: int,
    most: int,
    times: Sequence[float],
    folder: Path,
) -> Iterator[tuple[str, str, int, str, str]]:
    study, block = manifest.study, manifest.blocks[row]
    scenario = study.scenarios[row]
    is_there = is_simulated(root_array(location, study, "status")[row, :most])
    slug = re.sub(r"[^A-Za-z0-9]+", "-", scenario.label).strip("-")[:60]
    header = ["host", *map(as_text, species_names(scenario))]
    for start in np.unique(np.flatnonzero(is_there) // block * block).tolist():
        networks = range(
            start, start + int(np.flatnonzero(is_there[start : start + block])[-1]) + 1
        )
        tables = seen(location, manifest, row, networks, "abundance")
        for network in (network for network in networks if is_there[network]):
            for time in times:
                table = tables[network - start, study.times.index(time)]
                if (hosts := np.flatnonzero(~np.isnan(table[:, 0]))).size:
                    number = str(network).zfill(len(str(study.networks - 1)))
                    name = f"{slug}_{code(study, scenario)}_network{number}_{time_tag(time)}.tsv"
                    _write(folder / name, header, hosts, table[hosts])
                    yield (
                        name,
                        scenario.label,
                        network,
                        show_time(time),
                        scenario.settings.measurement.scale,
                    )


def _write(path: Path, header: list[str], hosts: Array, table: Array) -> None:
    line = "host%d" + "\t%.10g" * table.shape[1] + "\n"  # Enough for a float32, and for any count.
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(header)
        file.writelines(
            line % (host, *own) for host, own in zip(hosts.tolist(), table.tolist(), strict=True)
        )
