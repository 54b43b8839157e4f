"""The models of what happens within a host."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweep.catalog.values import Option


@dataclass(frozen=True)
class ModelRecord:
    about: str
    options: Mapping[str, Option] = field(default_factory=dict)


MODELS = {"glv": ModelRecord("Generalized Lotka-Volterra dynamics")}
