"""`sweep score`: an outside program's networks, added to a store as an estimator."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import estimator_record
from sweep.catalog.plugins import OUTSIDE, Plugin
from sweep.catalog.values import Invalid, parse_label
from sweep.catalog.variables import Status
from sweep.engine.blocks import Blocks, Job
from sweep.errors import InputError
from sweep.exchange.tables import (
    TABLE_NAME,
    has_tables,
    scenario_code,
    species_names,
    stored_or_simulated,
    time_code,
)
from sweep.formats.network_files import read_network
from sweep.inference.networks import assemble, corrected
from sweep.inference.validation import is_dense
from sweep.pipeline.score import Results, scored, unscored
from sweep.store.gaps import is_outside, is_stored
from sweep.store.store import Store
from sweep.store.writer import Writer
from sweep.store.writing import writing
from sweep.study.method import Method

_SUFFIXES = (".tsv", ".csv", ".txt")
# By the first row of a scenario's settings and a network, and then by the position of a time.
NetworkFiles = dict[tuple[int, int], dict[int, Path]]


class Scored(NamedTuple):
    """How many networks `sweep score` found in each state."""

    added: int
    known: int  # The store had these already, with the same results.
    missing: int  # These have no file yet.
    partial: int  # These have files for only some of their times.


def score(
    path: str, name: str, folder: Path, version: str, is_directed: bool, threshold: float | None
) -> Scored:
    """Score the networks in a folder's files, and store the results under the estimator `name`.

    Every file is read and checked before anything is written.
    """
    store = Store.open(path)
    try:
        parse_label(name)
        parse_label(version)
    except Invalid as error:
        raise InputError(f"--estimator and --version each {error}") from None
    files = _find_files(store, folder)
    with_results = compress(store.study.estimators, store.has_results())
    before = next((method for method in with_results if method.label == name), None)
    if before and not is_outside(before):
        raise InputError(
            f"{store.location} already has an estimator called {name}; use another name"
        )

    is_signed = _is_signed(store, files, is_directed, threshold)
    if is_signed is None:  # With no edge to tell by, it is as it was, or else signed.
        is_signed = not before or estimator_record(before.estimator).signed
    elif before and estimator_record(before.estimator).signed:
        is_signed = True  # Then ones are positive edges in these files too.
    plugin = Plugin("estimator", OUTSIDE + name, version, is_signed, is_directed)
    options = {"threshold": threshold} if threshold else {}
    method = Method(name, Choice(plugin.name, tuple(options.items()), tuple(options), plugin))
    if before:
        was = _traits(before)
        for trait, now in _traits(method).items():
            if was[trait] != now:
                raise _differs(store, name, f"has {trait} = {was[trait]}, and not {now}")
        _Scorer(store, method, files, threshold or 0).require_unchanged()

    others = [other for other in store.study.estimators if other.label != name]
    study = replace(store.study, estimators=(*others, method))
    with writing(store.location, study, expected=store.study) as writer:
        return _Scorer(writer.store, method, files, threshold or 0).write(writer)


def _traits(method: Method) -> dict[str, object]:
    choice = method.estimator
    assert choice.plugin
    return choice.plugin.plain() | {"threshold": dict(choice.options).get("threshold", 0)}


def _differs(store: Store, name: str, how: str) -> InputError:
    return InputError(
        f"{store.location} already has {name}, which {how}. Stored results never change; score "
        "these under another --estimator"
    )


def _find_files(store: Store, folder: Path) -> NetworkFiles:
    """Match each of the folder's files to the table that its name stands for."""
    study = store.study
    if not folder.is_dir():
        raise InputError(
            f"--from {folder} is not a folder; give the one with the program's results"
        )
    rows = {scenario_code(study, study.scenarios[row]): row for row in _first_rows(store)}
    times = {time_code(time): position for position, time in enumerate(study.times)}
    is_simulated = cache(partial(has_tables, store))
    files: NetworkFiles = defaultdict(dict)
    for path in sorted(folder.rglob("*")):
        match = TABLE_NAME.search(path.name)
        if not match or path.suffix.lower() not in _SUFFIXES or path.name.startswith("."):
            continue
        row, network, time = rows.get(match[1]), int(match[2]), times.get(match[3])
        if row is None or time is None or network >= study.networks:
            raise InputError(
                f"{path} is not for a table of {store.location}; is it another store's?"
            )
        if not is_simulated(row)[network]:
            raise InputError(
                f"{path} is for a network that {store.location} lacks; `sweep run` it first"
            )
        if (other := files[row, network].setdefault(time, path)) != path:
            raise InputError(f"{other} and {path} are for the same table; keep one in {folder}")
    if not files:
        raise InputError(
            f"{folder} has no results; give each the name of its table from `sweep export`, "
            f"ending in one of {', '.join(_SUFFIXES)}"
        )
    return dict(files)


def _first_rows(store: Store) -> list[int]:
    """List one row for each of the different settings that the store's scenarios have."""
    return [rows[0] for rows in store.manifest.rows_by_key.values()]


def _is_signed(
    store: Store, files: NetworkFiles, is_directed: bool, threshold: float | None
) -> bool | None:
    """Read every file, and say whether their edges have signs, or None if there are no edges.

    If any file has weights, then the ones in the others are positive edges.
    """
    answers: set[bool | None] = set()
    example, all_are_dense = None, True
    for (row, _), by_time in files.items():
        for path in by_time.values():
            network = read_network(path, species_names(store.study.scenarios[row]), is_directed)
            answers.add(network.is_signed)
            linked = np.nan_to_num(network.matrices["association"]) != 0
            if among := linked.any(axis=0).sum():
                example = path
                is_tested = network.matrices.keys() & {"p_value", "q_value", "edge"}
                all_are_dense &= not is_tested and among > 3 and is_dense(linked, among)
    if example and all_are_dense and threshold is None:
        raise InputError(
            f"Every file links nearly every pair, as in {example}. Each value that is not 0 is an "
            "edge, so set the others to 0, list p-values, or give --threshold X (0 keeps them all)"
        )
    return None if answers == {None} else True in answers


class _Scorer:
    """It scores an outside program's files against a store that has a column for them."""

    def __init__(self, store: Store, method: Method, files: NetworkFiles, threshold: float) -> None:
        self._store, self._method, self._threshold = store, method, threshold
        self._estimator = estimator_record(method.estimator)
        self._column = [other.label for other in store.study.estimators].index(method.label)
        self._status = store.read("status").copy()
        self._partial = sum(len(by_time) < len(store.study.times) for by_time in files.values())
        self._files: NetworkFiles = {}  # Now for every row, and not only the first of its settings.
        self._has_file = np.zeros(self._status.shape[:2], bool)
        for (first, network), by_time in files.items():
            for row in store.manifest.rows_by_key[store.study.scenarios[first].settings.key]:
                self._files[row, network], self._has_file[row, network] = by_time, True

    def require_unchanged(self) -> None:
        """Raise unless the files give the stored results, wherever there are both."""
        is_known = self._has_file & (self._status[..., self._column] == Status.DONE.value)
        for job in self._jobs(is_known):
            row, networks = job.rows[0], job.destination.networks
            span, results = slice(networks.start, networks.stop), self._results(job, is_known)
            for name in ("tp", "fp", "auprc"):
                stored = self._store.read(name, scenario=row, network=span, estimator=self._column)
                is_same = np.isclose(stored, results[name], equal_nan=True)
                differs = is_known[row, span] & ~is_same.reshape(len(networks), -1).all(axis=1)
                if differs.any():
                    path = min(self._files[row, networks[differs.argmax()]].values())
                    how = f"gave other results for {path.name}, or other times"
                    raise _differs(self._store, self._method.label, how)

    def write(self, writer: Writer) -> Scored:
        """Store the results that the store lacks."""
        is_open = ~is_stored(self._status[..., self._column])
        is_not_found = (self._status == Status.NO_NETWORK_FOUND.value).any(axis=2)
        is_new = is_open & (self._has_file | is_not_found)
        for _, jobs in groupby(self._jobs(is_new), lambda job: job.rows):
            for job in jobs:
                span = slice(job.destination.networks.start, job.destination.networks.stop)
                results = self._results(job, is_new)
                is_lost = is_not_found[job.rows, span].any(axis=0)
                results["status"] = np.where(is_lost, Status.NO_NETWORK_FOUND, Status.DONE)
                keep: dict[int | None, Flags] = {self._column: ~is_new[job.rows, span]}
                destination = replace(job.destination, keep=keep, unfilled={})
                encoded = destination.encode(results, self._column)
                writer.fence.write(encoded.files)
                for piece in encoded.pieces:
                    writer.add(piece)
            writer.flush()

        rows = _first_rows(self._store)
        has_file, is_open = self._has_file[rows], is_open[rows]
        return Scored(
            added=int((has_file & is_open).sum()),
            known=int((has_file & ~is_open).sum()),
            missing=int((is_open & ~is_new[rows]).sum()),
            partial=self._partial,
        )

    def _jobs(self, wanted: Flags) -> list[Job]:
        """Return the jobs that cover these (scenario, network) places, by scenario."""
        missing = np.zeros(self._status.shape, bool)
        missing[..., self._column] = wanted
        jobs = [job for block in Blocks(self._store, missing) for job in block.jobs]
        return sorted(jobs, key=lambda job: job.rows)

    def _results(self, job: Job, wanted: Flags) -> Results:
        """Score the wanted networks of a job that have files. The others' results are NaN."""
        study, row, networks = self._store.study, job.rows[0], job.destination.networks
        species = job.settings.community.species
        results = unscored(len(networks), len(study.times), species, study.analyses)
        places, estimates = [], []
        for place, network in enumerate(networks):
            if wanted[job.rows, network].any():
                for time, path in self._files.get((row, network), {}).items():
                    places.append((place, time))
                    estimates.append(self._estimate(path, row))
        if estimates:
            place, time = np.transpose(places)
            truth = stored_or_simulated(self._store, row, networks[: place[-1] + 1], "interaction")
            usable = np.ones((len(estimates), species), bool)
            inferred = assemble(estimates, usable, self._estimator, job.settings.inference)
            found = scored(inferred, truth[place], job.settings, self._estimator, study.analyses)
            for name in results.keys() & found.keys():
                results[name][place, time] = found[name]
        return results

    def _estimate(self, path: Path, row: int) -> dict[str, Floats]:
        """Read a file. Its edges must pass the threshold, and whichever test it has values for."""
        scenario = self._store.study.scenarios[row]
        is_directed = self._estimator.directed
        matrices = read_network(path, species_names(scenario), is_directed).matrices
        inference = scenario.settings.inference
        np.fill_diagonal(matrices["association"], np.nan)
        is_edge = abs(matrices["association"]) > self._threshold
        if "edge" in matrices:
            is_edge &= abs(matrices["edge"]) > 0
        elif "q_value" in matrices:
            is_edge &= matrices["q_value"] <= inference.level
        elif "p_value" in matrices:
            q_value = corrected(matrices["p_value"][None], inference, is_directed)[0]
            is_edge &= q_value <= inference.level
        return matrices | {"edge": is_edge.astype(float)}
