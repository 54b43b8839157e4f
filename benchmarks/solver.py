"""`sweep.integrate` beside numbalsoda and diffrax, to t = 175 on one core.

Each solver is timed at its fastest setting for which every host's error, as a share of its largest
abundance, is below 1e-5. The peers get their parameters ready packed, and code compiled for each
network's arcs. `sweep.integrate` is timed with its input checks, from dense matrices.
"""

# ruff: noqa: E402
from collections.abc import Callable
from functools import partial
from itertools import count

from timing import SEED, best_seconds, print_row, race, use_one_core

use_one_core()  # Before JAX counts the cores.

import diffrax
import jax
import numba
import numbalsoda
import numpy as np

import sweep
from sweep.arrays import Floats
from sweep.simulation.cohorts import find_cohorts
from sweep.simulation.hosts import HostStatus
from sweep.simulation.models.glv.trajectory import Effort, advance
from sweep.simulation.models.pairwise import PairwiseHosts
from sweep.simulation.models.protocol import RTOL, load_model
from sweep.study.settings import DEFAULTS

jax.config.update("jax_enable_x64", True)

END, ALLOWED_ERROR, NETWORKS = 175.0, 1e-5, 3
DENSITIES = {2: 1, 10: 1 / 4, 30: 1 / 6, 100: 2 / 99}  # Pinto's, and Berry and Widder's at 100.
TOLERANCES = 10 ** np.arange(-2.5, -9, -0.25)
Solve = Callable[[float, float], Floats]  # (rtol, atol) -> (host, species)


def ours(hosts: PairwiseHosts) -> Solve:
    arrays = hosts.growth, hosts.capacity, hosts.arcs.matrix(hosts.alpha), hosts.initial
    return lambda rtol, _: sweep.integrate(*arrays, [END], rtol)[0]


def packed(hosts: PairwiseHosts) -> tuple[Floats, Floats, Floats]:
    growth = hosts.growth
    return growth, -growth / hosts.capacity, hosts.alpha * growth[:, hosts.arcs.targets]


def numbalsoda_solver(
    method: Callable[..., tuple[Floats, bool]],
) -> Callable[[PairwiseHosts], Solve]:
    @numba.njit
    def loop(address: int, data: Floats, initial: Floats, rtol: float, atol: float) -> Floats:
        final, times = np.empty_like(initial), np.array([0, END])
        for m in range(len(final)):
            final[m] = method(address, initial[m], times, data[m], rtol, atol)[0][1]
        return final

    def prepare(hosts: PairwiseHosts) -> Solve:
        species, arcs = hosts.growth.shape[1], hosts.alpha.shape[1]
        targets, sources = np.array([hosts.arcs.targets, hosts.arcs.sources], np.uintp)

        @numba.cfunc(numbalsoda.lsoda_sig, fastmath=True)
        def slope(_: float, n: Floats, change: Floats, data: Floats) -> None:
            for i in range(species):
                change[i] = data[i] + data[species + i] * n[i]
            for arc in range(arcs):
                change[targets[arc]] += data[2 * species + arc] * n[sources[arc]]
            for i in range(species):
                change[i] *= n[i]

        data = np.hstack(packed(hosts))
        return lambda rtol, atol: loop(slope.address, data, hosts.initial, rtol, atol)

    return prepare


def diffrax_solver(method: diffrax.AbstractSolver, hosts: PairwiseHosts) -> Solve:
    targets, sources = hosts.arcs.targets, hosts.arcs.sources

    def slope(_: float, n: jax.Array, parameters: tuple[jax.Array, ...]) -> jax.Array:
        rate, crowding, effect = parameters
        return n * (rate + crowding * n).at[targets].add(effect * n[sources])

    def one(initial: jax.Array, parameters: object, rtol: float, atol: float) -> jax.Array:
        steps = diffrax.PIDController(rtol, atol)
        options = {"args": parameters, "stepsize_controller": steps, "throw": False}
        options["max_steps"] = 200  # Where a loose setting blows up, give up soon.
        term = diffrax.ODETerm(slope)
        return diffrax.diffeqsolve(term, method, 0.0, END, None, initial, **options).ys[0]

    solve = jax.jit(jax.vmap(one, (0, 0, None, None)))
    inputs = jax.device_put((hosts.initial, packed(hosts)))
    return lambda rtol, atol: np.asarray(solve(*inputs, rtol, atol))


def solve_all(solvers: list[Solve], rtol: float, atol: float) -> Floats:
    return np.array([solve(rtol, atol) for solve in solvers])


def error(states: Floats, exact: Floats) -> float:
    return float((np.abs(states - exact).max(axis=-1) / exact.max(axis=-1)).max())


def fastest_setting(
    solvers: list[Solve], exact: Floats, ratios: list[float]
) -> Callable[[], Floats]:
    accurate = {}
    for ratio in ratios:
        for rtol in TOLERANCES:
            job = partial(solve_all, solvers, rtol, rtol * ratio)
            if error(job(), exact) < ALLOWED_ERROR:
                accurate[str(ratio)] = job
                break
    seconds = best_seconds(accurate, rounds=2)
    return accurate[min(seconds, key=seconds.__getitem__)]


def share_of_peak(networks: list[PairwiseHosts]) -> float:
    """Our arithmetic a second at the default tolerance, over that of a large matrix product.

    A step takes about 170 operations a species and 20 an arc. Lanes that idle do not count.
    """
    operations = 0
    for hosts in networks:
        steps = len(hosts)
        for limit in count(1):  # Each host that this limit stops takes one more step.
            outcome = advance(hosts, np.full((len(hosts), 1), END), effort=Effort(most_steps=limit))
            unfinished = np.count_nonzero(outcome.status == HostStatus.UNFINISHED)
            if not unfinished:
                break
            steps += unfinished
        operations += steps * (170 * hosts.arcs.species + 20 * hosts.alpha.shape[1])
    square = np.ones((1500, 1500))
    own, product = race(
        partial(solve_all, [ours(hosts) for hosts in networks], RTOL, 0), lambda: square @ square
    )
    return operations / own / (2 * len(square) ** 3 / product)


def contest(species: int, hosts: int) -> tuple[float, float, str, float]:
    """Our seconds, the best peer's with its name, and our share of the peak."""
    peers = {
        "numbalsoda DOP853": numbalsoda_solver(numbalsoda.dop853),
        "numbalsoda LSODA": numbalsoda_solver(numbalsoda.lsoda),
        "diffrax Tsit5": partial(diffrax_solver, diffrax.Tsit5()),
        "diffrax Dopri8": partial(diffrax_solver, diffrax.Dopri8()),
    }
    changes = {"community.species": species, "community.density": DENSITIES[species]}
    settings = DEFAULTS.changed(changes | {"hosts.count": hosts})
    networks = [drawn.hosts for drawn in find_cohorts(load_model(settings), SEED, range(NETWORKS))]
    solvers = {name: list(map(prepare, networks)) for name, prepare in peers.items()}
    exact = solve_all(solvers["numbalsoda DOP853"], 1e-12, 1e-14)

    jobs = {name: fastest_setting(s, exact, [1, 0.1, 1e-3]) for name, s in solvers.items()}
    jobs["sweep"] = fastest_setting(list(map(ours, networks)), exact, [0])
    seconds = best_seconds(jobs, rounds=7)
    best = min(peers, key=seconds.__getitem__)
    return seconds["sweep"] / NETWORKS, seconds[best] / NETWORKS, best, share_of_peak(networks)


def main() -> None:
    for species in DENSITIES:
        results = [contest(species, hosts) for hosts in (300, 3000)[: 1 + (species == 10)]]
        sizes = "; ".join(("300 hosts", "3000")[: len(results)])
        times = {"python": [result[:2] for result in results]}
        feature = f"`integrate`, {species} species, at {results[0][3]:.0%} of peak"
        print_row(feature, sizes, results[0][2], times)


if __name__ == "__main__":
    main()
