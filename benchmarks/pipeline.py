"""The cost of each added network of Pinto's base case at t = 175, on one core.

Usage: benchmarks/run pipeline

`sweep` runs whole, with its driver, scheduler and worker on that one core, and stores everything.
Its cost is the difference between a long run and a short one. The plain script stores nothing.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.integrate import odeint
from timing import best_seconds, use_one_core

import sweep
from sweep.arrays import Floats

SPECIES, ARCS, HOSTS, END = 10, 22, 300, 175
PLAIN, SHORT, LONG = 20, 1024, 21_504


def slope(n: Floats, _: float, growth: Floats, effects: Floats) -> Floats:
    return n * (growth + effects @ n)


def plain_network(rng: np.random.Generator) -> float:
    """One network's F1, as a researcher would write it, but with no redrawing to slow it."""
    strength = np.zeros((SPECIES, SPECIES))
    cells = rng.choice(np.flatnonzero(1 - np.eye(SPECIES)), ARCS, replace=False)
    strength.flat[cells] = rng.normal(0.25, 0.1, ARCS).clip(-0.5, 0.5) * (-1) ** np.arange(ARCS)
    growth, capacity, initial = rng.uniform(0.05, 0.1, SPECIES), *rng.random((2, SPECIES))
    table = np.empty((HOSTS, SPECIES))
    for host in range(HOSTS):
        alpha = strength * rng.lognormal(0, 0.25, strength.shape) - np.diag(1 / capacity)
        arguments = growth, growth[:, None] * alpha
        table[host] = odeint(slope, initial, [0, END], arguments, rtol=1e-6)[1]
    table += rng.uniform(-0.01, 0.01, table.shape)

    precision = np.linalg.inv(np.cov(table.T))
    pairs, freedom = np.triu_indices(SPECIES, 1), HOSTS - SPECIES
    r = (-precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision))))[pairs]
    p = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom)
    edge = np.sign(r) * (stats.false_discovery_control(p) <= 0.05)
    right = (edge * strength[pairs] > 0) | (edge * strength.T[pairs] > 0)
    missed = (edge == 0) & ((strength[pairs] != 0) | (strength.T[pairs] != 0))
    return float(2 * right.sum() / (right.sum() + np.count_nonzero(edge) + missed.sum()))


def plain_script() -> None:
    rng = np.random.default_rng(0)
    for _ in range(PLAIN):
        plain_network(rng)


def run(interface: str, networks: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study, store = Path(folder, "study.toml"), f"{folder}/study.zarr"
        study.write_text(f"networks = {networks}\ntimes = [{END}]")
        if interface == "sweep.run":
            sweep.run(study, store, workers=1, progress=False)
        else:
            command = [sys.executable, "-m", "sweep", "run", study, "--store", store, "--workers=1"]
            subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    use_one_core()
    interfaces = ("sweep run", "sweep.run")
    jobs = {f"{i} {n}": partial(run, i, n) for i in interfaces for n in (SHORT, LONG)}
    seconds = best_seconds(jobs | {"plain": plain_script}, rounds=3)
    plain = seconds["plain"] / PLAIN
    print(f"plain script: {plain * 1e3:.0f} ms a network")
    for name in interfaces:
        each = (seconds[f"{name} {LONG}"] - seconds[f"{name} {SHORT}"]) / (LONG - SHORT)
        fixed = seconds[f"{name} {SHORT}"] - each * SHORT
        print(f"{name}: {each * 1e3:.2f} ms a network, {plain / each:.0f}×; {fixed:.1f} s a run")


if __name__ == "__main__":
    main()
