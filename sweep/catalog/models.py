"""The models of what happens within a host, which a study chooses with `dynamics.model`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option


@dataclass(frozen=True)
class ModelRecord:
    """What a study needs to know of a model, without loading its code."""

    about: str
    # Where its subclass of `sweep.simulation.models.protocol.Model` is, as "module:class".
    implementation: str
    # What a study may set beside the model's name. The model finds the values in `self.options`.
    options: Mapping[str, Option] = field(default_factory=dict)
    version: int = 1  # Raise this whenever the same settings would give other abundances.


MODELS = {
    "glv": ModelRecord(
        "Generalized Lotka-Volterra dynamics", "sweep.simulation.models.glv.model:LotkaVolterra"
    ),
}
