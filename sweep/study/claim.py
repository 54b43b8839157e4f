"""What a study expects of its results, once each claim has been pinned to its scenarios."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sweep.catalog.values import show


@dataclass(frozen=True)
class Cell:
    """One number for each network: a score, or its mean over several times."""

    score: str
    scenario: str
    times: tuple[float, ...]
    estimator: str
    rule: str
    interaction_type: str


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
        cases = [
            {
                "label": case.label,
                "cells": [
                    asdict(cell) | {"times": list(map(show, cell.times))} for cell in case.cells
                ],
            }
            for case in self.cases
        ]
        return vars(self) | {"cases": cases}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Claim":
        def cell(table: dict[str, Any]) -> Cell:
            return replace(Cell(**table), times=tuple(map(float, table["times"])))

        cases = tuple(Case(c["label"], tuple(map(cell, c["cells"]))) for c in stored["cases"])
        return cls(stored["name"], stored["says"], stored["above"], stored["below"], cases)
