"""The explorer on stores of a million networks, in Chromium, beside xarray's own reduction.

Usage: benchmarks/run explorer

The scores are random numbers put straight into stores, which is quicker than simulating them.
Times run until the browser has painted. The last store is ten times as large, with the same slice.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import sweep
from sweep.store.layout import NETWORK_CHUNK
from sweep.store.location import Location
from sweep.store.writer import Piece, writing
from sweep.study.load import load

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser import Tab, chromium, exploring

# Networks, and the lengths of the axes. The first two are on x and colour, and the third is held.
SHAPES = [(1000, 25, 5, 8), (10_000, 20, 5, 1), (1_000_000, 1, 1, 1), (1000, 25, 5, 80)]
CHANGES = [("Scoring rule", "strongest"), ("Scoring rule", "strict"), ("Scoring rule", "either")]
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_ROOT = ("f1", "precision", "sensitivity", "specificity")


def make(folder: Path, networks: int, hosts: int, noises: int, levels: int) -> Path:
    study, store = folder / "study.toml", folder / "store.zarr"
    study.write_text(
        f"networks = {networks}\ndetail = 0\n[vary]\n"
        f"inference.level = {[(n + 1) / 1000 for n in range(levels)]}\n"
        f"measurement.noise = {[n / 100 for n in range(noises)]}\n"
        f"hosts.count = {[20 * (n + 1) for n in range(hosts)]}\n"
        '[figures.first]\nx = "hosts.count"\ncolour = "measurement.noise"\n'
    )
    generator = np.random.default_rng(0)
    with writing(Location.of(store), load(study)) as writer:
        for row in range(hosts * noises * levels):
            for start in range(0, networks, NETWORK_CHUNK):
                some = range(start, min(start + NETWORK_CHUNK, networks))
                counts = generator.integers(1, 22, (2, len(some), 1, 4))
                results = dict.fromkeys(_ROOT, counts[0] / counts.sum(axis=0))
                results |= dict.fromkeys(("attempts", "status"), np.ones(len(some)))
                writer.add(Piece(row, some, results))
            if row % 16 == 15:
                writer.flush()
        writer.flush()
    return store


def seconds(action, *arguments) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def with_xarray(store: Path) -> float:
    """The same means and errors, with no plot, from a Dataset that is already open."""
    f1 = sweep.cube(sweep.open(store)).f1.sel(rule="either", inference_level=0.001)
    start = time.perf_counter()
    f1 = f1.compute()
    f1.mean("network"), f1.std("network"), f1.count("network")
    return time.perf_counter() - start


def measure(browser, folder: Path, shape: tuple[int, ...]) -> None:
    store, start = make(folder, *shape), time.perf_counter()
    with exploring(store, errors=folder / "log") as url:
        started, tab = time.perf_counter() - start, Tab(browser, url)
        tab.context.unroute_all()
        first = seconds(tab.open)

        def change(title: str, label: str) -> None:
            tab.choose(title, label)
            tab.page.evaluate(_PAINTED)

        slices = statistics.median(seconds(change, *one) for one in CHANGES * 4)
        other = seconds(change, "Plot", "Distributions over networks")
        (server,) = (p for p in psutil.Process().children() if "explore" in p.cmdline())
        status = Path(f"/proc/{server.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        assert not tab.faults, tab.faults
        tab.context.close()
    plain = min(with_xarray(store) for _ in range(3))
    print(
        f"{np.prod(shape[1:]):,} scenarios of {shape[0]:,}: server up in {started:.1f} s, first "
        f"view {first:.1f} s, slice {slices * 1e3:.0f} ms, other plot {other * 1e3:.0f} ms, "
        f"peak {peak:.0f} MiB; xarray's numbers alone {plain * 1e3:.0f} ms"
    )


def main() -> None:
    with chromium() as browser:
        for shape in SHAPES:
            with tempfile.TemporaryDirectory() as folder:
                measure(browser, Path(folder), shape)


if __name__ == "__main__":
    main()
