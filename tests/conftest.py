import os
import subprocess
import sys

import hypothesis
import pytest

import sweep
from sweep.engine.cluster import local_cluster
from sweep.study.load import load

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def client():
    """Two worker processes, shared so that each test need not start its own."""
    with local_cluster(2) as client:
        yield client


@pytest.fixture
def write(tmp_path):
    def write(text, name="study.toml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def settings(write):
    return lambda text="": load(write(text)).scenarios[0].settings


@pytest.fixture
def run(write, client):
    def run(text, store="store.zarr", **overrides):
        return sweep.run(write(text), store, set=overrides, client=client, progress=False)

    return run


@pytest.fixture
def command():
    def command(*arguments, status=0):
        line = [sys.executable, "-m", "sweep", *map(os.fspath, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, timeout=240)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return command
