"""How runs scale: with networks, scenarios and workers, and in a bucket.

Usage: benchmarks/run clusters [PART ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
from distributed import Client
from timing import best_seconds

import sweep
from sweep.engine import backlog
from sweep.engine.cluster import local_cluster
from sweep.engine.compute import perform
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.study.load import load

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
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
    """Run a scheduler and two workers, and give the scheduler's process and address."""
    with scheduler() as (process, address), worker(address), worker(address):
        yield process, address


def memory() -> None:
    """Print the peak memory of the driver and the scheduler, for a large and a huge study."""
    with separate_processes() as (process, address):
        for networks in (100_000, 1_000_000):
            study(f"networks = {networks}\ndetail = 0\nhosts.count = 30")
            code = f"client = distributed.Client({address!r})\n"
            code += f"sweep.run('study.toml', '{networks}.zarr', client=client, progress=False)"
            driver = psutil.Popen([sys.executable, "-c", f"import distributed, sweep\n{code}"])
            peaks = [0, 0]
            while driver.poll() is None:
                with suppress(psutil.Error):
                    peaks[0] = max(peaks[0], driver.memory_info().rss)
                    peaks[1] = max(peaks[1], process.memory_info().rss)
                time.sleep(0.2)
            assert driver.returncode == 0
            print(
                f"{networks:,} networks: driver and scheduler, MB:",
                *(peak // 10**6 for peak in peaks),
            )


def scenarios() -> None:
    """Time planning and opening a study of 10,000 scenarios."""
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
    """Print how much faster two workers are than one."""
    with local_cluster(1) as one, local_cluster(2) as two:
        jobs = {
            n: partial(run, client, "networks = 20_480") for n, client in (("1", one), ("2", two))
        }
        seconds = best_seconds(jobs, 3)
    print(f"two workers over one: {seconds['1'] / seconds['2']:.2f}")


def bucket() -> None:
    """Compare runs into a local S3 server with runs into a folder, and time reads from it."""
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


def answer_at_once(seconds: float, pieces) -> None:
    """In a worker: give every block the results of one real block, and claim that one's time."""
    from sweep.engine import worker as module

    def pretend(block, *_):
        copies = [replace(p, networks=block.networks, results=deepcopy(p.results)) for p in pieces]
        return module.BlockReport(copies, [], seconds)

    module._compute_and_write = pretend


def many_scenarios() -> None:
    """The driver's processor time for 1024 networks, as one scenario and as 512."""
    texts = {
        "1 scenario": "networks = 1024\nhosts.count = 300",
        "512 scenarios": f"networks = 2\nvary.hosts.count = {[*range(44, 556)]}",
    }
    with separate_processes() as (_, address), Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        run(client, texts["1 scenario"])
        for name, text in texts.items():
            driver, start = time.process_time(), time.perf_counter()
            sweep.run(study(text), f"{name}.zarr", client=client, progress=False)
            driver, wall = time.process_time() - driver, time.perf_counter() - start
            print(f"{name}: the driver works for {driver:.2f} s of {wall:.2f} s")


def overhead() -> None:
    """The driver and scheduler flat out, with blocks sent alone, and joined as for 1000 workers."""
    for name, text in {
        "Pinto": "",
        "Pinto with 3000 hosts": "hosts.count = 3000",
        "Berry and Widder": 'extends = "berry-widder-standard"',
    }.items():
        plan = Plan(load(study(f"detail = 0\nnetworks = 1024\n{text}")), Location.of("none"))
        block = next(iter(plan.blocks))
        (seconds,) = best_seconds({"": lambda block=block: [*perform(block)]}, 3).values()
        pieces = [piece for part in perform(block) for piece in part.encoded.pieces]
        with (
            separate_processes() as (process, address),
            Client(address, set_as_default=False) as client,
        ):
            client.wait_for_workers(2)
            client.run(answer_at_once, seconds, pieces)
            for label, threads, blocks in [("alone", 1, 1000), ("joined", 1000, 10_000)]:
                processes = psutil.Process(), process
                before = [sum(p.cpu_times()[:2]) for p in processes]
                per_thread = backlog.SECONDS_PER_THREAD * threads / 2
                with patch.multiple(backlog, SECONDS_PER_THREAD=per_thread, LEAST_SECONDS=0):
                    run(client, f"detail = 0\nnetworks = {len(block.networks) * blocks}\n{text}")
                driver, central = (
                    (sum(p.cpu_times()[:2]) - b) / blocks
                    for p, b in zip(processes, before, strict=True)
                )
                print(
                    f"{name}, {label}, ms a block: worker {seconds * 1e3:.0f}, driver "
                    f"{driver * 1e3:.2f}, scheduler {central * 1e3:.2f}; "
                    f"workers at 90%: {seconds / max(driver, central) / 0.9:.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (scenarios, many_scenarios, workers, bucket, overhead, memory)
    }
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or parts:
            parts[name]()
