"""What `list` and `plan` print."""

from typing import TYPE_CHECKING

from sweep.analysis.wording import shared_settings
from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.plugins import known
from sweep.catalog.topologies import TOPOLOGIES
from sweep.catalog.values import abridged
from sweep.cli.text import print_columns
from sweep.study.cautions import cautions
from sweep.study.files import read, shipped
from sweep.study.settings import plain

if TYPE_CHECKING:
    from sweep.engine.plan import Plan

_MOST_SCENARIOS = 50


def print_catalog() -> None:
    """Print the shipped studies, and the estimators and topologies that a study can name."""
    sections = {
        "Studies": {name: read(path)["title"] for name, path in shipped().items()},
        "Estimators": {name: record.about for name, record in ESTIMATORS.items()},
        "Topologies": {name: record.about for name, record in TOPOLOGIES.items()},
    }
    for kind, heading in (("estimator", "Estimators"), ("topology", "Topologies")):
        for name, plugin in known(kind).items():
            sections[heading].setdefault(name, f"From a package, version {plugin.version}")
    for heading, entries in sections.items():
        print(heading)
        print_columns(entries.items(), left=2, indent="  ")


def print_plan(plan: "Plan") -> None:
    """Print a study's settings and scenarios, what is still to run, and what that will cost."""
    study = plan.study
    varied = study.varied()
    print("Settings", *shared_settings(study), sep="\n  ")

    print(f"\nScenarios ({len(study.scenarios):,})")
    rows = [
        [
            scenario.label,
            *(abridged(plain(scenario.settings[key])) for key in varied),
            scenario.settings.community.arcs,
            plan.manifest.blocks[plan.manifest.row_by_label[scenario.label]],
        ]
        for scenario in study.scenarios[:_MOST_SCENARIOS]
    ]
    print_columns([["scenario", *varied, "arcs", "networks a task"], *rows], left=1, indent="  ")
    if len(study.scenarios) > _MOST_SCENARIOS:
        print(f"  ... and {len(study.scenarios) - _MOST_SCENARIOS:,} more")
    for line in cautions(study):
        print(f"  {line}")

    print(f"\nStill to run for {plan.location}")
    print(f"  {plan.tasks:,} tasks, {plan.networks:,} networks", flush=True)
    if plan.tasks:
        _print_cost(plan)


def _print_cost(plan: "Plan") -> None:
    from rich import filesize

    from sweep.engine.pilot import estimate

    cost = estimate(plan)
    print("\nEstimated from a short pilot")
    rows = [
        ("CPU time", _duration(cost.cpu_seconds)),
        ("Memory per worker", filesize.decimal(int(cost.worker_bytes))),
        ("Store size", filesize.decimal(int(cost.store_bytes))),
    ]
    print_columns(rows, left=2, indent="  ")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
