"""Checks on what an estimator's function returns. Their messages are for that function's author."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.catalog.estimators import Estimator
from sweep.formats.returned import as_matrix, is_true_or_false
from sweep.inference.networks import Estimate

_OPTIONAL_KEYS = ("p_value", "edge", "evidence", "stability")
_DENSE_SHARE = 0.95
_ENOUGH_PAIRS = 20  # A method that selects edges is unlikely to link nearly all of so many.


def validated(returned: Any, species: int, estimator: Estimator) -> Estimate:
    """Return a function's matrix, or dict of matrices, as an estimate with NaN on its diagonals.

    Anything that is not such an estimate raises a ValueError.
    """
    parts = dict(returned) if isinstance(returned, Mapping) else {"association": returned}
    if parts.keys() - _OPTIONAL_KEYS != {"association"}:
        raise ValueError(
            f"the estimator returned the keys {list(parts)}; it must return a matrix, or a dict "
            f"with association and any of {', '.join(_OPTIONAL_KEYS)}"
        )
    if is_true_or_false(parts["association"]):
        if estimator.signed:
            raise ValueError("true and false have no sign; define the estimator with signed=False")
        if "p_value" not in parts:
            parts.setdefault("edge", parts["association"])

    for name, values in parts.items():
        matrix = as_matrix(values, species, f"the estimator's {name}")
        np.fill_diagonal(matrix, np.nan)
        # Evidence only ranks the pairs, and -log(p) is rightly infinite where p is 0.
        if name != "evidence" and np.isinf(matrix).any():
            row, column = np.argwhere(np.isinf(matrix))[0]
            raise ValueError(
                f"the estimator's {name} is infinite in row {row}, column {column}; it must be "
                "finite, or NaN for a pair that was not tested"
            )
        if name in ("p_value", "stability") and ((matrix < 0) | (matrix > 1)).any():
            raise ValueError(f"the estimator's {name} must lie between 0 and 1")
        parts[name] = matrix if estimator.directed else _symmetric(name, matrix)
    return parts


def _symmetric(name: str, matrix: Floats) -> Floats:
    """Return the matrix with its upper triangle on both sides, if the two differ by rounding."""
    if np.array_equal(matrix, matrix.T, equal_nan=True):
        return matrix
    tolerance = 1e-6 * np.abs(matrix[np.isfinite(matrix)]).max(initial=0)
    if not np.allclose(matrix, matrix.T, atol=tolerance, equal_nan=True):
        raise ValueError(
            f"the estimator's {name} is not symmetric; make it so, or define the "
            "estimator with directed=True"
        )
    return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)


def is_dense(is_linked: Flags, species: int) -> bool:
    """Say whether a (species, partner) matrix links over 95% of the pairs among so many species."""
    return int(is_linked.sum()) > _DENSE_SHARE * species * (species - 1)


def require_selection(
    estimate: Estimate, table: Floats, estimate_again: Callable[[Floats], Estimate]
) -> None:
    """Refuse a dense estimate, such as plain correlations, whose every entry would be an edge.

    Among a few species a sparse method can link all pairs too. But it does not go on doing so once
    each species has been shuffled, so `estimate_again` is then tried on shuffled tables.
    """
    if not _selects_nothing(estimate):
        return
    pairs = math.comb(_species_tested(estimate), 2)
    if pairs < _ENOUGH_PAIRS:
        generator = np.random.default_rng(0)
        for _ in range(math.ceil(_ENOUGH_PAIRS / pairs)):
            if not _selects_nothing(estimate_again(generator.permuted(table, axis=0))):
                return
    raise ValueError(
        "the estimator gives nearly every pair a value, and each value that is not 0 is an "
        'edge; say which pairs are edges, as in {"association": r, "edge": abs(r) > 0.3}, or '
        'give a "p_value" in place of "edge"'
    )


def _selects_nothing(estimate: Estimate) -> bool:
    """Say whether nearly all pairs would be edges only because their values are not 0."""
    if "p_value" in estimate and "edge" not in estimate:
        return False
    values = np.nan_to_num(estimate.get("edge", estimate["association"]))
    if "edge" in estimate and np.isin(values, (-1, 0, 1)).all():
        return False
    is_linked = (values != 0) & ~np.isnan(estimate["association"])
    return is_dense(is_linked, _species_tested(estimate))


def _species_tested(estimate: Estimate) -> int:
    is_tested = ~np.isnan(estimate["association"])
    return int((is_tested | is_tested.T).any(axis=0).sum())
