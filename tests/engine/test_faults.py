"""Each line of docs/reliability.md: cause the fault, and compare bits with an undisturbed run."""

import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from dask_programs import scheduler, worker
from stores import LONG, NETWORKS, assert_same_bits, chunks, done, kill, stamps, started, wait_for

import sweep
from sweep.engine.plan import Plan
from sweep.store import lease
from sweep.store.fence import Fence
from sweep.store.location import Location
from sweep.study.load import load

SMALL = """
networks = 300
times = [175]
estimators = ["partial-pearson", "pearson"]
inference.test = "analytic"
vary.measurement.noise = [0.01, 0.1]
"""


@pytest.fixture
def impatient(monkeypatch):
    """This process takes over from a dead run without the usual wait."""
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0)
    monkeypatch.setattr(lease, "WATCH_SECONDS", 0)


def assert_final_or_nan(store, whole):
    ours, theirs = sweep.open(store), sweep.open(whole)
    for name, networks in {
        "f1": slice(None),
        "tp": slice(None),
        "edge": slice(0, 3000, 97),
    }.items():
        seen = ours[name][:, networks].load()
        assert (seen.isnull() | (seen == theirs[name][:, networks])).all()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes(write, run, undisturbed, impatient, how):
    study, store = write(LONG), "store.zarr"
    with started("sweep", "run", study, "--store", store, "--workers", 1) as driver:
        wait_for(lambda: done(store))
        family = [driver, *driver.children(recursive=True)]
        listening = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        (os.killpg if how == signal.SIGINT else os.kill)(driver.pid, how)
        assert driver.wait(30) == (-how if how == signal.SIGKILL else 130)
        wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 30)
        assert "Traceback" not in driver.log()
    assert 0 < done(store) < NETWORKS
    assert Plan(load(study), Location.of(store)).networks == NETWORKS - done(store)
    run(LONG)
    assert_same_bits(store, undisturbed)


# It ends its process without warning, part of the way through one of its writes to a folder.
DIE_IN_A_WRITE = """
import itertools, os, pathlib
replace, calls = pathlib.Path.replace, itertools.count()
def die(staged, target):
    if next(calls) == {}:
        os.truncate(staged, staged.stat().st_size // 2)
        os._exit(9)
    return replace(staged, target)
pathlib.Path.replace = die
"""


def test_workers_that_are_killed_and_replaced_cost_nothing(write, undisturbed):
    write(LONG), write(DIE_IN_A_WRITE.format(8), "die.py")
    with ExitStack() as stack:
        _, address = stack.enter_context(scheduler())
        doomed = stack.enter_context(worker(address, "--preload", "die.py"))
        driver = stack.enter_context(started("sweep", "run", "study.toml", "--scheduler", address))
        assert doomed.wait(90) == 9
        with worker(address), worker(address):
            wait_for(lambda: done("results/study.zarr") > 1000)
        assert driver.poll() is None
        assert_final_or_nan("results/study.zarr", undisturbed)
        with worker(address), worker(address):
            assert driver.wait(90) == 0
    assert_same_bits("results/study.zarr", undisturbed)


def test_a_lost_scheduler_ends_the_run_with_its_results_kept(write, run, url, undisturbed):
    write(LONG)
    with ExitStack() as stack:
        process, address = stack.enter_context(scheduler())
        stack.enter_context(worker(address))
        driver = stack.enter_context(
            started("sweep", "run", "study.toml", "--scheduler", address, "--store", url)
        )
        wait_for(lambda: done(url))
        kill(process)
        assert driver.wait(60) == 1
        assert "connection to the scheduler was lost" in driver.log()
        assert "Traceback" not in driver.log()
    assert 0 < done(url) < NETWORKS
    run(LONG, url)
    assert_same_bits(url, undisturbed)


def test_a_driver_killed_at_random_writes_as_it_creates_fills_and_grows_a_store(write, run):
    script = "import sys, sweep, distributed, sweep.store.lease as lease\n{}"
    script += "lease.EXPIRY_SECONDS = lease.WATCH_SECONDS = 0\nclient = distributed.Client({!r})\n"
    script += "sweep.run('study.toml', 'store.zarr', set={}, client=client)"
    chance, small = random.Random(0), {"networks": 70, "estimators": "pearson"}
    run(SMALL, "whole.zarr", **small)
    run(SMALL, "whole.zarr")
    with scheduler() as (_, address), worker(address):
        for overrides in (small, {}):
            # Laying a store out takes about 40 writes, and storing its first results 30 more.
            for moment in (
                1,
                chance.randrange(2, 35),
                chance.randrange(45, 55),
                chance.randrange(15, 28),
            ):
                code = script.format(DIE_IN_A_WRITE.format(moment), address, overrides)
                assert subprocess.run([sys.executable, "-c", code], timeout=90).returncode == 9
                assert done("store.zarr") < 2 * 2 * 300
                assert (
                    sweep.open("store.zarr").f1.isnull().all(["rule", "time"])
                    <= (sweep.open("store.zarr").status == 0)
                ).all()
            subprocess.run(
                [sys.executable, "-c", script.format("", address, overrides)], check=True
            )
    assert_same_bits("store.zarr", "whole.zarr")


def test_a_driver_killed_at_random_moments_in_a_bucket(write, run, url, proxy, impatient):
    run(SMALL, "whole.zarr")

    def kill_at(moment, driver):
        puts = itertools.count()
        return lambda method, _: driver.kill() if method == "PUT" and next(puts) == moment else None

    for moment in random.Random(0).sample(range(3, 90), 3):
        store = f"{url}/{moment}"
        with started("sweep", "run", "study.toml", "--store", store, "--workers", 1) as driver:
            proxy.fault = kill_at(moment, driver)
            assert driver.wait(60) == -9
        run(SMALL, store)
        assert_same_bits(store, "whole.zarr")


def test_an_object_store_that_errs_stalls_and_goes_away(
    write, url, proxy, undisturbed, monkeypatch
):
    write(LONG)
    monkeypatch.setenv("SWEEP_STORE_TIMEOUT", "2")
    proxy.fail_at_random(0.15, *["503", "unanswered"] * 8, "stall")
    with started("sweep", "run", "study.toml", "--store", url) as driver:
        wait_for(lambda: any("abundance/c." in path for _, path in proxy.requests))
        flaky, proxy.fault = proxy.fault, lambda *_: "away"
        wait_for(lambda: "is not answering" in driver.log())
        time.sleep(6)
        proxy.fault = flaky
        assert driver.wait(180) == 0
    assert set(proxy.caused) == {"503", "unanswered", "stall", "away"}
    proxy.fault = lambda *_: None
    assert_same_bits(url, undisturbed)


def test_one_that_stays_away_ends_the_run(
    write, run, url, proxy, undisturbed, monkeypatch, impatient
):
    write(LONG)
    monkeypatch.setenv("SWEEP_STORE_PATIENCE", "2")
    with started("sweep", "run", "study.toml", "--store", url) as driver:
        wait_for(lambda: any("abundance/c." in path for _, path in proxy.requests))
        proxy.fault = lambda *_: "away"
        assert driver.wait(90) == 1
        assert "has not answered for" in driver.log()
        assert "Traceback" not in driver.log()
    proxy.fault = lambda *_: None
    run(LONG, url)
    assert_same_bits(url, undisturbed)


def test_a_full_disk(write, run, undisturbed, impatient):
    write(LONG), Path("disk").mkdir()
    small = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=12m small disk"
    if subprocess.run([*small, mount]).returncode and not os.environ.get("CI"):
        pytest.skip("this user may not mount a small disk")
    line = f"{mount} && {sys.executable} -m sweep run study.toml --store disk/store.zarr"
    full = subprocess.run(
        [*small, f"{line}; echo $?; cp -r disk/store.zarr ."], capture_output=True, text=True
    )
    assert full.stdout == "1\n"
    assert "No space left on device" in full.stderr
    assert "Traceback" not in full.stderr
    assert_final_or_nan("store.zarr", undisturbed)
    run(LONG)
    assert_same_bits("store.zarr", undisturbed)


def test_a_second_run_is_refused_and_a_reader_sees_only_final_values(
    write, command, store, undisturbed
):
    write(LONG)
    with started("sweep", "run", "study.toml", "--store", store, "--workers", 1) as driver:
        wait_for(lambda: done(store))
        with pytest.raises(sweep.InputError, match=f"another run .process {driver.pid} "):
            sweep.run("study.toml", store)
        assert done(store) < NETWORKS
        command("summary", store)
        while driver.poll() is None:
            assert_final_or_nan(store, undisturbed)
        assert driver.wait() == 0
    assert_same_bits(store, undisturbed)


def test_a_driver_that_wakes_after_it_was_replaced_changes_nothing(
    write, run, store, undisturbed, impatient
):
    # Its last block is short, so even its workers could do harm.
    line = ["run", write(LONG), "--store", store, "--workers", 1, "--set", "networks=2900"]
    with started("sweep", *line) as driver:
        wait_for(lambda: any("abundance/c." in key for key in chunks_so_far(store)))
        os.killpg(driver.pid, signal.SIGSTOP)
        run(LONG, store)
        os.killpg(driver.pid, signal.SIGCONT)
        assert driver.wait(60) == 1
        assert "no longer holds" in driver.log()
    assert_same_bits(store, undisturbed)


def chunks_so_far(store):
    location = Location.of(store)
    return (
        [e["path"] for e in location.request(lambda s: s.list("detail").collect())]
        if location.has_id_file()
        else []
    )


def test_a_write_held_up_at_its_last_step_cannot_land(store, monkeypatch, impatient):
    location = Location.of(store)
    location.create()
    step = (Fence, "_put") if location.is_remote else (Path, "replace")
    last_step, has_woken = getattr(*step), threading.Event()

    def sleep_through_a_takeover(*arguments):
        if not has_woken.is_set():
            has_woken.set()
            with lease.Lease(location) as successor:
                successor.write({"chunk": b"new"})
        return last_step(*arguments)

    with lease.Lease(location) as fence:
        fence.write({"chunk": b"old"})
        monkeypatch.setattr(*step, sleep_through_a_takeover)
        with pytest.raises(sweep.SweepError, match="no longer holds"):
            fence.write({"chunk": b"stale"})
    assert location.read("chunk") == b"new"


def spoil(store, key, how):
    location = Location.of(store)
    if how == "deleted":
        return location.delete(key)
    content = bytearray(location.read(key))
    content[len(content) // 2] ^= 4
    content = {"flipped": content, "truncated": location.read(key)[:-9], "emptied": b""}[how]
    return location.request(lambda objects: objects.put(key, bytes(content)))


@pytest.mark.parametrize("how", ["flipped", "truncated", "emptied", "deleted"])
@pytest.mark.parametrize("name", ["abundance", "edge", "f1", "attempts", "status", "scenario"])
def test_damage_is_never_data_and_is_repaired(write, client, run, name, how):
    run(SMALL)
    before = chunks("store.zarr")
    key = max(key for key in before if f"/{key}".rpartition("/")[0].endswith(f"/{name}"))
    spoil("store.zarr", key, how)
    if name != "scenario" and (name, how) != ("status", "deleted"):  # That reads as not run.
        with pytest.raises(sweep.SweepError, match=r"damaged chunk.*--verify"):
            sweep.open("store.zarr")[name].load()
    written = stamps("store.zarr")
    # Even a smaller study repairs all that the store held.
    fewer = {"networks": 1, "estimators": "partial-pearson"}
    sweep.run("study.toml", "store.zarr", set=fewer, client=client, verify=True, progress=False)
    assert chunks("store.zarr") == before
    rewritten = [file for file, stamp in stamps("store.zarr").items() if stamp != written.get(file)]
    recomputed = [
        file for file in rewritten if file.parent.name == "edge" and file.name != "zarr.json"
    ]
    assert (
        len(recomputed)
        == {"abundance": 2, "edge": 1, "f1": 4, "attempts": 8, "status": 4, "scenario": 0}[name]
    )


def test_verify_names_each_kind_of_damage(run, command, store):
    run(SMALL, store)
    before = chunks(store)
    keys = [min(key for key in before if part in key) for part in ("/edge/", "/p_value/", "mcc/")]
    keys.append(max(key for key in before if "status/" in key))
    for key, how in zip(keys, ("flipped", "deleted", "truncated", "deleted"), strict=True):
        spoil(store, key, how)
    lines = command("status", store, "--verify", status=1).stdout.splitlines()
    problems = ["corrupt or cut short", "missing"] * 2
    assert {f"{store}/{key} is {problem}" for key, problem in zip(keys, problems, strict=True)} == {
        *lines
    }
    command("run", "study.toml", "--store", store, "--verify")
    assert chunks(store) == before
    assert command("status", store, "--verify").stdout.endswith("No chunk is damaged.\nComplete.\n")


# The measurement of chosen networks fails, in a worker that has loaded this.
FAIL = """
import sweep.pipeline.observe as observe
from sweep.simulation.measurement import measure
def failing(state, measurement, streams, *rest):
    if {}:
        raise ZeroDivisionError("a planted fault")
    measure(state, measurement, streams, *rest)
observe.measure = failing
"""


def test_a_task_that_keeps_failing_is_recorded_spares_the_others_and_is_retried(
    write, run, command
):
    text = "networks = 600\n[vary]\nhosts.count = [200, 300]"
    run(text, "whole.zarr")
    write(FAIL.format("len(state) == 200 and streams.args[1] == 270"), "fail.py")
    with scheduler() as (_, address), worker(address, "--preload", "fail.py"):
        errors = command(
            "run", "study.toml", "--store", "store.zarr", "--scheduler", address, status=1
        ).stderr
    assert done("store.zarr") == 1200 - 256
    for words in (errors, command("status", "store.zarr").stdout):
        assert (
            "hosts.count=200, networks 256 to 511: network 270 failed with ZeroDivisionError"
            in words
        )
        assert eval(re.search(r"sweep\.replay\(.*\)", words)[0]).network == 270
    run(text)
    assert_same_bits("store.zarr", "whole.zarr")


def test_a_task_that_kills_its_workers_is_given_up(write, command):
    write("networks = 300\nhosts.count = 200")
    write(FAIL.format("streams.args[1] == 299 and __import__('os')._exit(1)"), "fail.py")
    unforgiving = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}
    with (
        scheduler(env=unforgiving) as (_, address),
        worker(address, "--preload", "fail.py", "--nanny"),
    ):
        errors = command("run", "study.toml", "--scheduler", address, status=1).stderr
    assert "networks 256 to 299: KilledWorker" in errors
    assert done("results/study.zarr") == 256


@pytest.mark.parametrize(
    "text",
    [
        "networks = 100_000\nhosts.count = 3000\ncommunity.density = 0",
        f"networks = 9\n[vary]\nhosts.count = {[*range(20, 420)]}",
    ],
)
def test_where_every_task_fails_the_run_stops_early(write, command, text):
    write(f"detail = 0\n{text}"), write(FAIL.format(True), "fail.py")
    with scheduler() as (_, address), worker(address, "--preload", "fail.py"):
        errors = command("run", "study.toml", "--scheduler", address, status=1).stderr
    assert int(re.search(r"(\d+) task.s. failed", errors)[1]) < 40
    assert "more were not tried" in errors


def test_a_run_cannot_write_to_a_store_that_was_made_anew(store):
    location = Location.of(store)
    location.create()
    with lease.Lease(location) as old:
        for key in ("runs/store", "runs/leases/1"):
            location.delete(key)
        shutil.rmtree(store, ignore_errors=True)
        location.create()
        with lease.Lease(location) as new:
            assert new.lease == old.lease
            for final in (False, True):
                with pytest.raises(sweep.SweepError, match="no longer holds"):
                    old.write({"chunk": b"stale"}, final=final)
    assert location.read("chunk") is None


def test_results_whose_manifest_is_lost_or_altered_are_never_adopted(run, store):
    run(SMALL, store, networks=3)
    location = Location.of(store)
    altered = location.read("zarr.json").replace(b'"seed": 0', b'"seed": 1')
    location.request(lambda objects: objects.put("zarr.json", altered))
    with pytest.raises(sweep.SweepError, match="does not match its checksum"):
        sweep.open(store)
    location.delete("zarr.json")
    with pytest.raises(sweep.SweepError, match="has lost the zarr"):
        run(SMALL, store, seed=7)


def test_a_repair_that_is_cut_short_is_finished_and_restores_metadata(run, client, command):
    run(SMALL)
    before = chunks("store.zarr")
    spoil("store.zarr", "attempts/c.0.0", "truncated")
    spoil("store.zarr", "mcc/zarr.json", "truncated")
    (lost := next(Path("store.zarr/detail").glob("*/edge/zarr.json"))).unlink()
    assert len(command("status", "store.zarr", "--verify", status=1).stdout.splitlines()) == 3
    line = ["run", "study.toml", "--store", "store.zarr", "--set", "networks=3", "--verify"]
    command(*line, "--scheduler", "tcp://127.0.0.1:1", status=1)
    run(SMALL, networks=3)
    command(*line)
    assert chunks("store.zarr") == before
    assert lost.exists()
    assert "No chunk is damaged" in command("status", "store.zarr", "--verify").stdout


def test_a_frozen_scheduler_counts_as_lost(write):
    script = "import sweep.engine.driver, sweep.cli.main\nsweep.engine.driver.SILENCE_SECONDS = 2\n"
    write(script + "sweep.cli.main.main()", "hasty.py"), write(SMALL)
    with (
        scheduler() as (process, address),
        started("hasty", "run", "study.toml", "--scheduler", address) as driver,
    ):
        wait_for(lambda: "Waiting for workers" in driver.log())
        process.suspend()
        assert driver.wait(60) == 1
        assert "connection to the scheduler was lost" in driver.log()
        assert "Traceback" not in driver.log()
