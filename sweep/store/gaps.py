"""Telling the gaps that a run leaves in a variable from those that damage does.

A cell is one scenario, network, time and estimator. A chunk can be sound and yet older than
`status`, as in a backup that was taken during a run. It then has empty cells where results should
be. But some gaps are right, such as the precision of a network with no edges. So a variable's
record names conditions under which it certainly has a value. They rest only on what every store
holds, and must never be met by a gap that a run can leave.

Where a condition asks another variable and finds a gap there too, it counts as met. Otherwise old
chunks would excuse each other.
"""

import math
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.estimators import estimator_record
from sweep.catalog.plugins import OUTSIDE
from sweep.catalog.variables import VARIABLES, Status
from sweep.store.array import Region
from sweep.study.method import Method

if TYPE_CHECKING:
    from sweep.store.store import Store

CELL = ("scenario", "network", "time", "estimator")
TIME_AXIS, _ESTIMATOR_AXIS = CELL.index("time"), CELL.index("estimator")
STALE = "older than `status`, and lacks finished results"


def is_stored(status: Array) -> Flags:
    """Flag the places in `status` that need no more work."""
    return np.asarray((status != Status.NOT_RUN.value) & (status != Status.ERROR.value))


def is_outside(method: Method) -> bool:
    """Say whether `sweep score` added it. Its status then says nothing of the simulation."""
    return method.estimator.name.startswith(OUTSIDE)


def empty_cells(values: Array, dims: Sequence[str]) -> Flags:
    """Flag the cells that hold nothing. The flags have an axis for each dimension of a cell."""
    return _is_empty(_by_cell(values, dims))


def must_have_chunk(store: "Store", name: str, chunk: Region) -> bool:
    """Say whether `status` shows that a variable's chunk of this region has been written."""
    cells = _Cells(store, name, chunk)
    if name == "stability" and not estimator_record(cells.methods[0].estimator).gives_stability:
        return False
    return bool((_is_filled_in(cells) & is_stored(cells.number("status"))).any())


def unexplained(store: "Store", name: str, region: Region, empty: Flags) -> Flags:
    """Flag those of a region's empty cells in which the variable must have a value."""
    if name not in VARIABLES or not VARIABLES[name].due:
        return np.zeros_like(empty)
    cells = _Cells(store, name, region)
    for condition in [_is_filled_in, *(_CONDITIONS[due] for due in VARIABLES[name].due)]:
        if empty.any():  # Most conditions cost a read.
            empty = empty & condition(cells)
    return empty


def _by_cell(values: Array, dims: Sequence[str]) -> Array:
    """Give the values an axis for each dimension of a cell, and a last for all that one holds."""
    lengths = dict(zip(dims, values.shape, strict=True))
    held = math.prod(length for dim, length in lengths.items() if dim not in CELL)
    return values.reshape(*(lengths.get(dim, 1) for dim in CELL), held)


def _is_empty(by_cell: Array) -> Flags:
    return np.asarray(np.isnan(by_cell).all(axis=-1))


def _along(dim: str, values: Sequence[float]) -> Array:
    """Return the values as an array with the axes of a cell, along one of them."""
    return np.array(values).reshape([-1 if other == dim else 1 for other in CELL])


class _Cells:
    """The cells of a region, as the conditions for the variable `name` see them."""

    def __init__(self, store: "Store", name: str, region: Region) -> None:
        self.store, self.name = store, name
        self._region = {dim: region.get(dim, slice(None)) for dim in CELL}
        self._values: dict[str, Array] = {}
        study = store.study
        self.settings = [each.settings for each in study.scenarios[self._region["scenario"]]]
        self.times = study.times[self._region["time"]]
        self.columns = range(len(study.estimators))[self._region["estimator"]]
        self.methods = study.estimators[self._region["estimator"]]

    def values(self, name: str) -> Array:
        """Read a variable, with a last axis for all that a cell holds."""
        if name not in self._values:
            self._values[name] = self._read(name, self._region)
        return self._values[name]

    def number(self, name: str) -> Array:
        """Read a variable that has one number in each cell."""
        return self.values(name)[..., 0]

    def lack(self, name: str) -> Flags:
        """Flag the cells in which a variable is empty."""
        return _is_empty(self.values(name))

    def lack_at_all_times(self, name: str) -> Flags:
        """Flag the cells in which a variable is empty, and is so at every other time too."""
        all_times = self._read(name, {**self._region, "time": slice(None)})
        return np.asarray(_is_empty(all_times).all(axis=TIME_AXIS, keepdims=True))

    def any_estimator(self, flags: Flags) -> Flags:
        """Flag the networks for which this holds of an estimator that ran on the simulation."""
        ran_here = ~self.of_methods(is_outside)
        return np.asarray((flags & ran_here).any(axis=_ESTIMATOR_AXIS, keepdims=True))

    def of_methods(self, question: Callable[[Method], bool]) -> Flags:
        """Ask something of each cell's estimator."""
        return _along("estimator", [question(method) for method in self.methods])

    def hosts_left(self) -> Array:
        """Count the hosts in each cell's table."""
        hosts = _along("scenario", [settings.hosts.count for settings in self.settings])
        return np.asarray(hosts - np.nan_to_num(self.number("left_out")))

    def _read(self, name: str, region: Region) -> Array:
        dims = self.store.stored_array(name, region).dims
        return _by_cell(self.store.read_unchecked(name, region), dims)


def _is_filled_in(cells: _Cells) -> Flags:
    """Results that are older than a variable need not have it until a run has filled it in."""
    unfilled = cells.store.manifest.contents.unfilled
    flags = _along("estimator", [cells.name not in unfilled.get(c, ()) for c in cells.columns])
    if "estimator" in cells.store.variables[cells.name].dims:
        return flags
    return np.asarray((flags | cells.of_methods(is_outside)).all(keepdims=True))


def _was_simulated(cells: _Cells) -> Flags:
    return cells.any_estimator(is_stored(cells.number("status")))


def _was_found(cells: _Cells) -> Flags:
    status = cells.number("status")
    is_found = cells.any_estimator(status == Status.DONE.value)
    # An estimator that does not apply says so whether or not a network was found.
    is_unclear = cells.any_estimator(status == Status.DOES_NOT_APPLY.value) & ~is_found
    if not is_unclear.any():
        return is_found
    is_lost = cells.lack_at_all_times("left_out") & cells.lack_at_all_times("host_richness")
    is_lost &= ~np.isnan(cells.number("attempts"))
    return is_found | (is_unclear & ~is_lost)


def _was_sampled(cells: _Cells) -> Flags:
    """No host is sampled at a time whose window would start before 0."""
    windows = [settings.dynamics.sampling_window for settings in cells.settings]
    return _along("time", cells.times) >= _along("scenario", windows) / 2


def _has_table(cells: _Cells) -> Flags:
    return _was_sampled(cells) & (cells.hosts_left() > 0)


def _has_hosts_to_compare(cells: _Cells) -> Flags:
    """Empty hosts have no similarity, and with a species each on average not all are empty."""
    return (cells.hosts_left() > 1) & ~(cells.number("host_richness") < 1)


def _had_removals(cells: _Cells) -> Flags:
    return np.asarray((cells.values("removals") != 0).any(axis=-1))


def _is_done(cells: _Cells) -> Flags:
    return np.asarray(cells.number("status") == Status.DONE.value)


def _was_scored(cells: _Cells) -> Flags:
    all_times = cells.store.study.times
    is_result_time = [
        [np.isin(cells.times, method.result_times(settings, all_times)) for method in cells.methods]
        for settings in cells.settings
    ]
    # From (scenario, estimator, time) to the axes of a cell.
    was_estimated: Flags = _has_table(cells) & np.array(is_result_time).mT[:, None]
    outside = cells.of_methods(is_outside)
    if not outside.any():
        return was_estimated
    # An outside program may have given files for only some times, but did for at least one.
    had_file = ~cells.lack("tp") | cells.lack_at_all_times("tp")
    return np.where(outside, had_file, was_estimated)


def _is_signed(cells: _Cells) -> Flags:
    return cells.of_methods(lambda method: estimator_record(method.estimator).signed)


def _has_edges(cells: _Cells) -> Flags:
    is_counted = (cells.values("tp") + cells.values("fp") != 0).any(axis=-1)
    return np.asarray(is_counted | cells.lack("edge"))


def _has_arcs(cells: _Cells) -> Flags:
    return np.asarray((cells.values("tp") + cells.values("fn") != 0).any(axis=-1))


def _formula_is_defined(cells: _Cells) -> Flags:
    counts = {name: cells.values(name).astype(float) for name in ("tp", "fp", "fn", "tn")}
    score = resolve_name(VARIABLES[cells.name].formula or "")(**counts)
    return ~_is_empty(score) | _is_empty(sum(counts.values(), np.zeros(1)))


def _always_gives(cells: _Cells, name: str) -> Flags:
    """A user's function may give `p_value` or `stability` for some tables and not for others."""

    def gives(method: Method) -> bool:
        if method.estimator.plugin:
            return False
        estimator = estimator_record(method.estimator)
        return estimator.gives_stability if name == "stability" else estimator.assumes is not None

    return cells.of_methods(gives)


def _had_pairs_to_estimate(cells: _Cells) -> Flags:
    """Edges show that it had, and so does whatever else a built-in estimator gives of pairs."""
    had_pairs = _has_edges(cells)
    for name in ("p_value", "stability"):
        had_pairs = had_pairs | (_always_gives(cells, name) & ~cells.lack(name))
    return had_pairs


def _had_pairs_to_subsample(cells: _Cells) -> Flags:
    return _has_edges(cells) | ~cells.lack("association")


def _had_pairs_to_test(cells: _Cells) -> Flags:
    """Edges show that it had. So do associations, if each is tested and enough hosts were left."""
    tests_each = cells.of_methods(lambda method: bool(estimator_record(method.estimator).tests))
    # If hosts are compared within groups, there is no telling how many each group has left.
    needed = [math.inf if s.inference.adjust else s.community.species for s in cells.settings]
    can_test = tests_each & (cells.hosts_left() > _along("scenario", needed))
    return _has_edges(cells) | (can_test & ~cells.lack("association"))


# By the names that a variable's record gives as `due`.
_CONDITIONS: dict[str, Callable[[_Cells], Flags]] = {
    "simulated": _was_simulated,
    "found": _was_found,
    "sampled": _was_sampled,
    "has_table": _has_table,
    "has_hosts_to_compare": _has_hosts_to_compare,
    "had_removals": _had_removals,
    "done": _is_done,
    "scored": _was_scored,
    "signed": _is_signed,
    "has_arcs": _has_arcs,
    "formula_is_defined": _formula_is_defined,
    "gives_it": lambda cells: _always_gives(cells, cells.name),
    "had_pairs_to_estimate": _had_pairs_to_estimate,
    "had_pairs_to_subsample": _had_pairs_to_subsample,
    "had_pairs_to_test": _had_pairs_to_test,
}
