"""`sweep score`: an outside program's networks, added to a store as an estimator."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import record
from sweep.catalog.plugins import OUTSIDE, Plugin
from sweep.catalog.values import Invalid, label
from sweep.catalog.variables import Status
from sweep.errors import InputError
from sweep.exchange.tables import STEM, code, is_simulated, seen, species_names, time_tag
from sweep.formats.networks import read_network
from sweep.inference.networks import assemble, corrected
from sweep.pipeline.score import Results, scored, unscored
from sweep.store.layout import DetailGroup, root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest, read_manifest
from sweep.store.writer import Writer, pieces_of, writing
from sweep.study.method import Method

_SUFFIXES = (".tsv", ".csv", ".txt")
Files = dict[int, dict[int, dict[int, Path]]]  # By row, network, and the place of a time.


@dataclass(frozen=True)
class Scored:
    added: int  # Networks.
    known: int  # Those that the store had already, with the same results.
    missing: int  # Those with no file yet.
    partial: int  # Those with files for only some of their times.


def score(
    store: str, name: str, folder: Path, version: str, is_directed: bool, threshold: float | None
) -> Scored:
    """Every file is read and checked before anything is written."""
    location = Location.of(store)
    manifest = read_manifest(location)
    try:
        label(name), label(version)
    except Invalid as error:
        raise InputError(f"--estimator and --version each {error}") from None
    files = _find(location, manifest, folder)
    before = _with_results(location, manifest, name)
    if before and not before.estimator.name.startswith(OUTSIDE):
        raise InputError(f"{location} already has an estimator called {name}; use another name")
    signed = _is_signed(manifest, files, is_directed, threshold)
    if before and (signed is None or record(before.estimator).signed):
        signed = record(before.estimator).signed  # Then ones are positive edges here too.
    signed = signed is not False
    plugin = Plugin("estimator", OUTSIDE + name, version, signed, is_directed)
    options = (("threshold", threshold),) if threshold else ()
    method = Method(name, Choice(plugin.name, options, ("threshold",) * len(options), plugin))
    if before:
        was, now = (_traits(one.estimator) for one in (before, method))
        for trait in (trait for trait in now if was[trait] != now[trait]):
            raise _differs(location, name, f"has {trait} = {was[trait]}, and not {now[trait]}")
        _Scorer(location, manifest, method, files, threshold or 0).require_unchanged()

    estimators = [m for m in manifest.study.estimators if m.label != name]
    study = replace(manifest.study, estimators=(*estimators, method))
    with writing(location, study, expected=manifest.study) as writer:
        return _Scorer(location, writer.manifest, method, files, threshold or 0).write(writer)


def _with_results(location: Location, manifest: Manifest, name: str) -> Method | None:
    """Find the store's estimator of this name. One that has no result has no claim to it."""
    for column, method in enumerate(manifest.study.estimators):
        if method.label == name:
            status = root_array(location, manifest.study, "status")[:, :, column]
            return method if (status == Status.DONE.value).any() else None
    return None


def _traits(choice: Choice) -> dict[str, object]:
    assert choice.plugin
    return choice.plugin.plain() | {"threshold": dict(choice.options).get("threshold", 0)}


def _differs(location: Location, name: str, how: str) -> InputError:
    return InputError(
        f"{location} already has {name}, which {how}. Stored results never change; score these "
        "under another --estimator"
    )


def _find(location: Location, manifest: Manifest, folder: Path) -> Files:
    study = manifest.study
    if not folder.is_dir():
        raise InputError(
            f"--from {folder} is not a folder; give the one with the program's results"
        )
    codes = {code(study, study.scenarios[rows[0]]): rows[0] for rows in manifest.rows.values()}
    times = {time_tag(time): n for n, time in enumerate(study.times)}
    found: Files = defaultdict(lambda: defaultdict(dict))
    for path in sorted(folder.rglob("*")):
        match = STEM.search(path.name)
        if match and path.suffix.lower() in _SUFFIXES and not path.name.startswith("."):
            row, network, time = codes.get(match[1]), int(match[2]), times.get(match[3])
            if row is None or time is None or network >= study.networks:
                raise InputError(f"{path} is not for a table of {location}; is it another store's?")
            if (other := found[row][network].setdefault(time, path)) != path:
                raise InputError(f"{other} and {path} are for the same table; keep one in {folder}")
    if not found:
        raise InputError(
            f"{folder} has no results; give each the name of its table from `sweep export`, "
            f"ending in one of {', '.join(_SUFFIXES)}"
        )
    for row, networks in found.items():
        is_there = is_simulated(root_array(location, study, "status")[row])
        for path in (next(iter(networks[n].values())) for n in networks if not is_there[n]):
            raise InputError(f"{path} is for a network that {location} lacks; `sweep run` it first")
    return found


def _is_signed(
    manifest: Manifest, files: Files, is_directed: bool, threshold: float | None
) -> bool | None:
    """Reads every file. If any has weights, then ones in the others are positive edges."""
    kinds, is_full, example = set(), True, None
    for row, networks in files.items():
        names = species_names(manifest.study.scenarios[row])
        for path in (path for times in networks.values() for path in times.values()):
            network = read_network(path, names, is_directed)
            kinds.add(network.is_signed)
            linked = np.nan_to_num(network.matrices["association"]) != 0
            if not (among := linked.any(axis=0).sum()):
                continue
            example = path
            is_tested = network.matrices.keys() & {"p_value", "q_value", "edge"}
            is_full &= not is_tested and among > 3 and linked.sum() > 0.95 * among * (among - 1)
    if example and is_full and threshold is None:
        raise InputError(
            f"Every file links nearly every pair, as in {example}. Each value that is not 0 is an "
            "edge, so set the others to 0, list p-values, or give --threshold X (0 keeps them all)"
        )
    return True if True in kinds else False if False in kinds else None


class _Scorer:
    def __init__(
        self, location: Location, manifest: Manifest, method: Method, files: Files, threshold: float
    ) -> None:
        self._location, self._manifest, self._study = location, manifest, manifest.study
        self._method, self._files, self._threshold = method, files, threshold
        self._column = [m.label for m in manifest.study.estimators].index(method.label)

    def _status(self, row: int) -> Array:
        return root_array(self._location, self._study, "status")[row]

    def _blocks(self, row: int, networks: Array) -> Iterator[tuple[range, list[int]]]:
        """These networks by block, each with the span from its start to the last of them."""
        block = self._manifest.blocks[row]
        for number, members in groupby(networks.tolist(), lambda network: network // block):
            some = list(members)
            yield range(number * block, some[-1] + 1), some

    def _results(self, row: int, span: range, networks: list[int], size: int) -> Results:
        """So many from the span's start: NaN but for those of these networks that have files."""
        scenario, estimator = self._study.scenarios[row], record(self._method.estimator)
        settings, names, files = (
            scenario.settings,
            species_names(scenario),
            self._files.get(row, {}),
        )
        results = unscored(size, len(self._study.times), len(names), self._study.analyses)
        if places := [(n, time) for n in networks if n in files for time in files[n]]:
            truth = seen(self._location, self._manifest, row, span, "interaction")
            estimates = [self._estimate(files[n][time], row) for n, time in places]
            usable = np.ones((len(places), len(names)), bool)
            inferred = assemble(estimates, usable, estimator, settings.inference)
            network, time = np.array(places).T - [[span.start], [0]]
            own = scored(inferred, truth[network], settings, estimator, self._study.analyses)
            for name in results.keys() & own.keys():
                results[name][network, time] = own[name]
        return results

    def _estimate(self, path: Path, row: int) -> dict[str, Floats]:
        """Its edges pass the threshold, and whichever test it gives the means for."""
        scenario, estimator = self._study.scenarios[row], record(self._method.estimator)
        own = read_network(path, species_names(scenario), estimator.directed).matrices
        inference = scenario.settings.inference
        np.fill_diagonal(own["association"], np.nan)
        is_edge = abs(own["association"]) > self._threshold
        if "edge" in own:
            is_edge &= abs(own["edge"]) > 0
        elif "q_value" in own:
            is_edge &= own["q_value"] <= inference.level
        elif "p_value" in own:
            q = corrected(own["p_value"][None], inference, estimator.directed)
            is_edge &= q[0] <= inference.level
        return own | {"edge": is_edge.astype(float)}

    def require_unchanged(self) -> None:
        for row, files in self._files.items():
            is_done = self._status(row)[:, self._column] == Status.DONE.value
            for span, some in self._blocks(row, np.array(sorted(n for n in files if is_done[n]))):
                results = self._results(row, span, some, len(span))
                for name in ("tp", "fp", "auprc"):
                    array = root_array(self._location, self._study, name)
                    stored = array[row, span.start : span.stop, :, self._column]
                    for n in some:
                        if not np.allclose(
                            stored[n - span.start], results[name][n - span.start], equal_nan=True
                        ):
                            how = f"gave other results for {next(iter(files[n].values())).name}"
                            raise _differs(
                                self._location, self._method.label, f"{how}, or other times"
                            )

    def write(self, writer: Writer) -> Scored:
        added = known = missing = 0
        for rows in self._manifest.rows.values():
            status = np.array([self._status(row) for row in rows])
            is_open = np.isin(status[..., self._column], [Status.NOT_RUN, Status.ERROR]).any(axis=0)
            has_file = np.isin(np.arange(self._study.networks), [*self._files.get(rows[0], ())])
            is_lost = (status[0] == Status.NO_NETWORK_FOUND.value).any(axis=1)
            added, known = added + (has_file & is_open).sum(), known + (has_file & ~is_open).sum()
            missing += (is_open & ~has_file & ~is_lost).sum()
            flags = np.where(is_lost, Status.NO_NETWORK_FOUND.value, Status.DONE.value)
            self._write_scenario(writer, rows, is_open & (has_file | is_lost), flags)
        times = [len(own) for files in self._files.values() for own in files.values()]
        partial = sum(count < len(self._study.times) for count in times)
        return Scored(int(added), int(known), int(missing), partial)

    def _write_scenario(self, writer: Writer, rows: list[int], is_new: Flags, flags: Array) -> None:
        block, settings = self._manifest.blocks[rows[0]], self._study.scenarios[rows[0]].settings
        group = DetailGroup.of(self._location, self._study, settings, block)
        for span, some in self._blocks(rows[0], np.flatnonzero(is_new)):
            # A chunk is written whole, so it takes along what an earlier call put there.
            whole = range(span.start, min(span.start + block, self._study.networks))
            results = self._results(rows[0], span, some, len(whole))
            results["status"], is_kept = flags[whole], ~is_new[whole]
            merged = group.keeping(whole, results, self._column, is_kept)
            writer.fence.write(group.encode(whole, merged, self._column))
            for row in rows:
                for piece in pieces_of(row, whole, results, self._column, is_kept):
                    writer.add(piece)
        writer.flush()
