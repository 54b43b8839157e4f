"""Finding a network and a full cohort of viable hosts for it, redrawing what fails."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.simulation.models.glv.equilibrium import seem_to_diverge, settle
from sweep.simulation.models.glv.hosts import Fate, Hosts
from sweep.simulation.models.glv.proofs import count_doomed
from sweep.simulation.network import Network, Streams, Supply, draw_networks, host_supply
from sweep.simulation.streams import stream
from sweep.study.settings import Dynamics, Settings

MAX_ATTEMPTS = 100
# A fixed matrix may replace each host this often, unless none of its first hosts is viable.
MATRIX_REPLACEMENTS, MATRIX_TRIAL = 100, 1000
# At most a quarter of the hosts fail in an attempt that passes. The chance that so many of those
# come first is below 1e-9.
RUN_OF_FAILURES = 16
# Following a large community's hosts to divergence is slow. Once such attempts have cost this much,
# in species times arcs, the next are tried only if a guess at so many hosts gives them a chance.
SCREENED_AFTER, SCREENED = 150_000, 32


@dataclass(frozen=True)
class Recruitment:
    """The last attempt. If it failed too, it has no hosts, and the counts are as far as it got."""

    index: int
    streams: Streams
    network: Network
    hosts: Hosts | None
    equilibrium: Floats
    settled: Flags
    attempts: int
    tried: int
    replaced: int
    unsettled: int
    diverged: int


def recruit(
    settings: Settings, seed: int, networks: Sequence[int], rtol: float
) -> Iterator[Recruitment]:
    """Each network's recruitment, as it ends: those that are redrawn come later."""
    pending = list(networks)
    runaways: dict[int, Recruitment] = {}  # The latest attempt that many divergences ended,
    spent = dict.fromkeys(networks, 0)  # and the cost of all such attempts.
    for attempt in range(1, MAX_ATTEMPTS + 1):
        each = [partial(stream, seed, index, attempt) for index in pending]
        drawn = zip(pending, each, draw_networks(settings.community, each), strict=True)
        pending = []
        for index, streams, network in drawn:
            supply = partial(host_supply, network, settings, streams)
            if spent[index] >= SCREENED_AFTER and _looks_hopeless(supply(), settings):
                result = replace(runaways[index], attempts=attempt)
            else:
                hosts, state, fate, counts = _fill_cohort(supply(), settings, rtol)
                settled = fate == Fate.DONE.value
                result = Recruitment(
                    index, streams, network, hosts, state, settled, attempt, *counts
                )
            if result.hosts is not None or attempt == MAX_ATTEMPTS:
                yield result
            else:
                pending.append(index)
                if result.diverged >= RUN_OF_FAILURES:
                    runaways[index] = result
                    spent[index] += settings.community.species * settings.community.arcs
        if not pending:
            return


def _looks_hopeless(supply: Supply, settings: Settings) -> bool:
    if settings.community.matrix or settings.hosts.count < SCREENED:
        return False
    hosts = supply(np.arange(SCREENED) % settings.hosts.habitats)
    return bool(seem_to_diverge(hosts).mean() > 1 / 3)  # A quarter would fail the attempt.


def _fill_cohort(
    supply: Supply, settings: Settings, rtol: float
) -> tuple[Hosts | None, Floats, Array, tuple[int, int, int, int]]:
    """Each failed host gives its place to the next viable one in line for its habitat."""
    count, is_matrix = settings.hosts.count, settings.community.matrix is not None
    allowed = MATRIX_REPLACEMENTS * count if is_matrix else count // 3

    habitat = np.arange(count) % settings.hosts.habitats
    cohort = supply(habitat)
    state, fate = settle(cohort, rtol, partial(_is_hopeless, cohort, settings.dynamics, allowed))
    vacant = _failed(cohort, settings.dynamics, state, fate).nonzero()[0]
    if not vacant.size and not np.count_nonzero(fate):
        return cohort, state, fate, (count, 0, 0, 0)
    replaced, diverged = len(vacant), np.count_nonzero(fate == Fate.DIVERGED.value)
    tried = np.count_nonzero(fate != Fate.UNFINISHED.value)
    abandoned = tried < count

    while vacant.size and replaced <= allowed and not abandoned:
        viable = count - len(vacant)
        if is_matrix and not viable and replaced >= MATRIX_TRIAL:
            break
        # About as many as it will take. Those beyond the last one needed are never counted.
        places = vacant[habitat[vacant] == habitat[vacant[0]]]
        expected = len(places) * (viable + replaced + 1) // (viable + 1)
        spares = supply(habitat[places[0]].repeat(min(expected + 8, max(count, MATRIX_TRIAL))))
        spare_state, spare_fate = settle(spares, rtol)
        chosen = (~_failed(spares, settings.dynamics, spare_state, spare_fate)).nonzero()[0]
        chosen = chosen[: len(places)]
        used = chosen[-1] + 1 if len(chosen) == len(places) else len(spares)
        tried, replaced = tried + used, replaced + int(used) - len(chosen)
        diverged += np.count_nonzero(spare_fate[:used] == Fate.DIVERGED.value)
        places = places[: len(chosen)]
        vacant = np.setdiff1d(vacant, places, assume_unique=True)
        incoming = (*spares.parameters, spare_state, spare_fate)
        for ours, theirs in zip((*cohort.parameters, state, fate), incoming, strict=True):
            ours[places] = theirs[chosen]

    unsettled = np.count_nonzero(fate == Fate.UNSETTLED.value)
    complete = not (vacant.size or abandoned) and replaced <= allowed
    return (
        cohort if complete else None,
        state,
        fate,
        (int(tried), min(replaced, allowed + 1), int(unsettled), int(diverged)),
    )


def _is_hopeless(
    hosts: Hosts, dynamics: Dynamics, allowed: int, state: Floats, fate: Array
) -> bool:
    """Whether too many hosts are sure to fail, so that the rest need not be integrated."""
    failed = _failed(hosts, dynamics, state, fate)
    if allowed < len(hosts) and failed[:RUN_OF_FAILURES].all():
        return True
    spare = allowed - np.count_nonzero(failed)
    undecided = np.flatnonzero(fate == Fate.UNFINISHED.value)
    if dynamics.on_extinction == "redraw" and 0 <= spare < len(undecided):
        return any(total > spare for total in accumulate(count_doomed(hosts, undecided)))
    return bool(spare < 0)


def _failed(hosts: Hosts, dynamics: Dynamics, equilibrium: Floats, fate: Array) -> Flags:
    failed: Flags = fate == Fate.DIVERGED.value
    if dynamics.on_extinction == "redraw":
        lost = equilibrium < max(dynamics.extinct_below, 5e-324)
        if lost.any():
            failed |= (lost & (hosts.initial > 0)).any(axis=1)
    return failed
