"""`sweep.integrate`: the solver for users' own arrays."""

import warnings
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from sweep.arrays import Array, Floats
from sweep.ecology.solver.equilibrium import settle
from sweep.ecology.solver.hosts import Arcs, Fate, Hosts
from sweep.ecology.solver.lanes import kernel
from sweep.ecology.solver.trajectory import RTOL, follow
from sweep.errors import InputError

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
    moving, and its "equilibrium" is its state at the horizon).
    """
    hosts = _hosts(growth, capacity, alpha, initial)
    when = _numbers("times", times)
    if when.ndim > 1 or not when.size or not when.min() >= 0:
        raise InputError(f"times = {times}: must be a list of times from 0 up; inf is equilibrium")
    if not 1e-14 <= rtol <= 1e-2:
        raise InputError(f"rtol = {rtol}: must be from 1e-14 to 0.01; the default is {RTOL}")

    when = when.reshape(-1)
    order = when.argsort()
    ascending = when[order]
    finite = ascending.searchsorted(np.inf)
    if finite:
        state, fate = follow(hosts, ascending[:finite], float(rtol))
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


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from None


def _hosts(*given: ArrayLike) -> Hosts:
    arrays = {name: _numbers(name, values) for name, values in zip(_RULES, given, strict=True)}
    species = arrays["alpha"].shape[-1] if arrays["alpha"].ndim else 0
    each = {name: (species,) * (1 + (name == "alpha")) for name in arrays}
    counts = {a.shape[: -len(each[name])] for name, a in arrays.items()} - {(), (1,)}
    if (
        not species
        or [len(count) for count in counts] not in ([], [1])
        or any(a.shape[-len(each[name]) :] != each[name] for name, a in arrays.items())
    ):
        shapes = ", ".join(f"{name} {a.shape}" for name, a in arrays.items())
        raise InputError(
            f"The shapes do not fit: {shapes}. alpha must be (host, species, partner), "
            "and the others (host, species)"
        )
    (count,) = counts.pop() if counts else (1,)

    matrices = np.ascontiguousarray(arrays["alpha"]).reshape(-1, species**2)
    cells = _occupied(matrices.view(np.uint64)).nonzero()[0]
    arcs = Arcs.at(cells, species)
    if (own := arcs.targets[cells % (species + 1) == 0]).size:
        raise InputError(
            f"alpha is not 0 on the diagonal, at species {own[0]}. Self-limitation is "
            "1 / capacity: set the diagonal to 0"
        )
    parameters = []
    for name, values in (arrays | {"alpha": matrices.take(cells, axis=1)}).items():
        if values.shape[:-1] != (count,) or not values.flags.carray:
            values = np.array(np.broadcast_to(values, (count, values.shape[-1])), order="C")
        lowest, rule = _RULES[name]
        if not _all_within(values, lowest, _LARGEST):
            whole = arrays[name]
            at = np.argwhere(~((whole >= lowest) & (whole <= _LARGEST)))[0]
            raise InputError(f"{name}{at.tolist()} = {whole[tuple(at)]}: must be {rule}")
        parameters.append(values)
    return Hosts(arcs, *parameters)


@kernel
def _occupied(bits: Array) -> Array:
    """Non-zero for each column in which some float64, given as its bits, is not zero."""
    seen = np.zeros(bits.shape[1], np.uint64)
    for row in bits:
        for column in range(len(seen)):
            seen[column] |= row[column] << np.uint64(1)  # -0.0 is zero too.
    return seen


@kernel
def _all_within(values: Floats, low: float, high: float) -> bool:
    within = True
    for value in values.flat:
        within &= (value >= low) & (value <= high)
    return within
