"""Functions that crash or hang, and local workers that are slow to come back, or never do."""

import ctypes
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from dask_programs import scheduler, worker
from distributed import Client
from stores import assert_same_bits, done, started, wait_for

import sweep
from sweep.catalog import plugins
from sweep.engine.pilot import estimate
from sweep.engine.run import plan_all
from sweep.simulation.streams import stream

STUDY = "networks = 300\nhosts.count = 200\nestimators = ['partial-pearson', 'frail']"


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})


def define_frail(faults):
    """`faults` says, by a table's first value, how the estimator fails on it."""

    @sweep.estimator("frail", "1")
    def frail(table, generator):
        print("Chatter must not be taken for a result.")
        if fault := faults.get(table[0, 0]):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            fault()
        r = np.corrcoef(table.T)
        return {"association": r, "edge": abs(r) > 0.2 + generator.random() / 10}


def test_a_crash_costs_that_estimator_that_network_and_nothing_else(run, write, command):
    class Panic(BaseException):
        pass

    def panic():
        raise Panic

    def interrupt():
        raise KeyboardInterrupt

    define_frail({})
    whole = run(STUDY, "whole.zarr").isel(scenario=0).load()
    faults = {
        3: interrupt,
        7: lambda: ctypes.string_at(0),
        8: lambda: os._exit(0),
        100: panic,
        101: lambda: np.empty(2**55),
        102: interrupt,
        255: os.abort,
        290: lambda: os.kill(os.getpid(), signal.SIGKILL),
    }
    define_frail({whole.abundance[n, 0, 0, 0].item(): fault for n, fault in faults.items()})
    # Nothing restarts these workers, so the run ends only if the second is spared.
    with (
        scheduler() as (_, address),
        worker(address) as first,
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(1)
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(
                sweep.run, "study.toml", "store.zarr", client=client, progress=False
            )
            first.wait(90)
            with worker(address) as second:
                failure = running.exception(90)
                assert second.poll() is None
    assert "8 estimate(s) failed" in str(failure)
    results = sweep.open("store.zarr").isel(scenario=0).load()
    assert np.argwhere(results.status.to_numpy() != 1).tolist() == [[n, 1] for n in faults]
    assert results.abundance.equals(whole.abundance)
    for name in ("f1", "association", "edge"):
        assert results[name].equals(whole[name].where(results.status == 1))
    report = command("status", "store.zarr").stdout
    assert "frail failed on 7 networks, first on 3, with " in report
    assert "frail failed on network 290, with Crash: its process died of" in report
    define_frail({})
    run(STUDY)
    assert_same_bits("store.zarr", "whole.zarr")


def test_with_no_crash_a_function_runs_in_the_worker_itself(run, client):
    sweep.estimator("frail", "1")(lambda table: os.getpid() * np.kron(np.eye(5), [[0, 1], [1, 0]]))
    processes = run(STUDY).association.sel(estimator="frail", species=0, partner=1)
    assert set(np.unique(processes)) <= set(client.run(os.getpid).values())


def test_a_topology_that_fails_or_crashes_costs_that_network(run, write):
    def define(faults):
        @sweep.topology("shaky", "1")
        def shaky(species, arcs, generator):
            place = generator.integers(2**16)
            faults.get(place, lambda: None)()
            return np.eye(species, k=1)

    text = "networks = 20\ncommunity = { topology = 'shaky', density = 0.1 }\nhosts.count = 50"
    define({})
    whole = run(text, "whole.zarr").isel(scenario=0).load()
    places = [stream(0, network, 1, "topology").integers(2**16) for network in (3, 4, 9)]
    faults = lambda: sys.exit(1), lambda: sweep.integrate(*[0] * 5), lambda: os._exit(1)
    define(dict(zip(places, faults, strict=True)))
    with pytest.raises(sweep.SweepError, match=r"network 3 failed with .*raised SystemExit"):
        sweep.run("study.toml", "store.zarr", workers=1, progress=False)
    results = sweep.open("store.zarr").isel(scenario=0).load()
    is_done = results.status.squeeze(drop=True) == 1
    assert np.flatnonzero(~is_done).tolist() == [3, 4, 9]
    for name in ("f1", "abundance", "attempts"):
        assert results[name].equals(whole[name].where(is_done))
    define({})
    run(text)
    assert_same_bits("store.zarr", "whole.zarr")


def test_a_crash_in_the_pilot_of_a_plan_is_explained(write):
    sweep.estimator("frail", "1")(lambda table: os._exit(1))
    (plan,) = plan_all([write(STUDY)], None, None)
    with pytest.raises(sweep.SweepError, match="base crashed, probably in the estimator frail"):
        estimate(plan)


# The estimator fails on network 3 alone, by the code that is filled in.
PROGRAM = """
import ctypes, logging, os, pathlib, time
import numpy as np
import sweep, sweep.engine.cluster, sweep.engine.driver, sweep.engine.stalls as stalls
from sweep.simulation.streams import stream
sweep.engine.driver.FLUSH_SECONDS, stalls.STALL_SECONDS, stalls.ANSWER_SECONDS = 0.2, 1, 2
third = stream(0, 3, 1, "inference at inf").random()

@sweep.estimator("frail", "1")
def frail(table, generator):
    if generator.random() == third:
        pathlib.Path("reached").touch()
        {}
    return np.corrcoef(table.T).round()

{}
sweep.run("study.toml", "store.zarr", workers=1)
"""
FEW = "networks = 5\nestimators = ['pearson', 'frail']\n[scenarios.mine]"


@pytest.mark.parametrize(
    ("hang", "name"),
    [
        ("time.sleep(999)", "frail has been at network 3 for"),
        ("ctypes.PyDLL(None).sleep(999)", "the silent worker"),
        # After a crash it is the isolated process that hangs.
        (
            "ctypes.PyDLL(None).sleep(999) if os.path.exists('again') else "
            "(pathlib.Path('again').touch(), os._exit(1))",
            "frail has been at network 3 for",
        ),
    ],
    ids=["asleep", "holding Python's lock", "in isolation"],
)
def test_a_task_that_hangs_is_named_and_ends_with_the_run(write, hang, name):
    write(FEW)
    write(PROGRAM.format(hang, ""), "program.py")
    with started("program") as driver:
        wait_for(lambda: f"mine, networks 0 to 4: {name}" in driver.log())
        wait_for(Path("reached").exists)
        family = driver.children(recursive=True)
        os.killpg(driver.pid, signal.SIGINT)
        driver.wait(60)
        wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 30)


@pytest.fixture
def on_restart(write, monkeypatch):
    """Gives workers something to do as they start, once the estimator has crashed."""

    def on_restart(code):
        write(f"import os, time\nif os.path.exists('reached'):\n    {code}", "restart.py")
        monkeypatch.setenv("DASK_DISTRIBUTED__WORKER__PRELOAD", "['restart.py']")

    return on_restart


def test_a_local_worker_that_restarts_slowly_is_waited_for(write, on_restart, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "0.1s")
    on_restart("time.sleep(1)")
    write(FEW)
    write(PROGRAM.format("os._exit(1)", ""), "program.py")
    with started("program") as driver:
        driver.wait(90)
        assert "frail failed on network 3, with Crash: it ended its process" in driver.log()
    assert done("store.zarr") == 9


@pytest.mark.parametrize(
    ("code", "setting"),
    [
        ("os._exit(1)", "sweep.engine.cluster.MOST_STARTS = 2"),
        ("time.sleep(999)", "sweep.engine.cluster.RESTART_SECONDS = 2"),
    ],
)
def test_local_workers_that_never_come_back_end_the_run(write, on_restart, code, setting):
    on_restart(code)
    write(FEW)
    write(PROGRAM.format("os._exit(1)", setting), "program.py")
    with started("program") as driver:
        assert driver.wait(90) == 1
        assert "have died, and do not start again" in driver.log()
