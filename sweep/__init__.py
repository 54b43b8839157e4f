"""Test microbial network inference on simulated communities with known interactions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sweep.errors import InputError, SweepError

if TYPE_CHECKING:
    from sweep.analysis.comparison import compare
    from sweep.analysis.cubes import cube
    from sweep.analysis.graphs import graphs
    from sweep.analysis.keystones import keystones
    from sweep.analysis.summary import summarize
    from sweep.analysis.verdicts import claims
    from sweep.catalog.estimators import estimator
    from sweep.catalog.topologies import topology
    from sweep.engine.replay import replay
    from sweep.engine.run import run
    from sweep.plotting.figure import plot
    from sweep.simulation.models.glv.integrate import integrate
    from sweep.store.dataset import open
    from sweep.survey.frames import infer

__all__ = [
    "InputError",
    "SweepError",
    "claims",
    "compare",
    "cube",
    "estimator",
    "graphs",
    "infer",
    "integrate",
    "keystones",
    "open",
    "plot",
    "replay",
    "run",
    "summarize",
    "topology",
]

# Imported on first use, so that the command line and the workers start quickly.
_HOMES = {
    "claims": "analysis.verdicts",
    "compare": "analysis.comparison",
    "cube": "analysis.cubes",
    "estimator": "catalog.estimators",
    "graphs": "analysis.graphs",
    "infer": "survey.frames",
    "integrate": "simulation.models.glv.integrate",
    "keystones": "analysis.keystones",
    "open": "store.dataset",
    "plot": "plotting.figure",
    "replay": "engine.replay",
    "run": "engine.run",
    "summarize": "analysis.summary",
    "topology": "catalog.topologies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sweep' has no attribute {name!r}")
    globals()[name] = function = getattr(import_module(f"sweep.{_HOMES[name]}"), name)
    return function


def __dir__() -> list[str]:
    return __all__
