"""`sweep.integrate` beside numbalsoda, diffrax and SciPy, to t = 175 on one core.

Usage: benchmarks/run solver [SEED] [HOSTS]

Each solver is timed at its fastest setting for which every host's error, as a share of its largest
abundance, is below 1e-5. The peers get their parameters ready packed, and code compiled for each
network's arcs. `sweep.integrate` is timed with its input checks, from dense matrices.
"""

# ruff: noqa: E402
import sys
from collections.abc import Callable
from functools import partial

from timing import best_seconds, use_one_core

use_one_core()  # Before JAX counts the cores.

import diffrax
import jax
import numba
import numbalsoda
import numpy as np
from scipy.integrate import odeint

import sweep
from sweep.arrays import Floats, Indices
from sweep.ecology.recruit import recruit
from sweep.ecology.solver.hosts import Hosts
from sweep.study.settings import DEFAULTS

jax.config.update("jax_enable_x64", True)

END, ALLOWED_ERROR, NETWORKS = 175.0, 1e-5, 5
DENSITIES = {2: 1, 10: 1 / 4, 30: 1 / 6, 100: 2 / 99}  # Pinto's, and Berry and Widder's at 100.
TOLERANCES = 10 ** np.arange(-2.5, -9, -0.25)
Solve = Callable[[float, float], Floats]  # (rtol, atol) -> (host, species)


def ours(hosts: Hosts) -> Solve:
    arrays = hosts.growth, hosts.capacity, hosts.arcs.matrix(hosts.alpha), hosts.initial
    return lambda rtol, _: sweep.integrate(*arrays, [END], rtol)[0]


def ends(hosts: Hosts) -> tuple[Indices, Indices]:
    return np.divmod(hosts.arcs.cells, hosts.arcs.species)


def packed(hosts: Hosts) -> tuple[Floats, Floats, Floats]:
    growth = hosts.growth
    return growth, -growth / hosts.capacity, hosts.alpha * growth[:, ends(hosts)[0]]


def numbalsoda_solver(method: Callable[..., tuple[Floats, bool]]) -> Callable[[Hosts], Solve]:
    @numba.njit
    def loop(address: int, data: Floats, initial: Floats, rtol: float, atol: float) -> Floats:
        final, times = np.empty_like(initial), np.array([0, END])
        for m in range(len(final)):
            final[m] = method(address, initial[m], times, data[m], rtol, atol)[0][1]
        return final

    def prepare(hosts: Hosts) -> Solve:
        species, arcs = hosts.growth.shape[1], hosts.alpha.shape[1]
        targets, sources = np.array(ends(hosts), np.uintp)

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


def diffrax_solver(method: diffrax.AbstractSolver, hosts: Hosts) -> Solve:
    targets, sources = ends(hosts)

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


def odeint_loop(hosts: Hosts) -> Solve:
    def slope(n: Floats, _: float, growth: Floats, effects: Floats) -> Floats:
        return n * (growth + effects @ n)

    each = list(
        zip(hosts.initial, hosts.growth, hosts.growth[..., None] * hosts.feedback(), strict=True)
    )
    return lambda rtol, _: np.array(
        [odeint(slope, initial, [0, END], tuple(rest), rtol=rtol)[1] for initial, *rest in each]
    )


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


def main(seed: int = 0, count: int = 300) -> None:
    peers = {
        "numbalsoda DOP853": numbalsoda_solver(numbalsoda.dop853),
        "numbalsoda LSODA": numbalsoda_solver(numbalsoda.lsoda),
        "diffrax Tsit5": partial(diffrax_solver, diffrax.Tsit5()),
        "diffrax Dopri8": partial(diffrax_solver, diffrax.Dopri8()),
    }
    for species, density in DENSITIES.items():
        changes = {"community.species": species, "community.density": density, "hosts.count": count}
        settings = DEFAULTS.changed(changes)
        networks = [drawn.hosts for drawn in recruit(settings, seed, range(NETWORKS), 1e-6)]
        solvers = {name: list(map(prepare, networks)) for name, prepare in peers.items()}
        exact = solve_all(solvers["numbalsoda DOP853"], 1e-12, 1e-14)

        jobs = {name: fastest_setting(s, exact, [1, 0.1, 1e-3]) for name, s in solvers.items()}
        jobs["sweep"] = fastest_setting(list(map(ours, networks)), exact, [0])
        jobs["sweep, default rtol"] = partial(solve_all, list(map(ours, networks)), 1e-6, 0)
        if species == 10:
            jobs["odeint loop"] = partial(solve_all, list(map(odeint_loop, networks)), 1e-6, 0)
        seconds = best_seconds(jobs, rounds=7)

        best_peer = min(seconds[name] for name in peers)
        print(f"\n{species} species, {settings.community.arcs} arcs, {count} hosts")
        print(
            f"  {'':22}{'rtol':>8}{'error':>9}{'µs a host':>11}{'× best peer':>13}{'× odeint':>10}"
        )
        for name, job in jobs.items():
            row = f"  {name:22}{job.args[1]:8.0e}{error(job(), exact):9.0e}"
            row += (
                f"{seconds[name] / NETWORKS / count * 1e6:11.2f}{best_peer / seconds[name]:13.2f}"
            )
            print(
                row + (f"{seconds['odeint loop'] / seconds[name]:10.0f}" if species == 10 else "")
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
