"""Berry and Widder's sites on one core: equilibria beside LSODA's, and how their cost grows.

Usage: benchmarks/run equilibria
"""

import time
from functools import partial

import numpy as np
from scipy.integrate import odeint
from timing import best_seconds, use_one_core

import sweep
from sweep.ecology.keystones import remove_each
from sweep.ecology.network import draw_networks, host_supply
from sweep.ecology.recruit import recruit
from sweep.ecology.solver.equilibrium import settle
from sweep.ecology.streams import stream
from sweep.study.load import load

NETWORKS, SEED, EXTINCT = 200, 1, 1e-3


def standard(**community):
    overrides = {f"community.{key}": value for key, value in community.items()}
    return load("berry-widder-standard", overrides).scenarios[0].settings


def cohorts(networks, **community):
    settings = standard(**community)
    each = [partial(stream, SEED, n, 1) for n in range(networks)]
    drawn = zip(draw_networks(settings.community, each), each, strict=True)
    return [host_supply(one, settings, streams)(np.zeros(100, int)) for one, streams in drawn]


def lsoda(host):
    """One site, with its exact Jacobian, in spans that double until nothing that matters moves."""
    present = host.initial[0] > 0
    growth, state = host.growth[0, present], host.initial[0, present]
    effects = growth[:, None] * host.feedback_among(0, present)
    for span in 100 * 2.0 ** np.arange(20):
        state = odeint(
            lambda n, _: n * (growth + effects @ n),
            state,
            [0, span],
            Dfun=lambda n, _: np.diag(growth + effects @ n) + n[:, None] * effects,
            rtol=1e-6,
            atol=1e-9,
            mxstep=100_000,
        )[-1].clip(min=1e-12)
        net = 1 + effects @ state / growth
        if np.where(state < EXTINCT / 10, net < 0, np.abs(net) < 1e-6).all():
            break
    whole = np.zeros(len(present))
    whole[present] = state
    return whole


def beside_lsoda():
    everyone = cohorts(NETWORKS)
    states = [settle(hosts)[0] for hosts in everyone]
    ours = dense = theirs = agree = 0
    for hosts, state in zip(everyone, states, strict=True):
        arrays = (hosts.growth, hosts.capacity, hosts.arcs.matrix(hosts.alpha), hosts.initial)
        jobs = {
            "sparse": partial(settle, hosts),
            "dense": partial(sweep.integrate, *arrays, np.inf),
        }
        seconds = best_seconds(jobs, 2)
        ours, dense = ours + seconds["sparse"] / 100, dense + seconds["dense"] / 100
        start = time.perf_counter()
        reached = lsoda(hosts[:1])
        theirs += time.perf_counter() - start
        agree += ((reached >= EXTINCT) == (state[0] >= EXTINCT)).all()
    print(f"LSODA: {theirs / NETWORKS * 1e3:.1f} ms a site; same survivors in {agree}/{NETWORKS}")
    for name, seconds in {"in a run": ours, "sweep.integrate": dense}.items():
        print(f"{name}: {seconds / NETWORKS * 1e6:.0f} µs a site, ratio {theirs / seconds:.0f}")


def by_size():
    for species, networks in {125: 160, 500: 80, 1250: 40}.items():
        everyone = cohorts(networks, species=species)
        (seconds,) = best_seconds({"": lambda all=everyone: [*map(settle, all)]}, 2).values()
        print(f"{species} species: {seconds / networks / 100 / (2 * species) * 1e9:.0f} ns an arc")


def remove_from_whole_hosts(hosts, state):
    for species in range(hosts.arcs.species):
        some = hosts[np.flatnonzero(state[:, species] >= EXTINCT)]
        some.initial[:] = (state * (state >= EXTINCT))[state[:, species] >= EXTINCT]
        some.initial[:, species] = 0
        settle(some)


def removals():
    for species, arcs in ((62, 2), (620, 2), (620, 1)):
        (hosts,) = cohorts(1, species=species, arcs_per_species=arcs)
        state, _ = settle(hosts)
        jobs = {
            "reached": partial(remove_each, hosts, state, EXTINCT, 1e-6),
            "whole": partial(remove_from_whole_hosts, hosts, state),
        }
        reached, whole = best_seconds(jobs, 3).values()
        print(
            f"keystones, {species} species with {arcs} arcs each: {reached * 1e3:.0f} ms, "
            f"{whole / reached:.1f} times as fast as settling whole sites"
        )


def hopeless():
    for density in (0.1, 0.2, 0.6):
        start = time.perf_counter()
        ends = list(recruit(standard(density=density), SEED, range(4), 1e-6))
        seconds, found = (time.perf_counter() - start) / 4, sum(bool(end.hosts) for end in ends)
        print(f"density {density}: {seconds:.1f} s a network, {found} of 4 found")


if __name__ == "__main__":
    use_one_core()
    for part in (beside_lsoda, by_size, removals, hopeless):
        part()
