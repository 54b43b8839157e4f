"""Which cells of a variable must hold a value, given what `status` says of them.

A chunk can be sound and yet older than `status`, as in a backup that was taken during a run. It
then has gaps where results should be. But some gaps are right, such as the precision of a network
with no edges. So each variable has conditions under which it certainly has a value. They rest only
on what every store holds, and must never be met by a gap that a run can leave.

Where a condition asks another variable and finds a gap there too, it counts as met. Otherwise old
chunks would excuse each other.
"""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Array, Flags
from sweep.catalog.estimators import record
from sweep.catalog.plugins import OUTSIDE
from sweep.catalog.variables import VARIABLES, Status
from sweep.study.method import Method
from sweep.study.study import Study

CELL = ("scenario", "network", "time", "estimator")
_TIME, _ESTIMATOR = CELL.index("time"), CELL.index("estimator")
Region = Mapping[str, slice]  # By dimension. One that is left out is taken whole.
# Gives a variable in a region, as `by_cell` shapes it.
Reader = Callable[[str, Region], Array]


def is_stored(status: Array) -> Flags:
    return np.asarray((status != Status.NOT_RUN.value) & (status != Status.ERROR.value))


def is_outside(method: Method) -> bool:
    """Say whether `sweep score` added it. Its status then says nothing of the simulation."""
    return method.estimator.name.startswith(OUTSIDE)


def by_cell(values: Array, dims: Sequence[str]) -> Array:
    """Give the values an axis for each of CELL, and a last one for all that a cell holds."""
    lengths = dict(zip(dims, values.shape, strict=True))
    return values.reshape(*(lengths.get(dim, 1) for dim in CELL), -1)


def gaps(values: Array) -> Flags:
    """Flag the cells that hold nothing, among values from `by_cell`."""
    return np.asarray(np.isnan(values).all(axis=-1))


def owed(name: str, among: Flags, study: Study, region: Region, read: Reader) -> Flags:
    """Flag those `among` these cells of the region in which the variable must have a value."""
    cells = _Cells(study, region, read)
    for condition in _conditions(name):
        if among.any():  # Most conditions cost a read.
            among = among & condition(cells)
    return among


class _Cells:
    """A region of a store, as the conditions see it. All flags have the axes of CELL."""

    def __init__(self, study: Study, region: Region, read: Reader) -> None:
        self._region, self._read = region, read
        self._values: dict[str, Array] = {}
        self.settings = [scenario.settings for scenario in study.scenarios[region["scenario"]]]
        self.times = study.times[region.get("time", slice(None))]
        self.methods = study.estimators[region.get("estimator", slice(None))]

    def values(self, name: str) -> Array:
        if name not in self._values:
            self._values[name] = self._read(name, self._region)
        return self._values[name]

    def number(self, name: str) -> Array:
        """Read a variable that has one number in each cell."""
        return self.values(name)[..., 0]

    def has_none_at_any_time(self, name: str) -> Flags:
        all_times = {**self._region, "time": slice(None)}
        return np.asarray(gaps(self._read(name, all_times)).all(axis=_TIME, keepdims=True))

    def any_estimator(self, flags: Flags) -> Flags:
        """Flag the networks for which this holds of an estimator that ran on the simulation."""
        is_own = _along("estimator", [not is_outside(method) for method in self.methods])
        return np.asarray((flags & is_own).any(axis=_ESTIMATOR, keepdims=True))

    def hosts_left(self) -> Array:
        hosts = _along("scenario", [settings.hosts.count for settings in self.settings])
        return np.asarray(hosts - np.nan_to_num(self.number("left_out")))


def _along(dim: str, values: Sequence[float]) -> Array:
    return np.array(values).reshape([-1 if own == dim else 1 for own in CELL])


def _was_simulated(cells: _Cells) -> Flags:
    return cells.any_estimator(is_stored(cells.number("status")))


def _was_found(cells: _Cells) -> Flags:
    status = cells.number("status")
    is_found = cells.any_estimator(status == Status.DONE.value)
    # An estimator that does not apply says so whether or not a network was found.
    is_unclear = cells.any_estimator(status == Status.DOES_NOT_APPLY.value) & ~is_found
    if not is_unclear.any():
        return is_found
    is_lost = cells.has_none_at_any_time("left_out") & cells.has_none_at_any_time("host_richness")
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
    outside = _along("estimator", [is_outside(method) for method in cells.methods])
    if not outside.any():
        return _has_table(cells)
    # An outside program may have given files for only some times, but did for at least one.
    had_file = ~gaps(cells.values("tp")) | cells.has_none_at_any_time("tp")
    return np.where(outside, had_file, _has_table(cells))


def _is_signed(cells: _Cells) -> Flags:
    return _along("estimator", [record(method.estimator).signed for method in cells.methods])


def _has_edges(cells: _Cells) -> Flags:
    is_counted = (cells.values("tp") + cells.values("fp") != 0).any(axis=-1)
    return np.asarray(is_counted | gaps(cells.values("edge")))


def _has_arcs(cells: _Cells) -> Flags:
    return np.asarray((cells.values("tp") + cells.values("fn") != 0).any(axis=-1))


def _is_defined(formula: str) -> Callable[[_Cells], Flags]:
    def condition(cells: _Cells) -> Flags:
        counts = {name: cells.values(name).astype(float) for name in ("tp", "fp", "fn", "tn")}
        return ~gaps(resolve_name(formula)(**counts)) | gaps(sum(counts.values(), np.zeros(1)))

    return condition


def _gives(name: str) -> Callable[[_Cells], Flags]:
    """A user's function may give `p_value` or `stability` for some tables and not for others."""

    def gives(method: Method) -> bool:
        if method.estimator.plugin:
            return False
        estimator = record(method.estimator)
        return estimator.gives_stability if name == "stability" else estimator.assumes is not None

    return lambda cells: _along("estimator", [gives(method) for method in cells.methods])


def _has_associations(cells: _Cells) -> Flags:
    return ~gaps(cells.values("association"))


def _had_pairs_to_estimate(cells: _Cells) -> Flags:
    """Edges show that it had, and so does whatever else a built-in estimator gives of pairs."""
    had_pairs = _has_edges(cells)
    for name in ("p_value", "stability"):
        had_pairs = had_pairs | (_gives(name)(cells) & ~gaps(cells.values(name)))
    return had_pairs


def _had_pairs_to_subsample(cells: _Cells) -> Flags:
    return _has_edges(cells) | _has_associations(cells)


def _had_pairs_to_test(cells: _Cells) -> Flags:
    """Edges show that it had. So do associations, if each is tested and enough hosts were left."""
    tests_each = _along("estimator", [bool(record(m.estimator).tests) for m in cells.methods])
    species = _along("scenario", [settings.community.species for settings in cells.settings])
    can_test = tests_each & (cells.hosts_left() > species)
    return _has_edges(cells) | (can_test & _has_associations(cells))


_FOUND, _SCORED = (_was_found,), (_is_done, _was_scored)
_SPECIAL: dict[str, tuple[Callable[[_Cells], Flags], ...]] = {
    "left_out": (_was_sampled, *_FOUND),
    "abundance": (*_FOUND, _has_table),
    "host_richness": (*_FOUND, _has_table),
    "host_similarity": (*_FOUND, _has_table, _has_hosts_to_compare),
    "keystoneness": (*_FOUND, _had_removals),
    "lost": (*_FOUND, _had_removals),
    "association": (*_SCORED, _had_pairs_to_estimate),
    "p_value": (_gives("p_value"), *_SCORED, _had_pairs_to_test),
    "stability": (_gives("stability"), *_SCORED, _had_pairs_to_subsample),
    "recovery": (_is_signed, *_SCORED),
    "auprc": (*_SCORED, _has_arcs),
}


def _conditions(name: str) -> tuple[Callable[[_Cells], Flags], ...]:
    """List what must all hold for a cell of the variable to have a value."""
    variable = VARIABLES[name]
    if name in _SPECIAL:
        return _SPECIAL[name]
    if variable.formula:
        # The counts explain nearly every gap, which saves asking any further.
        return _is_done, _is_defined(variable.formula), _was_scored
    if "estimator" in variable.dims:
        return _SCORED
    # The counts of attempts and hosts are there even if no network was found.
    return _FOUND if variable.dims else (_was_simulated,)
