"""Finding a community and a full cohort of viable hosts for it, by redrawing what fails."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array
from sweep.simulation.candidates import Candidates
from sweep.simulation.hosts import Hosts, HostStatus, Outcome
from sweep.simulation.models.protocol import AnyModel
from sweep.simulation.streams import Streams, stream

MAX_ATTEMPTS = 100
# A fixed matrix may replace each host this often, unless none of its first hosts is viable.
MATRIX_REPLACEMENTS = 100
MATRIX_FIRST_HOSTS = 1000
# Following a large community's hosts to divergence is slow. So an attempt in which many hosts
# diverge is charged its species times arcs. Once a network's charges reach the limit, a further
# attempt is made only if a guess at a few of its hosts gives it a chance.
MANY_DIVERGED = 16
SCREEN_AFTER = 150_000
HOSTS_SCREENED = 32


class Attempt(NamedTuple):
    """One try at a network: a community, and the cohort that was found for it.

    If it failed, `hosts` is None, and the counts are as far as it got.
    """

    network: int
    number: int  # The first attempt is 1.
    streams: Streams
    community: object
    hosts: Hosts | None
    equilibrium: Outcome
    counts: dict[str, int]  # The hosts that were tried, replaced, unsettled and diverged.


def find_cohorts(model: AnyModel, seed: int, networks: Sequence[int]) -> Iterator[Attempt]:
    """Yield each network's last attempt as it ends, so those that are redrawn come later."""
    pending = list(networks)
    charges = dict.fromkeys(networks, 0)
    last_charged: dict[int, Attempt] = {}
    for number in range(1, MAX_ATTEMPTS + 1):
        streams_of_each = [partial(stream, seed, network, number) for network in pending]
        drawn = zip(pending, streams_of_each, model.draw(streams_of_each), strict=True)
        pending = []
        for network, streams, community in drawn:
            if charges[network] >= SCREEN_AFTER and _looks_hopeless(model, community, streams):
                attempt = last_charged[network]._replace(number=number)
            else:
                attempt = _fill_cohort(model, community, streams, network, number)
            if attempt.hosts is not None or number == MAX_ATTEMPTS:
                yield attempt
                continue
            pending.append(network)
            if attempt.counts["diverged"] >= MANY_DIVERGED:
                last_charged[network] = attempt
                charges[network] += model.species * model.settings.community.arcs
        if not pending:
            return


def _looks_hopeless(model: AnyModel, community: object, streams: Streams) -> bool:
    """Return whether so many of the first hosts seem to diverge that the attempt would fail."""
    settings = model.settings
    if settings.community.matrix or settings.hosts.count < HOSTS_SCREENED:
        return False
    habitats = np.arange(HOSTS_SCREENED) % settings.hosts.habitats
    hosts = Candidates(model, community, streams).take(habitats)
    return bool(model.seem_to_diverge(hosts).mean() > 1 / 3)  # A quarter would fail the attempt.


def _fill_cohort(
    model: AnyModel, community: object, streams: Streams, network: int, number: int
) -> Attempt:
    """Settle the first hosts, and give each failed one's place to the next viable one in line."""
    size = model.settings.hosts.count
    is_matrix = model.settings.community.matrix is not None
    most_replaced = MATRIX_REPLACEMENTS * size if is_matrix else size // 3

    candidates = Candidates(model, community, streams)
    habitat = np.arange(size) % model.settings.hosts.habitats
    hosts = candidates.take(habitat)
    equilibrium = model.settle_or_give_up(hosts, most_replaced)
    vacant = model.failed(hosts, equilibrium).nonzero()[0]
    tally = _tally(equilibrium.status)
    unfinished = tally[HostStatus.UNFINISHED]
    tried = size - unfinished
    replaced = len(vacant)
    diverged = tally[HostStatus.DIVERGED]

    while vacant.size and replaced <= most_replaced and not unfinished:
        viable = size - len(vacant)
        if is_matrix and not viable and replaced >= MATRIX_FIRST_HOSTS:
            break
        # One habitat is filled at a time, from about as many spare hosts as that will take.
        places = vacant[habitat[vacant] == habitat[vacant[0]]]
        expected = len(places) * (viable + replaced + 1) // (viable + 1)
        batch = min(expected + 8, max(size, MATRIX_FIRST_HOSTS))
        spares = candidates.take(habitat[places[0]].repeat(batch))
        outcome = model.settle(spares)
        chosen = np.flatnonzero(~model.failed(spares, outcome))[: len(places)]

        # Spare hosts beyond the last one that was needed are not counted.
        used = int(chosen[-1]) + 1 if len(chosen) == len(places) else batch
        tried += used
        replaced += used - len(chosen)
        diverged += _tally(outcome.status[:used])[HostStatus.DIVERGED]

        filled = places[: len(chosen)]
        hosts[filled] = spares[chosen]
        equilibrium.state[filled] = outcome.state[chosen]
        equilibrium.status[filled] = outcome.status[chosen]
        vacant = np.setdiff1d(vacant, filled, assume_unique=True)
        tally = _tally(equilibrium.status)

    counts = {
        "tried": tried,
        "replaced": min(replaced, most_replaced + 1),
        "unsettled": tally[HostStatus.UNSETTLED],
        "diverged": diverged,
    }
    has_failed = vacant.size or unfinished or replaced > most_replaced
    cohort = None if has_failed else hosts
    return Attempt(network, number, streams, community, cohort, equilibrium, counts)


def _tally(statuses: Array) -> list[int]:
    """Return how many hosts have each HostStatus."""
    return list(np.bincount(statuses, minlength=len(HostStatus)).tolist())
