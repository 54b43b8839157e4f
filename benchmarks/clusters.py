"""How runs scale: with networks, scenarios and workers, and in a bucket.

Usage: benchmarks/run clusters [PART ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
from distributed import Client
from timing import best_seconds

import sweep
from sweep.engine import backlog
from sweep.engine.cluster import local_cluster
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.study.load import load

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dask_programs import scheduler, worker
from servers import KEY, SECRET, free_port, new_prefix, seaweedfs


def study(text: str) -> Path:
    Path("study.toml").write_text(text)
    return Path("study.toml")


def run(client: Client, text: str, store=None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sweep.run(study(text), store() if store else folder, client=client, progress=False)


@contextmanager
def separate_processes():
    """Gives the scheduler's process and address."""
    with scheduler() as (process, address), worker(address), worker(address):
        yield process, address


def memory() -> None:
    with separate_processes() as (process, address):
        for networks in (100_000, 1_000_000):
            study(f"networks = {networks}\ndetail = 0\nhosts.count = 30")
            code = f"client = distributed.Client({address!r})\n"
            code += f"sweep.run('study.toml', '{networks}.zarr', client=client, progress=False)"
            driver = psutil.Popen([sys.executable, "-c", f"import distributed, sweep\n{code}"])
            peaks = [0, 0]
            while driver.poll() is None:
                with suppress(psutil.Error):
                    peaks = [*map(max, peaks, (p.memory_info().rss for p in (driver, process)))]
                time.sleep(0.2)
            assert driver.returncode == 0
            print(
                f"{networks:,} networks: driver and scheduler, MB:",
                *(peak // 10**6 for peak in peaks),
            )


def scenarios() -> None:
    grid = f"hosts.count = {[*range(20, 120)]}\nmeasurement.noise = {[n / 1e3 for n in range(100)]}"
    path = study(f"networks = 1\ndetail = 0\n[vary]\n{grid}")
    with local_cluster(2) as client:
        sweep.run(path, "grid.zarr", client=client, progress=False)
    command = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    jobs = {
        "planned": lambda: Plan(load(path, {"networks": 1000}), Location.of("none")).tasks,
        "sweep plan": lambda: command([sys.executable, "-m", "sweep", "plan", path]),
        "opened": lambda: sweep.open("grid.zarr"),
    }
    for name, seconds in best_seconds(jobs, 2).items():
        print(f"10,000 scenarios, {name}: {seconds:.1f} s")


def workers() -> None:
    with local_cluster(1) as one, local_cluster(2) as two:
        jobs = {
            n: partial(run, client, "networks = 20_480") for n, client in (("1", one), ("2", two))
        }
        seconds = best_seconds(jobs, 3)
    print(f"two workers over one: {seconds['1'] / seconds['2']:.2f}")


def bucket() -> None:
    port = free_port()
    os.environ |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    os.environ |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    with (
        tempfile.TemporaryDirectory() as folder,
        seaweedfs(folder, port),
        local_cluster(2) as client,
    ):
        for name, text in {
            "Pinto": "networks = 10_240",
            "Berry and Widder": 'extends = "berry-widder-standard"\nnetworks = 256',
        }.items():
            jobs = {
                "disk": partial(run, client, text),
                "s3": partial(run, client, text, new_prefix),
            }
            seconds = best_seconds(jobs, 3)
            print(f"{name}, all detail, S3 over disk: {seconds['s3'] / seconds['disk']:.2f}")
        url = new_prefix()
        run(client, "networks = 10_240", lambda: url)
        slices = {
            "one table": lambda: sweep.open(url).abundance.sel(scenario="base", network=17).load(),
            "mean F1": lambda: sweep.open(url).f1.mean("network").load(),
        }
        for name, seconds in best_seconds(slices, 3).items():
            print(f"opening it and reading {name}: {seconds:.2f} s")


def overhead() -> None:
    """Processor time, for tasks sent alone and in the bundles of a large cluster."""
    with (
        separate_processes() as (process, address),
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        pids = client.run(os.getpid).values()
        groups = [[psutil.Process()], [process], [*map(psutil.Process, pids)]]

        def used(text: str) -> list[float]:
            before = [sum(sum(p.cpu_times()[:2]) for p in group) for group in groups]
            run(client, text)
            return [
                sum(sum(p.cpu_times()[:2]) for p in g) - b
                for g, b in zip(groups, before, strict=True)
            ]

        for name, text, block, tasks in [
            ("Pinto", "", 256, 320),
            (
                "Berry and Widder",
                'extends = "berry-widder-standard"\ninference.test = "analytic"\n',
                16,
                320,
            ),
        ]:
            used(f"{text}networks = 1\ndetail = 0")
            for label, seconds in {"alone": backlog.SECONDS_PER_THREAD, "bundled": 10}.items():
                with patch.object(backlog, "SECONDS_PER_THREAD", seconds):
                    driver, central, working = used(
                        f"networks = {block * tasks}\ndetail = 0\n{text}"
                    )
                print(
                    f"{name}, {label}, ms a task: driver {driver / tasks * 1e3:.2f}, scheduler "
                    f"{central / tasks * 1e3:.2f}, worker {working / tasks * 1e3:.0f}; "
                    f"workers at 90%: {working / max(driver, central) / 0.9:.0f}"
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scenarios, workers, bucket, overhead, memory)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()
