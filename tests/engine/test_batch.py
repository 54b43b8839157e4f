"""The shipped SLURM file, and its like for PBS, on a mock queue that runs real workers."""

import os
import signal
from pathlib import Path

import psutil
import pytest
from mock_queue import MockQueue
from stores import assert_same_bits, started, wait_for

SHIPPED = (Path(__file__).parents[2] / "deploy/slurm/cluster.toml").read_text()
SMALL = "networks = 40\nhosts.count = 200"
HASTY = """
import dask, sweep.cli.main, sweep.engine.batch as batch
dask.config.set({"distributed.deploy.lost-worker-timeout": "0.5s"})
batch.ROUND_SECONDS = batch.RETRY_SECONDS = batch.ASKING_SECONDS = 0.1
batch.IDLE_SECONDS = 0.5
sweep.cli.main.main()
"""
# A worker that loads this stops in its first task, for as long as the file `hold` is there.
HOLD = """
import pathlib, time
import sweep.engine.worker as worker
from sweep.engine.compute import perform
def held(block, *rest):
    yield from perform(block, *rest)
    while pathlib.Path("hold").exists() and block.networks.start == 0:
        pathlib.Path("held").touch()
        time.sleep(0.05)
worker.perform = held
"""


@pytest.fixture
def queue(tmp_path, monkeypatch):
    queue = MockQueue(tmp_path / "queue")
    monkeypatch.setenv("PATH", f"{queue.folder}:{os.environ['PATH']}")
    (queue.folder / "home/hold.py").write_text(HOLD)
    yield queue
    queue.end_jobs()


@pytest.fixture
def driver(write, tmp_path, queue):
    """Starts a run, from a folder with a space in its name."""

    def driver(study, kind="slurm", cores=8, max_workers=64, more=""):
        text = SHIPPED.replace("slurm", kind).replace("cores = 8", f"cores = {cores}")
        text = text.replace("max_workers = 64", f"max_workers = {max_workers}")
        text += "interface = 'lo'\n"
        text += "worker_extra_args = ['--dashboard-address 127.0.0.1:0', '--preload hold.py']\n"
        write(text + more, "my runs/cluster.toml")
        write(study, "my runs/study.toml")
        write(HASTY, "my runs/hasty.py")
        line = "run", "study.toml", "--cluster", "cluster.toml", "--store", "../queued.zarr"
        return started("hasty", *line, cwd=tmp_path / "my runs")

    return driver


@pytest.mark.parametrize(("kind", "cores"), [("slurm", 1), ("pbs", 2), ("slurm", 24)])
def test_a_job_keeps_its_place_in_the_queue_and_is_replaced_when_it_ends(
    driver, queue, run, kind, cores
):
    hold = queue.folder / "home/hold"
    hold.touch()
    with driver(SMALL, kind, cores) as process:
        wait_for(lambda: queue.count("questions") > 10)
        assert (queue.count("submitted"), queue.count("cancelled")) == (1, 0)
        queue.open()
        wait_for((queue.folder / "home/held").exists)
        queue.end_jobs()
        hold.unlink()
        assert process.wait(90) == 0
        assert "Traceback" not in process.log()
    assert (queue.count("submitted"), queue.count("cancelled")) == (2, 2)
    run(SMALL)
    assert_same_bits("queued.zarr", "store.zarr")


@pytest.mark.parametrize(("cores", "jobs"), [(8, 8), (24, 2), (128, 1)])
def test_a_large_study_asks_for_as_many_jobs_as_are_allowed_and_cancels_them_when_stopped(
    driver, queue, cores, jobs
):
    with driver("networks = 100_000", cores=cores) as process:
        wait_for(lambda: f"has asked for {cores * jobs}," in process.log())
        assert (queue.count("submitted"), queue.count("cancelled")) == (jobs, 0)
        process.send_signal(signal.SIGHUP if cores == 24 else signal.SIGINT)
        assert process.wait(60) == 130
    assert queue.count("cancelled") == jobs


def test_a_job_that_is_no_longer_needed_is_given_back(driver, queue):
    hold = queue.folder / "home/hold"
    hold.touch()
    with driver("networks = 257\nhosts.count = 200", cores=1) as process:
        wait_for(lambda: queue.count("submitted") == 2)
        queue.open()
        wait_for(lambda: queue.count("cancelled") == 1)
        hold.unlink()
        assert process.wait(90) == 0
    assert queue.count("submitted") == 2


def test_jobs_whose_workers_never_start_end_the_run(driver, queue):
    with driver(SMALL, more="python = '/no/such/python'") as process:
        wait_for(lambda: queue.count("questions"))
        queue.open()
        assert process.wait(60) == 1
        assert "Job 3 ended before any of its workers had joined. Its log" in process.log()
        assert "Traceback" not in process.log()


def test_so_do_jobs_that_have_failed_before_the_queue_is_first_asked(driver, queue):
    queue.program("squeue", "echo FAILED")
    with driver(SMALL) as process:
        assert process.wait(60) == 1
        assert "3 jobs in a row gave no worker" in process.log()


def test_a_job_is_cancelled_even_if_its_submission_was_interrupted(driver, queue):
    submit = (queue.folder / "sbatch").read_text()
    (queue.folder / "sbatch").write_text(submit + "until [ -e answer ]; do sleep 0.1; done\n")
    with driver(SMALL) as process:
        wait_for(lambda: queue.count("submitted"))
        os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
        with pytest.raises(psutil.TimeoutExpired):
            process.wait(1)
        (queue.folder / "answer").touch()
        assert process.wait(60) == 130
        assert "Traceback" not in process.log()
    assert queue.count("cancelled") == 1


def test_a_job_that_cannot_be_cancelled_is_named(driver, queue):
    queue.program("scancel", "exit 1")
    with driver(SMALL) as process:
        wait_for(lambda: queue.count("questions") > 1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Job 1 could not be cancelled; try `scancel 1`" in process.log()


def test_a_queue_that_stops_taking_jobs_ends_the_run_only_once_it_has_none(driver, queue):
    with driver("networks = 100_000", more="python = '/no/such/python'", max_workers=16) as process:
        wait_for(lambda: queue.count("submitted") == 2)
        (queue.folder / "refusal").write_text("QOSMaxSubmitJobPerUserLimit")
        (queue.folder / "1.ended").touch()
        wait_for(lambda: "will be tried again: QOSMaxSubmitJobPerUserLimit" in process.log())
        questions = queue.count("questions")
        wait_for(lambda: queue.count("questions") > questions + 5)
        assert process.poll() is None
        (queue.folder / "2.ended").touch()
        assert process.wait(60) == 1
        assert "The batch system refuses jobs" in process.log()
