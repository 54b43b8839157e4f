"""A claim, which is what a study expects of its results, and its form in a store."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sweep.catalog.values import show, unquoted


@dataclass(frozen=True)
class Cell:
    """A cell selects one number for each network: a score, averaged over scenarios and times."""

    score: str
    scenarios: tuple[str, ...]
    times: tuple[float, ...]
    labels: tuple[tuple[str, Any], ...]  # (dimension, label) for the score's other dimensions.

    def to_json(self) -> dict[str, Any]:
        """Return the cell as JSON. Numbers become text, because JSON has no infinity."""
        return {
            "score": self.score,
            "scenarios": list(self.scenarios),
            "times": [show(time) for time in self.times],
            "labels": {dimension: unquoted(label) for dimension, label in self.labels},
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Cell":
        """Return the cell that `to_json` wrote."""
        return cls(
            score=stored["score"],
            scenarios=tuple(stored["scenarios"]),
            times=tuple(map(float, stored["times"])),
            labels=tuple(
                (dimension, float(label) if dimension in ("distance", "threshold") else label)
                for dimension, label in sorted(stored["labels"].items())
            ),
        )


@dataclass(frozen=True)
class Case:
    """A case is the part of a claim that gets one verdict, such as the claim for one estimator."""

    label: str
    cells: tuple[Cell, ...]  # The first is measured, minus the second if there is one.


@dataclass(frozen=True)
class Claim:
    """A claim says that the mean over networks lies in a range, in each of its cases."""

    name: str
    says: str
    above: float | None
    below: float | None
    cases: tuple[Case, ...]

    @property
    def expected(self) -> str:
        """Return the range in words, like "above 0" or "within 0.02"."""
        if self.below is not None and self.above == -self.below:
            return f"within {show(self.below)}"
        ends = {"above": self.above, "below": self.below}
        return " and ".join(f"{side} {show(end)}" for side, end in ends.items() if end is not None)

    def to_json(self) -> dict[str, Any]:
        """Return the claim as JSON, for a store's attributes."""
        return vars(self) | {
            "cases": [
                {"label": case.label, "cells": [cell.to_json() for cell in case.cells]}
                for case in self.cases
            ]
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Claim":
        """Return the claim that `to_json` wrote."""
        return cls(
            name=stored["name"],
            says=stored["says"],
            above=stored["above"],
            below=stored["below"],
            cases=tuple(
                Case(case["label"], tuple(map(Cell.from_json, case["cells"])))
                for case in stored["cases"]
            ),
        )
