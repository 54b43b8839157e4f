"""What sampling times and larger neighbours add to a scenario's cost, on one core.

Usage: benchmarks/run scaling

Each figure is a whole `sweep.run` with all detail stored, on a cluster that is already running.
"""

import tempfile
from functools import partial
from pathlib import Path

from distributed import Client
from timing import best_seconds, use_one_core

import sweep
from sweep.engine.cluster import local_cluster

NETWORKS = 2048
SMALL, LARGE = "[scenarios.small]\n", "[scenarios.large]\nhosts.count = 3000\n"
STUDIES = {
    "one time": "times = [175]",
    "twenty times": f"times = {[8.75 * k for k in range(1, 21)]}",
    "small": SMALL,
    "large": LARGE,
    "together": SMALL + LARGE,
}


def run(client: Client, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(f"networks = {NETWORKS}\n{text}")
        sweep.run(study, f"{folder}/study.zarr", client=client, progress=False)


def main() -> None:
    use_one_core()
    with local_cluster(1) as client:
        seconds = best_seconds({name: partial(run, client, t) for name, t in STUDIES.items()}, 3)
    for name, time in seconds.items():
        print(f"{name}: {time / NETWORKS * 1e3:.2f} ms a network")
    print(f"twenty times over one: {seconds['twenty times'] / seconds['one time']:.2f}")
    print(f"together over apart: {seconds['together'] / (seconds['small'] + seconds['large']):.2f}")


if __name__ == "__main__":
    main()
