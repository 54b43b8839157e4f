"""What `list` and `plan` print."""

from typing import TYPE_CHECKING

from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.plugins import known
from sweep.catalog.topologies import TOPOLOGIES
from sweep.catalog.values import brief, show
from sweep.cli.text import print_columns
from sweep.study.cautions import cautions
from sweep.study.files import read, shipped
from sweep.study.settings import SETTINGS, plain

if TYPE_CHECKING:
    from sweep.engine.plan import Plan

_MOST_SCENARIOS = 50


def print_catalog() -> None:
    sections = {
        "Studies": {name: read(path)["title"] for name, path in shipped().items()},
        "Estimators": {name: record.about for name, record in ESTIMATORS.items()},
        "Topologies": {name: record.about for name, record in TOPOLOGIES.items()},
    }
    for kind, heading in (("estimator", "Estimators"), ("topology", "Topologies")):
        added = {name: f"From a package, version {p.version}" for name, p in known(kind).items()}
        sections[heading] |= {name: added[name] for name in added if name not in sections[heading]}
    for heading, entries in sections.items():
        print(heading)
        print_columns(entries.items(), left=2, indent="  ")


def print_plan(plan: "Plan") -> None:
    from rich.filesize import decimal

    from sweep.engine.pilot import estimate

    study, varied = plan.study, plan.study.varied()
    shared = {key: plain(study.scenarios[0].settings[key]) for key in SETTINGS if key not in varied}
    print("Settings")
    for key, value in (study.header() | shared).items():
        if value is not None:
            print(f"  {key} = {show(value)}")

    print(f"\nScenarios ({len(study.scenarios):,})")
    rows = [
        [
            scenario.label,
            *(brief(plain(scenario.settings[key])) for key in varied),
            scenario.settings.community.arcs,
            plan.manifest.blocks[plan.manifest.labels[scenario.label]],
        ]
        for scenario in study.scenarios[:_MOST_SCENARIOS]
    ]
    print_columns([["scenario", *varied, "arcs", "networks a task"], *rows], 1, indent="  ")
    if more := len(study.scenarios) - len(rows):
        print(f"  ... and {more:,} more")
    for line in cautions(study):
        print(f"  {line}")

    tasks, networks = plan.tasks, plan.networks
    print(f"\nStill to run for {plan.location}")
    print(f"  {tasks:,} tasks, {networks:,} networks", flush=True)
    if tasks:
        cost = estimate(plan)
        print("\nEstimated from a short pilot")
        estimates = [
            ("CPU time", _duration(cost.cpu_seconds)),
            ("Memory per worker", decimal(int(cost.worker_bytes))),
            ("Store size", decimal(int(cost.store_bytes))),
        ]
        print_columns(estimates, left=2, indent="  ")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
