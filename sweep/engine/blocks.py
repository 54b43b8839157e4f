"""The work that a store needs, in blocks of networks.

A block is the networks that share a chunk of their scenario's large arrays. It is simulated once
for all the scenarios that have the same communities, and is stored, or fails, as a whole.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from sweep.arrays import Flags, Indices
from sweep.catalog.plugins import Plugin
from sweep.store.gaps import is_outside, is_stored
from sweep.store.results import Destination
from sweep.store.store import Store
from sweep.study.method import Method
from sweep.study.settings import Settings


@dataclass(frozen=True)
class Job:
    """One scenario's share of a block."""

    settings: Settings
    methods: dict[int, Method]  # The estimators that are still needed, by their columns.
    destination: Destination
    is_measured: bool  # Whether the variables that no estimator affects are stored already.

    @property
    def rows(self) -> tuple[int, ...]:
        """The scenario's row, and those of any others that have the same settings."""
        return self.destination.rows


@dataclass(frozen=True)
class Block:
    """Some networks of one simulation, and what each scenario that shares it needs of them."""

    seed: int
    times: tuple[float, ...]
    analyses: tuple[str, ...]
    networks: range
    jobs: tuple[Job, ...]

    @property
    def size(self) -> int:
        """Its networks, counted once for each scenario, as progress counts them."""
        return len(self.networks) * sum(len(job.rows) for job in self.jobs)

    @property
    def kind(self) -> tuple[str, ...]:
        """The keys of its scenarios. Blocks of one kind take about as long for each network."""
        return tuple(job.destination.detail.key for job in self.jobs)

    @property
    def cells(self) -> int:
        """How many abundances it has at each time, which is a rough guide to its cost."""
        settings = self.jobs[0].settings
        per_network = settings.hosts.count * settings.community.species * len(self.jobs)
        return per_network * len(self.networks)

    @property
    def plugins(self) -> set[Plugin]:
        """The users' functions that it calls."""
        return {plugin for job in self.jobs for plugin in _plugins(job.settings, job.methods)}


class SimilarBlocks(NamedTuple):
    """Blocks of one simulation that serve equally many scenarios, of which only one is made."""

    example: Block
    starts: Indices
    stops: Indices

    def networks(self, below: int | None = None) -> int:
        """Count their networks, or only those whose index is below some number."""
        return int((self.stops.clip(0, below) - self.starts).clip(0).sum())


class _Simulation(NamedTuple):
    """The blocks that are needed of one simulation."""

    scenarios: list[tuple[int, ...]]  # For each, the rows that have its settings.
    starts: Indices
    stops: Indices


class Blocks:
    """The blocks that give a store's missing results. There may be millions, so few are kept."""

    def __init__(self, store: Store, missing: Flags) -> None:
        """Take a store whose status is in memory, and flags of the same shape as that."""
        self.store, self._missing = store, missing
        self._status = store.read("status").copy()  # A run changes the store's own.
        self._stored = is_stored(self._status)
        # An outside program's results do not show that a network's simulation is stored.
        ran_here = [not is_outside(method) for method in store.study.estimators]
        self._measured = np.asarray((self._stored & ran_here).any(axis=2))

    def __iter__(self) -> Iterator[Block]:
        for simulation in self._simulations():
            for start, stop in zip(simulation.starts, simulation.stops, strict=True):
                yield self._block(simulation, range(start, stop))

    @cached_property
    def similar(self) -> list[SimilarBlocks]:
        """All of the blocks, in sets that can be counted without making them."""
        found = []
        for simulation in self._simulations():
            served = np.zeros(len(simulation.starts), np.int32)  # The scenarios of each block.
            for rows in simulation.scenarios:
                needed = self._missing[rows, :].any(axis=(0, 2))
                served += len(rows) * np.logical_or.reduceat(needed, simulation.starts)
            for count in np.unique(served):
                starts = simulation.starts[served == count]
                stops = simulation.stops[served == count]
                example = self._block(simulation, range(starts[0], stops[0]))
                found.append(SimilarBlocks(example, starts, stops))
        return found

    def had_results(self, block: Block) -> bool:
        """Say whether the store held any results of this block's scenarios and estimators."""
        return any(self._stored[job.rows, :][..., list(job.methods)].any() for job in block.jobs)

    def _simulations(self) -> Iterator[_Simulation]:
        manifest = self.store.manifest
        # For each simulation and length of block, the rows of each scenario that lacks something.
        sharing: dict[tuple[object, int], list[list[int]]] = defaultdict(list)
        for rows in manifest.rows_by_key.values():
            if self._missing[rows].any():
                settings = manifest.study.scenarios[rows[0]].settings
                sharing[settings.simulation, manifest.blocks[rows[0]]].append(rows)
        for (_, length), scenarios in sharing.items():
            all_rows = list(chain.from_iterable(scenarios))
            needed = np.any(self._missing[all_rows], axis=(0, 2))
            starts = np.arange(0, len(needed), length)
            is_needed = np.logical_or.reduceat(needed, starts)
            # A chunk is written whole, so a block stops after the last network that is needed or
            # that the chunk may already hold.
            covered = needed | self._status[all_rows].any(axis=(0, 2))
            stops = np.maximum.reduceat(covered * np.arange(1, len(needed) + 1), starts)
            lacking = [tuple(row for row in rows if self._missing[row].any()) for rows in scenarios]
            yield _Simulation(lacking, starts[is_needed], stops[is_needed])

    def _block(self, simulation: _Simulation, networks: range) -> Block:
        study = self.store.study
        jobs = (self._job(rows, networks) for rows in simulation.scenarios)
        needed = tuple(job for job in jobs if job.methods)
        return Block(study.seed, study.times, study.analyses, networks, needed)

    def _job(self, rows: tuple[int, ...], networks: range) -> Job:
        study, places = self.store.study, (rows, slice(networks.start, networks.stop))
        columns = np.flatnonzero(self._missing[places].any(axis=(0, 1))).tolist()
        methods = {column: study.estimators[column] for column in columns}
        settings = study.scenarios[rows[0]].settings
        contents = self.store.manifest.contents
        unfilled: dict[int | None, Collection[str]] = {
            column: contents.unfilled[column] for column in columns if column in contents.unfilled
        }
        newer = {name for names in unfilled.values() for name in names}
        unfilled[None] = [
            name for name in newer if "estimator" not in contents.variables[name].dims
        ]

        keep: dict[int | None, Flags] = {}
        # A user's function may not give the same again, and older results may come from other
        # versions of the libraries.
        if newer or _plugins(settings, methods):
            keep = {column: self._stored[places][..., column] for column in columns}
            keep[None] = self._measured[places]
        destination = Destination(self.store.detail(rows[0]), rows, networks, keep, unfilled)
        is_measured = bool(self._measured[places].all()) and not unfilled[None]
        return Job(settings, methods, destination, is_measured)


def _plugins(settings: Settings, methods: dict[int, Method]) -> list[Plugin]:
    choices = [settings.community.topology, *(method.estimator for method in methods.values())]
    return [choice.plugin for choice in choices if choice and choice.plugin]
