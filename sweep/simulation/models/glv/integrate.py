"""`sweep.integrate`: the solver for users' own arrays."""

import warnings
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from sweep.arrays import Array, Floats, Indices
from sweep.compiled.kernels import kernel
from sweep.errors import InputError
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.glv.hosts import Arcs, Fate, Hosts
from sweep.simulation.models.glv.trajectory import RTOL, follow, step_limit

_LARGEST = 1e30
_POSITIVE = (1 / _LARGEST, "from 1e-30 to 1e30")
_RULES = {
    "growth": _POSITIVE,
    "capacity": _POSITIVE,
    "alpha": (-_LARGEST, "from -1e30 to 1e30"),
    "initial": (0.0, "from 0 to 1e30"),
}


@overload
def integrate(
    growth: ArrayLike,
    capacity: ArrayLike,
    alpha: ArrayLike,
    initial: ArrayLike,
    times: ArrayLike,
    rtol: float = ...,
) -> Floats: ...
@overload
def integrate(
    growth: ArrayLike,
    capacity: ArrayLike,
    alpha: ArrayLike,
    initial: ArrayLike,
    times: ArrayLike,
    rtol: float = ...,
    *,
    status: Literal[True],
) -> tuple[Floats, Array]: ...
def integrate(
    growth: ArrayLike,
    capacity: ArrayLike,
    alpha: ArrayLike,
    initial: ArrayLike,
    times: ArrayLike,
    rtol: float = RTOL,
    *,
    status: bool = False,
) -> Floats | tuple[Floats, Array]:
    """Solve dN_i/dt = r_i N_i (1 - N_i / K_i + sum_j alpha_ij N_j) for many hosts.

    `growth`, `capacity` and `initial` are (host, species) and `alpha` is (host, species, partner);
    any of them may leave out the host axis. `times` may come in any order, and `inf` is
    equilibrium. The result is (time, host, species), NaN once a host has diverged.

    With `status=True` each host's status comes too: 0 done, 1 diverged, 2 unsettled (it kept
    moving, and its "equilibrium" is its state at the horizon). Without it, unsettled hosts give a
    RuntimeWarning.

    The diagonal of `alpha` is 0, and no extinction threshold is applied. It runs on the calling
    thread. The work for a host that never settles grows with the latest time, up to a limit on
    steps, past which it raises InputError.
    """
    hosts = _hosts(growth, capacity, alpha, initial)
    when = _numbers("times", times)
    if when.ndim > 1 or not when.size or not all(time >= 0 for time in when.flat):
        raise InputError(f"times = {when}: must be a list of times from 0 up; inf is equilibrium")
    if not 1e-14 <= rtol <= 1e-2:
        raise InputError(f"rtol = {rtol}: must be from 1e-14 to 0.01; the default is {RTOL}")

    when = when.reshape(-1)
    order = when.argsort()
    ascending = when[order]
    finite = ascending.searchsorted(np.inf)
    if finite:
        state, fate = follow(hosts, ascending[:finite], float(rtol))
        _require_finished(fate, ascending[finite - 1], hosts.arcs.species)
    if finite < len(when):
        limit, final = settle(hosts, float(rtol))
        limits = np.repeat(limit[None], len(when) - finite, axis=0)
        state, fate = (np.concatenate([state, limits]) if finite else limits), final
        if not status and (unsettled := np.count_nonzero(fate == Fate.UNSETTLED)):
            message = f"{unsettled} of {len(hosts)} hosts never settle; status=True shows which"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    if len(when) > 1 and (ascending != when).any():
        state = state[order.argsort()]
    return (state, fate) if status else state


def _require_finished(fate: Array, time: float, species: int) -> None:
    unfinished = fate == Fate.UNFINISHED.value
    if np.count_nonzero(unfinished):
        raise InputError(
            f"Host {unfinished.argmax()} swings too fast, or for too long, to be followed to "
            f"t = {time:g} within the limit of {step_limit(species):,} steps. Sample earlier, or "
            "weaken the interactions: a strength times its partner's capacity is usually below 1"
        )


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        hint = "; equilibrium is inf" if name == "times" else ""
        raise InputError(f"{name} must be an array of numbers ({error}){hint}") from None


def _hosts(*given: ArrayLike) -> Hosts:
    arrays = {name: _numbers(name, values) for name, values in zip(_RULES, given, strict=True)}
    count, species = _sizes(arrays)
    cells, alpha = _sparse(np.ascontiguousarray(arrays["alpha"]).reshape(-1, species**2))
    arcs = Arcs(cells, species)
    if np.count_nonzero(own := cells % (species + 1) == 0):
        raise InputError(
            f"alpha is not 0 on the diagonal, at species {cells[own][0] // species}. "
            "Self-limitation is 1 / capacity: set the diagonal to 0"
        )
    parameters = []
    for name, values in (arrays | {"alpha": alpha}).items():
        if values.shape[:-1] != (count,) or not values.flags.carray:
            values = np.array(np.broadcast_to(values, (count, values.shape[-1])), order="C")
        lowest, rule = _RULES[name]
        if not _all_within(values, lowest, _LARGEST):
            whole = arrays[name]
            at = np.argwhere(~((whole >= lowest) & (whole <= _LARGEST)))[0]
            raise InputError(f"{name}{at.tolist()} = {whole[tuple(at)]}: must be {rule}")
        parameters.append(values)
    return Hosts(arcs, *parameters)


def _sizes(arrays: dict[str, Floats]) -> tuple[int, int]:
    """The numbers of hosts and species. An array with one host, or no such axis, serves all."""
    one = arrays["growth"].shape[-1:]
    count, fits = 1, one not in ((), (0,))
    for name, values in arrays.items():
        each = one * (1 + (name == "alpha"))
        if values.shape not in (each, (1, *each)):
            count = values.shape[0] if count == 1 and values.ndim else count
            fits = fits and values.shape == (count, *each)
    if not fits:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items())
        raise InputError(
            f"The shapes do not fit: {shapes}. alpha must be (host, species, partner), "
            "and the others (host, species)"
        )
    return count, one[0]


def _sparse(matrices: Floats) -> tuple[Indices, Floats]:
    """The columns that are not 0 in every row, and their values."""
    # Hosts usually share the first one's arcs, and then one pass over the matrices is enough.
    cells = matrices[:1].ravel().nonzero()[0]
    values, complete = _take(matrices, cells)
    if not complete:
        cells = np.flatnonzero(matrices.any(axis=0))
        values, _ = _take(matrices, cells)
    return cells, values


@kernel
def _take(matrices: Floats, cells: Indices) -> tuple[Floats, bool]:
    """These columns, and whether all others are 0."""
    values, others = np.empty((len(matrices), len(cells))), 0
    for m in range(len(matrices)):
        for column in range(matrices.shape[1]):
            if matrices[m, column] != 0:
                others += 1
        for arc in range(len(cells)):
            values[m, arc] = value = matrices[m, np.uintp(cells[arc])]
            others -= value != 0
    return values, others == 0


@kernel
def _all_within(values: Floats, low: float, high: float) -> bool:
    flat, outside = values.reshape(-1), 0
    for n in range(len(flat)):
        outside += not ((flat[n] >= low) & (flat[n] <= high))
    return outside == 0
