"""What a study expects of its results, once each claim has been pinned to its scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sweep.catalog.values import show, unquoted

_NUMERIC = ("distance", "threshold")


@dataclass(frozen=True)
class Cell:
    """One number for each network: a score, or its mean over several scenarios or times."""

    score: str
    scenarios: tuple[str, ...]
    times: tuple[float, ...]
    labels: tuple[tuple[str, Any], ...]  # For each of the score's other dimensions.

    def to_json(self) -> dict[str, Any]:
        """Numbers are text, since they may be infinite."""
        labels = {dim: unquoted(label) for dim, label in self.labels}
        return vars(self) | {
            "times": list(map(show, self.times)),
            "labels": labels,
            "scenarios": list(self.scenarios),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Cell":
        labels = ((d, float(x) if d in _NUMERIC else x) for d, x in stored["labels"].items())
        times = tuple(map(float, stored["times"]))
        return cls(stored["score"], tuple(stored["scenarios"]), times, tuple(sorted(labels)))


@dataclass(frozen=True)
class Case:
    label: str
    cells: tuple[Cell, ...]  # What is measured: the first, minus the second if there is one.


@dataclass(frozen=True)
class Claim:
    name: str
    says: str
    above: float | None
    below: float | None
    cases: tuple[Case, ...]

    @property
    def expected(self) -> str:
        if self.below is not None and self.above == -self.below:
            return f"within {show(self.below)}"
        ends = {"above": self.above, "below": self.below}
        return " and ".join(f"{side} {show(end)}" for side, end in ends.items() if end is not None)

    def to_json(self) -> dict[str, Any]:
        cases = [{"label": c.label, "cells": [*map(Cell.to_json, c.cells)]} for c in self.cases]
        return vars(self) | {"cases": cases}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Claim":
        cases = tuple(
            Case(c["label"], tuple(map(Cell.from_json, c["cells"]))) for c in stored["cases"]
        )
        return cls(stored["name"], stored["says"], stored["above"], stored["below"], cases)
