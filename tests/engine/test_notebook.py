"""Runs from a real Jupyter kernel, whose globals change between cells."""

import sys

import numpy as np
import pytest
from jupyter_client.manager import KernelManager

import sweep

DEFINE = """
import numpy as np
import sweep
import lab
from lab import weakest
from sweep.engine.cluster import local_cluster

CUT = 0.2

@sweep.estimator("mine", "1")
def mine(table):
    r = np.corrcoef(table.T)
    return lab.SIGN * r * (abs(r) > max(CUT, weakest()))

def run(store, **where):
    changes = {"networks": 4, "estimators": [mine]}
    sweep.run("pinto-base", store, set=changes, progress=False, **where)
"""
LAB = "SIGN = 1\nFLOOR = 0\n\ndef weakest():\n    return FLOOR\n"


@pytest.fixture
def cell(tmp_path, write, monkeypatch):
    write(LAB, "lab.py")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    manager = KernelManager(ip="127.0.0.1")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel()
    kernel = manager.client()
    kernel.start_channels()

    def cell(code):
        reply = kernel.execute_interactive(code, timeout=180)["content"]
        assert reply["status"] == "ok", "\n".join(reply["traceback"])

    try:
        kernel.wait_for_ready(120)
        yield cell
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def assert_made_with(store, cut, sign):
    results = sweep.open(store).isel(scenario=0, time=0, estimator=0).load()
    r = np.array([np.corrcoef(table.T) - np.eye(10) for table in results.abundance.values])
    assert (abs(r) > cut).any()
    np.testing.assert_array_equal(results.edge, sign * np.sign(r) * (abs(r) > cut))


def test_each_run_sees_the_globals_as_they_are_then(cell):
    cell(DEFINE)
    cell("run('first.zarr', workers=1)")
    cell("kept = local_cluster(1); client = kept.__enter__()")
    cell("run('again.zarr', client=client)")
    cell("CUT = 0.3")
    cell("run('cut.zarr', client=client)")
    cell("lab.SIGN, lab.FLOOR = -1, 0.4")
    cell("run('module.zarr', client=client)")
    cell("kept.__exit__(None, None, None)")
    assert_made_with("first.zarr", 0.2, 1)
    assert_made_with("again.zarr", 0.2, 1)
    assert_made_with("cut.zarr", 0.3, 1)
    assert_made_with("module.zarr", 0.4, -1)
