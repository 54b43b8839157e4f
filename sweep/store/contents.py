"""A store's own list of what it holds, by which any later release can read it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from sweep.catalog.variables import Home, Labels, Variable
from sweep.study.study import Study

# The numbers of scenarios and of networks in a chunk of the root's arrays.
_USUAL_CHUNK = (16, 4096)
LONGEST_BLOCK = 1024  # No chunk of the root is shorter, so a block always lies within one.


@dataclass(frozen=True)
class Contents:
    """What a store's arrays are, apart from the lengths that its study gives them.

    Attributes:
        variables: The store's variables, by name.
        labels: The labels of the dimensions that do not depend on the study, such as `rule`.
        root_chunk: The numbers of scenarios and of networks in a chunk of the root's arrays.
        model_versions: The version of each model of dynamics that the store's scenarios use.
        unfilled: By the column of an estimator, the variables that the store
            gained after it had results. Those results lack them until a run fills them in.
    """

    variables: Mapping[str, Variable]
    labels: Labels
    root_chunk: tuple[int, int]
    model_versions: Mapping[str, int]
    unfilled: Mapping[int, tuple[str, ...]] = field(default_factory=dict)

    def names_in(self, *homes: Home) -> list[str]:
        """List the variables that are kept in these parts of the store."""
        return [name for name, variable in self.variables.items() if variable.home in homes]

    def to_json(self) -> dict[str, Any]:
        """Return the contents as strict JSON, which has no infinity."""
        return {
            "variables": {
                name: {"about": v.about, "dims": list(v.dims), "dtype": v.dtype}
                for name, v in self.variables.items()
            },
            "labels": {
                dim: ["inf" if label == math.inf else label for label in labels]
                for dim, labels in self.labels.items()
            },
            "root_chunk": list(self.root_chunk),
            "model_versions": dict(self.model_versions),
            "unfilled": {str(column): list(names) for column, names in self.unfilled.items()},
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Contents":
        """Undo `to_json`."""
        variables = {
            name: Variable(v["about"], tuple(v["dims"]), v["dtype"])
            for name, v in stored["variables"].items()
        }
        used = {dim for variable in variables.values() for dim in variable.dims}
        labels = {
            dim: tuple(math.inf if label == "inf" else label for label in labels)
            for dim, labels in stored["labels"].items()
            if dim in used
        }
        unfilled = {int(column): tuple(names) for column, names in stored["unfilled"].items()}
        root_chunk = tuple(stored["root_chunk"])
        return cls(variables, labels, root_chunk, stored["model_versions"], unfilled)


def contents_of_format_1(study: Study) -> Contents:
    """Return the contents of a store of format 1, which does not list them itself."""
    fixed = json.loads(resources.files(__package__).joinpath("format_1.json").read_text("utf-8"))
    fixed["variables"] = {
        name: variable
        for name, variable in fixed["variables"].items()
        if variable["analysis"] in (None, *study.analyses)
    }
    return Contents.from_json(fixed)


def root_chunk_for(study: Study) -> tuple[int, int]:
    """Choose the numbers of scenarios and of networks in a chunk of a new store's root.

    Many scenarios of few networks get chunks of that shape, which would otherwise be mostly empty.
    Every shape has as many cells, so that a store that grows does not end up with tiny chunks.
    """
    scenarios, networks = _USUAL_CHUNK
    while scenarios < len(study.scenarios) and networks // 2 >= max(study.networks, LONGEST_BLOCK):
        scenarios *= 2
        networks //= 2
    return scenarios, networks
