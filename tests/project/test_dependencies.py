"""What pyproject.toml declares, against what the package imports and what the lock installs."""

import ast
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import hvplot
import pandas as pd
import panel as pn
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import sweep

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]


def imported_names():
    """Every dotted name that sweep imports from outside itself and the standard library."""
    names = set()
    for file in (ROOT / "sweep").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    ours = {"sweep", *sys.stdlib_module_names}
    return {name for name in names if name.partition(".")[0] not in ours}


def packages_of(requirement):
    """The packages and modules that it installs. `google` is none, as many projects share it."""
    for file in distribution(requirement.name).files:
        if file.name == "__init__.py":
            yield ".".join(file.parent.parts)
        elif file.suffix == ".py" and len(file.parts) == 1:
            yield file.stem


def test_all_that_is_imported_is_declared():
    declared = tuple(f"{name}." for needed in REQUIRED for name in packages_of(needed))
    optional = ("dask_jobqueue.", "dask_kubernetes.")
    imported = imported_names()
    assert "numpy" in imported
    assert {name for name in imported if not f"{name}.".startswith(declared + optional)} == set()


def test_each_dependency_has_a_lowest_version_and_the_compilers_a_highest():
    bounds = {needed.name: {part.operator for part in needed.specifier} for needed in REQUIRED}
    assert [name for name in bounds if ">=" not in bounds[name]] == []
    assert "<" in bounds["numba"] & bounds["llvmlite"]


def test_the_lock_pins_each_dependency_within_its_bounds_and_names_no_registry():
    text = (ROOT / "requirements.lock").read_text()
    assert "://" not in text
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    for needed in REQUIRED:
        own = [pin for pin in pins if pin.name == canonicalize_name(needed.name)]
        versions = [part.version for pin in own for part in pin.specifier]
        assert versions, needed
        assert all(version in needed.specifier for version in versions), needed


def test_hvplots_explorer_can_be_drawn():
    explorer = hvplot.explorer(pd.DataFrame({"hosts": [30, 100], "f1": [0.2, 0.4]}), x="hosts")
    assert pn.panel(explorer).get_root().references()


def test_it_takes_a_cube_too(run):
    results = run("networks = 2\n[vary]\nhosts.count = [30, 60]\nmeasurement.noise = [0, 0.1]")
    cubed = sweep.cube(results)
    for f1 in (sweep.cube(sweep.summarize(results)).f1, sweep.summarize(cubed).f1, cubed.f1):
        explorer = hvplot.explorer(f1)
        assert pn.panel(explorer).get_root().references()
        assert (explorer.x, explorer.y) == ("hosts_count", "measurement_noise")


def test_and_any_summary_as_a_table(run):
    table = sweep.summarize(run("networks = 2")).f1.to_dataframe().reset_index()
    explorer = hvplot.explorer(table, x="scenario", y="f1", kind="scatter")
    assert pn.panel(explorer).get_root().references()
