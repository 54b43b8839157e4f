"""Which tasks a study still needs in a store. Only the manifest and `status` are read."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from sweep.arrays import Flags
from sweep.catalog.variables import Status
from sweep.engine.task import Job, Task
from sweep.store.growth import grow
from sweep.store.layout import DetailGroup, root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest, find_manifest
from sweep.study.study import Study


class Plan:
    def __init__(self, study: Study, location: Location, manifest: Manifest | None = None) -> None:
        """Nothing is written. A study that would alter the store's results is refused."""
        stored = manifest or find_manifest(location)
        self.study, self.location = study, location
        self.manifest = manifest or grow(stored, study, location)
        whole = self.manifest.study
        self.status = np.zeros((len(whole.scenarios), whole.networks, len(whole.estimators)), "i1")
        if stored:
            known = root_array(location, stored.study, "status")[:]
            self.status[tuple(map(slice, known.shape))] = known

        labels = {method.label for method in study.estimators}
        self._asked = np.array([method.label in labels for method in whole.estimators])
        # Rows by simulation, and within it by settings.
        self._rows: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for scenario in study.scenarios:
            row, settings = self.manifest.labels[scenario.label], scenario.settings
            self._rows[settings.simulation, self.manifest.blocks[row]][settings.key].append(row)

    def count(self) -> tuple[int, int]:
        """The number of tasks, and the sum of their sizes."""
        sizes = [task.size for task in self]
        return len(sizes), sum(sizes)

    def __iter__(self) -> Iterator[Task]:
        for by_key in self._rows.values():
            missing = {tuple(rows): self._missing(rows) for rows in by_key.values()}
            block = self.manifest.blocks[next(iter(missing))[0]]
            needed = np.flatnonzero(np.any([cells.any(axis=1) for cells in missing.values()], 0))
            for members in np.split(needed, np.flatnonzero(np.diff(needed // block)) + 1):
                if members.size:
                    networks = range(members[0], members[-1] + 1)
                    jobs = (self._job(rows, networks, cells) for rows, cells in missing.items())
                    yield Task(self.study.seed, self.study.times, networks, (*filter(None, jobs),))

    def _missing(self, rows: list[int]) -> Flags:
        """(network, estimator). What failed is tried again, and so is what has come to apply."""
        whole, status = self.manifest.study, self.status[rows, : self.study.networks]
        settings = whole.scenarios[rows[0]].settings
        applies = np.array([not method.objection(settings) for method in whole.estimators])
        missing = (status == Status.NOT_RUN.value) | (status == Status.ERROR.value)
        missing |= (status == Status.DOES_NOT_APPLY.value) & applies
        return np.asarray(missing.any(axis=0) & self._asked)

    def _job(self, rows: tuple[int, ...], networks: range, missing: Flags) -> Job | None:
        whole, span = self.manifest.study, slice(networks.start, networks.stop)
        columns = np.flatnonzero(missing[span].any(axis=0)).tolist()
        if not columns:
            return None
        settings, status = whole.scenarios[rows[0]].settings, self.status[rows, span]
        finished = (status != Status.NOT_RUN.value) & (status != Status.ERROR.value)
        return Job(
            settings,
            rows,
            {column: whole.estimators[column] for column in columns},
            DetailGroup.of(self.location, whole, settings, self.manifest.blocks[rows[0]]),
            bool(finished.any(axis=2).all()),
        )
