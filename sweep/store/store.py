"""A store of results, as the rest of the package reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sweep.arrays import Array
from sweep.catalog.values import suggest
from sweep.catalog.variables import Home, Variable, variables
from sweep.errors import InputError
from sweep.store.coordinates import coordinates
from sweep.store.layout import DetailGroup, root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest, read_manifest
from sweep.study.files import PathLike
from sweep.study.study import Study


@dataclass(frozen=True)
class Store:
    location: Location
    manifest: Manifest

    @classmethod
    def open(cls, path: PathLike) -> "Store":
        location = Location.of(path)
        return cls(location, read_manifest(location))

    @property
    def study(self) -> Study:
        return self.manifest.study

    @property
    def variables(self) -> Mapping[str, Variable]:
        return variables(self.study.analyses)

    @property
    def coordinates(self) -> dict[str, tuple[str, Array]]:
        return coordinates(self.study)

    def row(self, label: str) -> int:
        if label not in self.manifest.labels:
            remedy = suggest(label, self.manifest.labels)
            raise InputError(f"{self.location} has no scenario {label}; {remedy}")
        return self.manifest.labels[label]

    def read(self, name: str, **places: int | slice) -> Array:
        if self.variables[name].home is Home.ROOT:
            array = root_array(self.location, self.study, name)
        else:
            row = places["scenario"]
            assert isinstance(row, int)
            settings, block = self.study.scenarios[row].settings, self.manifest.blocks[row]
            group = DetailGroup.of(self.location, self.study, settings, block)
            array = group.checked(self.study, row, name)
        return array[tuple(places.get(dim, slice(None)) for dim in array.dims)]

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        from sweep.store.dataset import arrays

        return arrays(self.location, self.manifest)

    def array(self, name: str) -> Any:
        if self.variables[name].home is Home.ROOT:
            return root_array(self.location, self.study, name)
        return self._arrays[name]

    def select(self, name: str, places: Mapping[str, Sequence[int]]) -> Array:
        from sweep.store.dataset import select

        return select(self._arrays[name], places).values

    def damage(self) -> Any:
        from sweep.store.damage import find_damage

        return find_damage(self.location, self.manifest)[0]

    def failures(self) -> list[str]:
        from sweep.store.failures import read_failures

        labels, found = [m.label for m in self.study.estimators], []
        for failure in read_failures(self.location):
            for row in self.manifest.rows.get(failure.key, ()):
                failed = self.read("status", scenario=row)[failure.start : failure.stop] == 4
                if (failed if failure.column is None else failed[:, failure.column]).any():
                    label = self.study.scenarios[row].label
                    found.append(failure.describe(self.location, label, labels))
        return found
