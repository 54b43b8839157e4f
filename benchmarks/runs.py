"""Starting, planning and whole runs, at the usual size and at ten times that in each direction.

`sweep` has its driver, scheduler and worker on the one core, and stores all detail. The plain
script calls `odeint` once a host, and neither redraws nor stores.
"""

import math
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from scipy import stats
from scipy.integrate import odeint
from timing import SEED, Sample, command, print_row, python, race, row, scratch_folder, use_one_core

import sweep
from sweep.engine.pilot import MAX_TRIALS

USUAL = {"hosts": 300, "species": 10, "networks": 1000, "times": 1, "scenarios": 1}
IMPORTS = python("import scipy.integrate, scipy.stats")
rng = np.random.default_rng(SEED)


def slope(n, _, growth, effects):
    return n * (growth + effects @ n)


def plain_network(hosts, species, times):
    """One network's F1 at each time, as a researcher would write it."""
    strength, arcs = np.zeros((species, species)), 2 * species
    cells = rng.choice(np.flatnonzero(1 - np.eye(species)), arcs, replace=False)
    strength.flat[cells] = rng.normal(0.25, 0.1, arcs).clip(-0.5, 0.5) * (-1) ** np.arange(arcs)
    growth, capacity, initial = rng.uniform(0.05, 0.1, species), *rng.random((2, species))
    tables, when = np.empty((times, hosts, species)), np.linspace(0, 175, times + 1)
    for host in range(hosts):
        alpha = strength * rng.lognormal(0, 0.25, strength.shape) - np.diag(1 / capacity)
        arguments = growth, growth[:, None] * alpha
        tables[:, host] = odeint(slope, initial, when, arguments, rtol=1e-6)[1:]
    for table in tables + rng.uniform(-0.01, 0.01, tables.shape):
        precision = np.linalg.inv(np.cov(table.T))
        pairs, freedom = np.triu_indices(species, 1), hosts - species
        r = (-precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision))))[pairs]
        p = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom)
        edge = np.sign(r) * (stats.false_discovery_control(p) <= 0.05)
        right = (edge * strength[pairs] > 0) | (edge * strength.T[pairs] > 0)
        missed = (edge == 0) & ((strength[pairs] != 0) | (strength.T[pairs] != 0))
        yield 2 * right.sum() / (right.sum() + np.count_nonzero(edge) + missed.sum())


def plain(hosts, species, networks, times, scenarios, start=None):
    """Scaled up from some networks, since they differ in cost."""
    some = min(8, math.ceil(networks * scenarios))

    def job():
        return [[*plain_network(hosts, species, times)] for _ in range(some)]

    return Sample(job, networks * scenarios / some, start)


def study(hosts, species, networks, times, scenarios):
    when = np.linspace(0, 175, times + 1)[1:].tolist()
    Path("study.toml").write_text(
        f"seed = {SEED}\nnetworks = {networks}\ntimes = {when}\n"
        f"hosts.count = {hosts}\ncommunity = {{ species = {species}, arcs_per_species = 2 }}\n"
        'dynamics.on_extinction = "keep"\n'
        f"vary.hosts.interaction_sd = {np.linspace(0.25, 0.2, scenarios).tolist()}"
    )
    return "study.toml"


def in_python(size):
    shutil.rmtree("results", ignore_errors=True)
    sweep.run(study(**size), workers=1, progress=False)


def as_command(size, peaks):
    """It adds the largest resident memory of the driver, and of its worker, to `peaks`."""
    shutil.rmtree("results", ignore_errors=True)
    line = [sys.executable, "-m", "sweep", "run", study(**size), "--workers=1"]
    driver, seen = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), {}
    while driver.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            for process in (driver, *driver.children()):
                status = Path(f"/proc/{process.pid}/status").read_text()
                seen[process.pid] = int(status.partition("VmHWM:")[2].split()[0]) // 1024
        time.sleep(0.05)
    assert driver.returncode == 0
    peaks.append(f"{seen.pop(driver.pid)} + {max(seen.values())} MiB")


def whole_runs():
    for name in (None, *USUAL):
        size, peaks = USUAL | ({name: 10 * USUAL[name]} if name else {}), []
        times = {
            "command": [race(partial(as_command, size, peaks), plain(**size, start=IMPORTS))],
            "python": [race(partial(in_python, size), plain(**size))],
        }
        feature = f"A run, 10 × the {name}" if name else "A run of 1000 networks"
        print_row(feature, peaks[-1], "SciPy script", times)


def planning(scenarios):
    """For its estimate, the peer times one network in each of as many scenarios as we try."""
    file = study(**USUAL | {"scenarios": scenarios})
    return command("plan", file, "--store", "none"), plain(300, 10, 1, 1, MAX_TRIALS, start=IMPORTS)


def main():
    for name, ours in {
        "`sweep --help`": command("--help"),
        "`sweep list`": command("list"),
    }.items():
        row(f"Start-up: {name}", "", "Importing SciPy", command=[(ours, IMPORTS)])
    in_python(USUAL)  # It may compile.
    sizes = "100 scenarios; 1000"
    row("`sweep plan`", sizes, "SciPy script", command=map(planning, (100, 1000)))
    whole_runs()


if __name__ == "__main__":
    use_one_core()
    with scratch_folder():
        main()
