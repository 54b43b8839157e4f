"""Finding a network and a full cohort of viable hosts for it, redrawing what fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from sweep.arrays import Array, Flags, Floats, Indices
from sweep.ecology.network import Network, Streams, draw_networks, host_supply
from sweep.ecology.solver.equilibrium import settle
from sweep.ecology.solver.hosts import Fate, Hosts
from sweep.ecology.solver.proofs import count_doomed
from sweep.ecology.streams import stream
from sweep.study.settings import Dynamics, Settings

MAX_ATTEMPTS = 100
# A fixed matrix may replace each host this often, unless none of its first hosts is viable.
MATRIX_REPLACEMENTS, MATRIX_TRIAL = 100, 1000


@dataclass(frozen=True)
class Recruitment:
    """The last attempt. If it failed too, it has no hosts, and the counts are as far as it got."""

    index: int
    streams: Streams
    network: Network
    hosts: Hosts | None
    equilibrium: Floats
    attempts: int
    replaced: int
    unsettled: int
    diverged: int


def recruit(settings: Settings, seed: int, networks: range, rtol: float) -> Iterator[Recruitment]:
    """Each network's recruitment, as it ends: those that are redrawn come later."""
    pending = list(networks)
    for attempt in range(1, MAX_ATTEMPTS + 1):
        each = [partial(stream, seed, index, attempt) for index in pending]
        drawn = zip(pending, each, draw_networks(settings.community, each), strict=True)
        pending = []
        for index, streams, network in drawn:
            supply = host_supply(network, settings, streams)
            hosts, equilibrium, counts = _fill_cohort(supply, settings, rtol)
            if hosts is None and attempt < MAX_ATTEMPTS:
                pending.append(index)
            else:
                yield Recruitment(index, streams, network, hosts, equilibrium, attempt, *counts)
        if not pending:
            return


def _fill_cohort(
    supply: Callable[[int], Hosts], settings: Settings, rtol: float
) -> tuple[Hosts | None, Floats, tuple[int, int, int]]:
    """Each failed host gives its place to the next viable one in line."""
    count, is_matrix = settings.hosts.count, settings.community.matrix is not None
    allowed = MATRIX_REPLACEMENTS * count if is_matrix else count // 3

    cohort = supply(count)
    state, fate = settle(cohort, rtol, partial(_is_hopeless, cohort, settings.dynamics, allowed))
    vacant = _failed(cohort, settings.dynamics, state, fate).nonzero()[0]
    if not vacant.size and not np.count_nonzero(fate):
        return cohort, state, (0, 0, 0)
    replaced, diverged = len(vacant), np.count_nonzero(fate == Fate.DIVERGED.value)
    if _undecided(state, fate).size:
        replaced = allowed + 1  # At least: that is why `settle` gave up.

    while vacant.size and replaced <= allowed:
        viable = count - len(vacant)
        if is_matrix and not viable and replaced >= MATRIX_TRIAL:
            break
        # About as many as it will take. Those beyond the last one needed are never counted.
        expected = len(vacant) * (viable + replaced + 1) // (viable + 1)
        spares = supply(min(expected + 8, max(count, MATRIX_TRIAL)))
        spare_state, spare_fate = settle(spares, rtol)
        chosen = (~_failed(spares, settings.dynamics, spare_state, spare_fate)).nonzero()[0]
        chosen = chosen[: len(vacant)]
        tried = chosen[-1] + 1 if len(chosen) == len(vacant) else len(spares)
        replaced += int(tried) - len(chosen)
        diverged += np.count_nonzero(spare_fate[:tried] == Fate.DIVERGED.value)
        places, vacant = vacant[: len(chosen)], vacant[len(chosen) :]
        incoming = (*spares.parameters, spare_state, spare_fate)
        for ours, theirs in zip((*cohort.parameters, state, fate), incoming, strict=True):
            ours[places] = theirs[chosen]

    unsettled = np.count_nonzero(fate == Fate.UNSETTLED.value) - len(_undecided(state, fate))
    complete = not vacant.size and replaced <= allowed
    return (
        cohort if complete else None,
        state,
        (min(replaced, allowed + 1), int(unsettled), int(diverged)),
    )


def _is_hopeless(
    hosts: Hosts, dynamics: Dynamics, allowed: int, state: Floats, fate: Array
) -> bool:
    """Whether too many hosts are sure to fail, so that the rest need not be integrated."""
    spare = allowed - np.count_nonzero(_failed(hosts, dynamics, state, fate))
    undecided = _undecided(state, fate)
    if dynamics.on_extinction == "redraw" and 0 <= spare < len(undecided):
        return any(total > spare for total in accumulate(count_doomed(hosts, undecided)))
    return bool(spare < 0)


def _undecided(state: Floats, fate: Array) -> Indices:
    return np.flatnonzero(np.isnan(state[:, 0]) & (fate == Fate.UNSETTLED.value))


def _failed(hosts: Hosts, dynamics: Dynamics, equilibrium: Floats, fate: Array) -> Flags:
    failed: Flags = fate == Fate.DIVERGED.value
    if dynamics.on_extinction == "redraw":
        lost = equilibrium < max(dynamics.extinct_below, 5e-324)
        if lost.any():
            failed |= (lost & (hosts.initial > 0)).any(axis=1)
    return failed
