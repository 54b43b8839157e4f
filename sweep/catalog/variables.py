"""Every variable that a store holds."""

from dataclasses import dataclass
from enum import IntEnum

RULES = ("either", "strongest", "strict", "directed")
# The signs of a pair's two arcs, in either order.
INTERACTION_TYPES = {
    "none": (0, 0),
    "mutualism": (1, 1),
    "competition": (-1, -1),
    "commensalism": (1, 0),
    "amensalism": (-1, 0),
    "exploitation": (1, -1),
}
EDGE_SIGNS = ("negative", "none", "positive")
# The dimensions that are the same in every study.
LABELS = {"rule": RULES, "interaction_type": tuple(INTERACTION_TYPES), "edge_sign": EDGE_SIGNS}
FIXED_SIZES = {dim: len(labels) for dim, labels in LABELS.items()}


class Status(IntEnum):
    NOT_RUN = 0
    DONE = 1
    DOES_NOT_APPLY = 2
    NO_NETWORK_FOUND = 3
    ERROR = 4


@dataclass(frozen=True)
class Variable:
    about: str
    dims: tuple[str, ...]  # After `scenario` and `network`, which all have.
    dtype: str
    detail: bool = False  # Kept in the scenario's own group, and written by workers.
    formula: str | None = None  # (tp, fp, fn, tn) -> score


_PAIR = ("time", "estimator", "species", "partner")
_RULE = ("time", "estimator", "rule")


def _score(about: str, function: str) -> Variable:
    return Variable(about, _RULE, "float64", formula=f"sweep.scoring.scores:{function}")


VARIABLES = {
    "abundance": Variable("Measured abundance", ("time", "host", "species"), "float32", True),
    "interaction": Variable("Effect of partner on species", _PAIR[2:], "float64", True),
    "association": Variable("Association", _PAIR, "float64", True),
    "p_value": Variable("Uncorrected p-value", _PAIR, "float64", True),
    "edge": Variable("Sign of the inferred edge", _PAIR, "int8", True),
    "tp": Variable("True positives", _RULE, "int32"),
    "fp": Variable("False positives", _RULE, "int32"),
    "fn": Variable("False negatives", _RULE, "int32"),
    "tn": Variable("True negatives", _RULE, "int32"),
    "f1": _score("F1", "f1"),
    "precision": _score("Precision", "precision"),
    "sensitivity": _score("Sensitivity", "sensitivity"),
    "specificity": _score("Specificity", "specificity"),
    "mcc": _score("Matthews correlation coefficient", "mcc"),
    "auprc": Variable("Average precision", ("time", "estimator"), "float64"),
    "recovery": Variable("Pairs", ("time", "estimator", "interaction_type", "edge_sign"), "int32"),
    "attempts": Variable("Communities drawn", (), "int32"),
    "replaced": Variable("Hosts that failed and were replaced", (), "int32"),
    "unsettled": Variable("Hosts kept that never settled", (), "int32"),
    "diverged": Variable("Hosts that grew without bound", (), "int32"),
    "left_out": Variable("Hosts that diverged under disturbance", ("time",), "int32"),
    "status": Variable("Status", ("estimator",), "int8"),
}

DETAIL = tuple(name for name, variable in VARIABLES.items() if variable.detail)
ROOT = tuple(name for name in VARIABLES if name not in DETAIL)
SCORES = (*(name for name, variable in VARIABLES.items() if variable.formula), "auprc")
HOST_COUNTS = ("replaced", "unsettled", "diverged", "left_out")
# Shares that follow from `recovery`: of a type's pairs, and for the last, of its edges.
BY_TYPE = ("recovered", "positive_edges", "negative_edges", "right_sign")
MEASURES = (*SCORES, *BY_TYPE, "attempts", *HOST_COUNTS)

# Names that results already use, and that an axis therefore cannot take.
RESERVED = frozenset(
    {"scenario", "scenario_name", "network", "key", "detail", "runs", "n", "empty", "redrawn"}
    | {"pooled_precision", "not_found", "growth", "capacity", "initial", "alpha", "state"}
    | {"sampled_at", "score", "pairs", "difference", "low", "high", *BY_TYPE}
    | {"method", "tolerance", "drop", "indexers"}  # Keywords of xarray's `sel`.
    | {f"{score}_{part}" for score in SCORES for part in ("se", "n", "q25", "median", "q75")}
).union(VARIABLES, *(variable.dims for variable in VARIABLES.values()))
