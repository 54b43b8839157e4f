"""`sweep.integrate`: the solver for users' own arrays."""

import warnings
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from sweep.arrays import Array, Floats
from sweep.errors import InputError
from sweep.simulation.arcs import Arcs
from sweep.simulation.hosts import HostStatus, Outcome
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.glv.trajectory import advance, step_limit
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.models.protocol import RTOL

# The limits are text, as messages show them.
_LOWEST = {"growth": "1e-30", "capacity": "1e-30", "alpha": "-1e30", "initial": "0"}
_HIGHEST = "1e30"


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

    Any of the first four arguments may leave out the host axis, and then serves all hosts. No
    extinction threshold is applied. It runs on the calling thread. The work for a host that never
    settles grows with the latest time, up to a limit on steps, past which it raises InputError.

    Args:
        growth: The growth rates r, as (host, species). They must be positive.
        capacity: The carrying capacities K, as (host, species). They must be positive.
        alpha: The effect of each partner on each species, as (host, species, partner). It is
            positive for a benefit, and must be 0 on the diagonal.
        initial: The abundances at time 0, as (host, species). A species that starts at 0 stays so.
        times: The times at which to give abundances, in any order. `inf` is equilibrium.
        rtol: The relative error that the solver aims for, from 1e-14 to 0.01.
        status: Whether to return each host's status too. Without it, hosts that never settle
            give a RuntimeWarning.

    Returns:
        The abundances as (time, host, species), which are NaN once a host has diverged. With
        `status=True`, a pair of those and each host's status: 0 done, 1 diverged, or 2 unsettled
        (it kept moving, and its "equilibrium" is its state at the horizon).
    """
    hosts = _checked_hosts(growth=growth, capacity=capacity, alpha=alpha, initial=initial)
    when = _numbers("times", times)
    if when.ndim > 1 or not when.size or not (when >= 0).all():
        raise InputError(f"times = {when}: must be a list of times from 0 up; inf is equilibrium")
    if not 1e-14 <= rtol <= 1e-2:
        raise InputError(f"rtol = {rtol}: must be from 1e-14 to 0.01; the default is {RTOL}")

    when = when.reshape(-1)
    order = when.argsort()
    finite = order[when[order] < np.inf]  # The places of the finite times, from the earliest.
    states = np.empty((len(when), *hosts.initial.shape))
    if finite.size:
        states[finite], statuses = _advance_or_refuse(hosts, when[finite], float(rtol))
    if finite.size < when.size:
        states[when == np.inf], statuses = settle(hosts, float(rtol))
        unsettled = np.count_nonzero(statuses == HostStatus.UNSETTLED.value)
        if unsettled and not status:
            message = f"{unsettled} of {len(hosts)} hosts never settle; status=True shows which"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    return (states, statuses) if status else states


def _advance_or_refuse(hosts: PairwiseHosts, times: Floats, rtol: float) -> Outcome:
    """Advance all hosts to these ascending times, and raise if any runs out of steps."""
    outcome = advance(hosts, times[None].repeat(len(hosts), axis=0), rtol)
    unfinished = outcome.status == HostStatus.UNFINISHED.value
    if unfinished.any():
        raise InputError(
            f"Host {unfinished.argmax()} swings too fast, or for too long, to be followed to "
            f"t = {times[-1]:g} within the limit of {step_limit(hosts.arcs.species):,} steps. "
            "Sample earlier, or weaken the interactions: a strength times its partner's capacity "
            "is usually below 1"
        )
    return outcome


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        hint = "; equilibrium is inf" if name == "times" else ""
        raise InputError(f"{name} must be an array of numbers ({error}){hint}") from None


def _checked_hosts(**arguments: ArrayLike) -> PairwiseHosts:
    """Return the user's four arrays as hosts, or raise an error that names what is wrong."""
    given = {name: _numbers(name, values) for name, values in arguments.items()}
    count, species = _sizes(given)
    matrices = given["alpha"].reshape(-1, species**2)
    arcs = Arcs(np.flatnonzero((matrices != 0).any(axis=0)), species)
    on_themselves = arcs.targets[arcs.targets == arcs.sources]
    if on_themselves.size:
        raise InputError(
            f"alpha is not 0 on the diagonal, at species {on_themselves[0]}. "
            "Self-limitation is 1 / capacity: set the diagonal to 0"
        )
    parameters = {}
    for name, values in (given | {"alpha": matrices.take(arcs.cells, axis=1)}).items():
        if not _is_within_limits(name, values).all():
            at = np.argwhere(~_is_within_limits(name, given[name]))[0].tolist()
            raise InputError(
                f"{name}{at} = {given[name][*at]}: must be from {_LOWEST[name]} to {_HIGHEST}"
            )
        parameters[name] = np.full((count, values.shape[-1]), values)
    return PairwiseHosts(arcs=arcs, **parameters)


def _is_within_limits(name: str, values: Floats) -> Array:
    return (values >= float(_LOWEST[name])) & (values <= float(_HIGHEST))


def _sizes(arrays: dict[str, Floats]) -> tuple[int, int]:
    """Return the numbers of hosts and species. An array for one host serves them all."""
    species = arrays["growth"].shape[-1] if arrays["growth"].ndim else 0
    fits = species > 0
    counts = set()
    for name, values in arrays.items():
        of_one_host = (species, species) if name == "alpha" else (species,)
        if values.shape[1:] == of_one_host:
            counts.add(len(values))
        elif values.shape != of_one_host:
            fits = False
    counts.discard(1)
    if not fits or len(counts) > 1:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items())
        raise InputError(
            f"The shapes do not fit: {shapes}. alpha must be (host, species, partner), "
            "and the others (host, species)"
        )
    return max(counts, default=1), species
