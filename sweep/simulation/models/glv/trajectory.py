"""Hosts' abundances at finite times."""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Array, Floats
from sweep.simulation.models.glv.hosts import Arcs, Fate, Hosts
from sweep.simulation.models.glv.rosenbrock import carry_on
from sweep.simulation.models.glv.taylor import advance

RTOL = 1e-6


@dataclass(frozen=True)
class Effort:
    # Errors fade in a host that provably has one stable state. Cycles and saddles can magnify
    # them, so any other host gets this share of the tolerance.
    caution: float = 1e-3
    # A host goes to the implicit method once stiffness has cost as much as this many of its steps.
    patience: int = 300
    # For each method, in place of `step_limit`. A host that needs more is left unfinished.
    most_steps: int | None = None


_ACCURATE = Effort()


def follow(
    hosts: Hosts,
    times: Floats,
    rtol: float = RTOL,
    out: Floats | None = None,
    effort: Effort = _ACCURATE,
) -> tuple[Floats, Array]:
    """Return the (time, host, species) states, and each host's Fate.

    `times` ascends, and is (time,) or (host, time). A host is NaN from when it diverges, or runs
    out of steps and so is unfinished.
    """
    arcs, own_times = hosts.arcs, np.empty((len(hosts), times.shape[-1]))
    own_times[:] = times
    state = np.empty((times.shape[-1], *hosts.growth.shape)) if out is None else out
    fate, gained = np.empty(len(hosts), np.int8), np.empty(hosts.growth.shape)
    progress = np.empty((len(hosts), 2))
    most_steps = effort.most_steps or step_limit(arcs.species)
    stiff_steps = effort.patience * _implicit_cost(arcs)
    stops = advance(
        *arcs.ends,
        *hosts.parameters,
        own_times,
        rtol,
        effort.caution,
        stiff_steps,
        most_steps,
        state,
        fate,
        gained,
        progress,
    )
    if stops and (stiff := np.flatnonzero(fate == Fate.STIFF)).size:
        rest, fates = np.ascontiguousarray(state[:, stiff]), fate[stiff]
        paused = gained[stiff], progress[stiff], own_times[stiff]
        accuracy = max(rtol * effort.caution, 1e-12), most_steps
        carry_on(
            *arcs.ends, arcs.pattern, *hosts[stiff].parameters, *paused, *accuracy, rest, fates
        )
        state[:, stiff], fate[stiff] = rest, fates
    return state, fate


def step_limit(species: int) -> int:
    """Return how many steps each method may take before a host is given up."""
    return max(100_000, 5_000_000 // species)


def _implicit_cost(arcs: Arcs) -> float:
    """Roughly, an implicit step's operations over those of a Taylor step."""
    species, count = arcs.species, len(arcs.cells)
    dense = species * count / (count + 8 * species)  # The side of the block that elimination fills.
    return (dense**3 / 2 + 6 * (dense**2 + count + 30 * species)) / (10 * count + 60 * species)
