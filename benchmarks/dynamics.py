"""Each kind of dynamics, beside numbalsoda in a compiled loop or SciPy, at a tolerance of 1e-6."""

import warnings
from functools import partial
from pathlib import Path

import numba
import numbalsoda
import numpy as np
from scipy.integrate import odeint
from timing import SEED, Sample, row, scratch_folder, use_one_core

import sweep
from sweep.simulation.cohorts import find_cohorts
from sweep.simulation.keystones import keystone_variables
from sweep.simulation.models.glv.equation import feedback_among
from sweep.simulation.models.glv.equilibrium import settle
from sweep.simulation.models.protocol import load_model
from sweep.simulation.sampling import sample
from sweep.study.load import load

EXTINCT = 1e-3


@numba.cfunc(numbalsoda.lsoda_sig, fastmath=True)
def slope(_, n, change, data):
    """`data` has the two sizes, r, -r / K, and then each arc's target, source and effect."""
    species, arcs = int(data[0]), int(data[1])
    for i in range(species):
        change[i] = data[2 + i] + data[2 + species + i] * n[i]
    for at in range(2 + 2 * species, 2 + 2 * species + 3 * arcs, 3):
        change[int(data[at])] += data[at + 2] * n[int(data[at + 1])]
    for i in range(species):
        change[i] *= n[i]


def packed(hosts):
    targets, sources = hosts.arcs.targets, hosts.arcs.sources
    arcs = np.broadcast_arrays(targets, sources, hosts.alpha * hosts.growth[:, targets])
    sizes = np.tile([hosts.arcs.species, len(targets)], (len(hosts), 1))
    by_arc = np.stack(arcs, axis=-1).reshape(len(hosts), -1)
    return np.hstack([sizes, hosts.growth, -hosts.growth / hosts.capacity, by_arc])


@numba.njit
def through(address, data, initial, spans, noise):
    """The solver starts anew after each span, as it must at an event."""
    for m in range(len(data)):
        state = initial[m]
        for span in spans:
            times = np.array([0, span])
            state = numbalsoda.dop853(address, state, times, data[m], 1e-6, 1e-9)[0][1]
            if noise:
                state *= np.exp(noise * np.random.standard_normal(len(state)))  # noqa: NPY002


def until_still(hosts):
    """LSODA with the exact Jacobian, in spans that double until nothing that matters moves.

    These sites are stiff, and numbalsoda, which takes no Jacobian, is slower.
    """
    for host, present in enumerate(hosts.initial > 0):
        growth, state = hosts.growth[host, present], hosts.initial[host, present]
        effects = growth[:, None] * feedback_among(hosts, host, present)
        options = {"args": (growth, effects), "rtol": 1e-6, "atol": 1e-9, "mxstep": 100_000}
        for span in 100 * 2.0 ** np.arange(20):
            state = odeint(dense_slope, state, [0, span], Dfun=jacobian, **options)[-1]
            state = state.clip(min=1e-12)
            net = 1 + effects @ state / growth
            is_still = np.where(state < EXTINCT / 10, net < 0, np.abs(net) < 1e-6).all()
            if is_still or not np.isfinite(state).all():  # On a few sites it fails.
                break


def dense_slope(n, _, growth, effects):
    return n * (growth + effects @ n)


def jacobian(n, _, growth, effects):
    return np.diag(growth + effects @ n) + n[:, None] * effects


def drawn(study, count, **changes):
    model = load_model(load(study, changes).scenarios[0].settings)
    return model, list(find_cohorts(model, SEED, range(count)))


def disturbed(changes, time, spans, hosts):
    model, networks = drawn("study.toml", 4, **changes, **{"hosts.count": hosts}, times=time)
    state, noise = np.empty((1, hosts, 10)), model.settings.dynamics.process_noise
    ready = [(packed(one.hosts[:100]), one.hosts.initial[:100]) for one in networks]

    def ours():
        for one in networks:
            sample(model, one.hosts, one.equilibrium.state, np.array([time]), one.streams, state)

    def theirs():
        for data, initial in ready:
            through(slope.address, data, initial, np.array(spans, float), noise)

    theirs()
    return ours, Sample(theirs, hosts / 100)


def equilibria(species, networks, dense):
    _, found = drawn("berry-widder-standard", networks, **{"community.species": species})
    everyone = [one.hosts for one in found]
    theirs = Sample(lambda: [until_still(hosts[:1]) for hosts in everyone], 100)
    if not dense:
        return lambda: [settle(hosts) for hosts in everyone], theirs
    arrays = [(h.growth, h.capacity, h.arcs.matrix(h.alpha), h.initial) for h in everyone]
    return lambda: [sweep.integrate(*own, np.inf, status=True) for own in arrays], theirs


def removals(species):
    model, (one,) = drawn("berry-widder-standard", 1, **{"community.species": species})
    state = one.equilibrium.state
    there = np.argwhere(state >= EXTINCT)
    host, removed = np.random.default_rng(SEED).choice(there, 10).T
    without = one.hosts[host]
    without.initial[:] = (state * (state >= EXTINCT))[host]
    without.initial[range(10), removed] = 0
    truth = model.truth(one.community, one.hosts, state)
    ours = partial(keystone_variables, model, one.hosts, one.equilibrium, truth)
    return ours, Sample(partial(until_still, without), len(there) / 10)


def main():
    peer = "numbalsoda DOP853"
    for name, changes, time, spans in (
        ("Process noise", {"dynamics.process_noise": 0.03}, 175.0, [1] * 175),
        (
            "Perturbation",
            {"dynamics.perturbation": {"start": 90, "duration": 40}},
            175.0,
            [90, 40, 45],
        ),
        ("Sampling window", {"dynamics.sampling_window": 60}, 175.0, [175]),
    ):
        contests = (disturbed(changes, time, spans, hosts) for hosts in (300, 3000))
        row(f"{name}, 4 networks", "300 hosts; 3000", peer, in_a_run=contests)
    row(
        "Equilibria of 100 sites",
        "40 × 110 species; 1 × 1100",
        "SciPy LSODA",
        in_a_run=(equilibria(*size, dense=False) for size in ((110, 40), (1100, 1))),
        python=(equilibria(*size, dense=True) for size in ((110, 40), (1100, 1))),
    )
    row(
        "Keystones of 100 sites",
        "60 species; 600",
        "SciPy LSODA",
        in_a_run=map(removals, (60, 600)),
    )


if __name__ == "__main__":
    use_one_core()
    warnings.simplefilter("ignore")
    with scratch_folder():
        Path("study.toml").touch()  # The defaults are Pinto's.
        main()
