"""Schedulers and workers as separate programs, and cluster files."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from dask_programs import scheduler, worker
from distributed import Client, Security
from stores import LONG, assert_same_bits, done, started, wait_for

import sweep
from sweep.engine.backlog import Backlog
from sweep.engine.cluster_file import read_cluster
from sweep.engine.kubernetes import with_unique_name
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.study.load import load

SMALL = "networks = 600\nhosts.count = 200"


def test_a_tls_scheduler_with_a_threaded_worker_gives_the_same_bits(run, command, url):
    run(SMALL)
    keys = Security.temporary()
    Path("cert.pem").write_text(keys.tls_ca_file)
    Path("key.pem").write_text(keys.tls_client_key)
    tls = ["--tls-ca-file", "cert.pem", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    with (
        scheduler("--protocol", "tls", *tls) as (_, address),
        worker(address, *tls, "--nthreads", 2),
    ):
        assert "--tls-cert" in command("run", "study.toml", "--scheduler", address, status=2).stderr
        command("run", "study.toml", "--scheduler", "scheduler.json", *tls, "--store", url)
    assert_same_bits(url, "store.zarr")


def test_it_says_that_it_waits_for_workers(write):
    write(SMALL)
    with (
        scheduler() as (_, address),
        started("sweep", "run", "study.toml", "--scheduler", address) as driver,
    ):
        wait_for(lambda: f"Waiting for workers to join {address}" in driver.log())
        with worker(address):
            assert driver.wait(90) == 0
    assert done("results/study.zarr") == 600


@pytest.fixture
def other_version(tmp_path):
    """The environment of a worker whose copy of the package has another model version."""
    copy = shutil.copytree(Path(sweep.__file__).parent, tmp_path / "other/sweep")
    text = (copy / "versions.py").read_text()
    (copy / "versions.py").write_text(text + "\nMODEL_VERSION += 1\n")
    return os.environ | {"PYTHONPATH": str(copy.parent)}


def test_a_worker_of_another_version_is_refused_before_any_work(write, other_version):
    with (
        scheduler() as (_, address),
        worker(address),
        worker(address, env=other_version),
        Client(address, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        with pytest.raises(sweep.SweepError, match=r"other versions \(model 2, not 1"):
            sweep.run(write(SMALL), client=client, progress=False)
    assert not list(Path("results/study.zarr/detail").rglob("c.*"))


def test_one_that_joins_later_is_checked_too(write, other_version):
    write(SMALL)
    with (
        scheduler() as (_, address),
        started("sweep", "run", "study.toml", "--scheduler", address) as driver,
    ):
        wait_for(lambda: "Waiting for workers" in driver.log())
        with worker(address, env=other_version):
            assert driver.wait(90) == 1
        assert "has other versions (model 2, not 1" in driver.log()
    assert not list(Path("results/study.zarr/detail").rglob("c.*"))


def test_a_worker_that_sees_an_old_copy_at_the_stores_path_is_refused(write, run, tmp_path):
    """Each process finds /proc/self/cwd in its own folder, as each machine does a local path."""
    store, elsewhere = "/proc/self/cwd/store.zarr", tmp_path / "other machine"
    run(SMALL, networks=3)
    shutil.copytree("store.zarr", elsewhere / "store.zarr")
    with ExitStack() as stack:
        _, address = stack.enter_context(scheduler())
        stack.enter_context(worker(address, cwd=elsewhere))
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(1)
        with pytest.raises(sweep.SweepError, match="does not see this run's store"):
            sweep.run("study.toml", store, client=client, progress=False)
    assert done("store.zarr") == 3


def test_a_worker_with_other_credentials_is_refused(write, url, command):
    write(SMALL)
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "the-wrong-secret"}
    with scheduler() as (_, address), worker(address, env=wrong) as process:
        errors = command(
            "run", "study.toml", "--scheduler", address, "--store", url, status=1
        ).stderr
        assert "cannot use the store" in errors
        assert "403 SignatureDoesNotMatch" in errors
        assert "the-wrong" not in errors + process.log()


def test_a_cluster_file_starts_jobs_as_they_are_needed(write, command, undisturbed):
    write(LONG)
    options = "[options]\ncores = 2\nmemory = '4GB'\nscheduler_options.host = '127.0.0.1'\n"
    options += "worker_extra_args = ['--host 127.0.0.1', '--dashboard-address 127.0.0.1:0']"
    write(f"kind = 'local-jobs'\nmax_workers = 2\n{options}", "cluster.toml")
    command("run", "study.toml", "--cluster", "cluster.toml")
    assert_same_bits("results/study.zarr", undisturbed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind = 'slurn'\nmax_workers = 2", "kind is not a choice; did you mean slurm?"),
        ("kind = 'slurm'", "max_workers must be a whole number"),
        ("kind = 'slurm'\nmax_worker = 2", "did you mean max_workers?"),
        (
            "kind = 'slurm'\nmax_workers = 2\nmin_workers = 3",
            "min_workers must be a whole number from 0 to 2",
        ),
        (
            "kind = 'slurm'\nmax_workers = 2\noptions.scheduler_options.host = '127.0.0.1'",
            "options must give cores and memory",
        ),
    ],
)
def test_a_mistake_in_a_cluster_file_is_explained(write, command, text, message):
    write(text, "cluster.toml")
    assert message in command("run", "pinto-base", "--cluster", "cluster.toml", status=2).stderr


def test_a_batch_system_that_refuses_jobs_ends_the_run(write, command, monkeypatch):
    write("#!/bin/sh\necho 'invalid partition specified' >&2\nexit 1", "bin/sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    options = "[options]\ncores = 1\nmemory = '2GB'\nscheduler_options.host = '127.0.0.1'"
    write(f"kind = 'slurm'\nmax_workers = 2\n{options}", "cluster.toml")
    errors = command("run", "pinto-base", "--cluster", "cluster.toml", status=1).stderr
    assert "invalid partition specified" in errors


def test_each_run_on_kubernetes_has_a_cluster_of_its_own(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "deploy/kubernetes")
    options = read_cluster(Path("cluster.toml")).options
    one, other = (with_unique_name(options)["custom_cluster_spec"] for _ in range(2))
    assert one["metadata"]["name"] != other["metadata"]["name"]
    selector = one["spec"]["scheduler"]["service"]["selector"]
    assert selector["dask.org/cluster-name"] == one["metadata"]["name"]
    assert with_unique_name({"name": "mine"}) != with_unique_name({"name": "mine"})
    assert with_unique_name({"name": "mine", "create_mode": "CONNECT_ONLY"})["name"] == "mine"


def test_mistakes_in_saying_where_to_run(command):
    for arguments, status, message in [
        (["--workers", "2", "--scheduler", "tcp://127.0.0.1:1"], 2, "give one"),
        (["--scheduler", "http://127.0.0.1:1"], 2, "write tcp://HOST:PORT"),
        (["--scheduler", "missing.json"], 2, "no scheduler file"),
        (["--scheduler", "tcp://127.0.0.1:1"], 1, "No scheduler answered"),
    ]:
        assert message in command("run", "pinto-base", *arguments, status=status).stderr


def test_tasks_grow_with_the_cluster_and_shrink_at_the_end(write):
    plan = Plan(load(write("networks = 2_000_000")), Location.of("store.zarr"))
    backlog, tasks = Backlog(plan), []
    while task := backlog.take(threads=100):
        tasks.append(task)
        backlog.succeeded(task[0], 0.25)
    assert [len(tasks[n]) for n in (0, 1, -1)] == [1, 8, 1]
    assert [block for task in tasks for block in task] == list(plan.blocks)
