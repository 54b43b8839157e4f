"""What an estimator that works on a whole table may return, checked and filled in."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sweep.arrays import Floats
from sweep.formats.returned import as_matrix, is_true_or_false

PARTS = ("association", "p_value", "edge", "evidence", "stability")
_NEARLY_ALL, _ENOUGH_PAIRS = 0.95, 20


def checked(given: Any, species: int, is_directed: bool, is_signed: bool) -> dict[str, Floats]:
    """(species, partner) matrices by name, with NaN on the diagonal."""
    parts = dict(given) if isinstance(given, Mapping) else {"association": given}
    if "association" not in parts or not parts.keys() <= {*PARTS}:
        raise ValueError(
            f"the estimator returned the keys {[*parts]}; it must return a matrix, or a dict with "
            f"association and any of {', '.join(PARTS[1:])}"
        )
    if is_true_or_false(parts["association"]):
        if is_signed:
            raise ValueError("true and false have no sign; define the estimator with signed=False")
        if "p_value" not in parts:
            parts.setdefault("edge", parts["association"])
    for name, values in parts.items():
        parts[name] = matrix = as_matrix(values, species, f"the estimator's {name}")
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
        if not is_directed:
            parts[name] = _symmetric(name, matrix)
    return parts


def _symmetric(name: str, matrix: Floats) -> Floats:
    """Where the two triangles differ by rounding, the upper one counts."""
    if not np.array_equal(matrix, matrix.T, equal_nan=True):
        slack = 1e-6 * np.abs(matrix[np.isfinite(matrix)]).max(initial=0)
        if not np.allclose(matrix, matrix.T, atol=slack, equal_nan=True):
            raise ValueError(
                f"the estimator's {name} is not symmetric; make it so, or define the "
                "estimator with directed=True"
            )
        return np.where(np.tri(len(matrix), dtype=bool), matrix.T, matrix)
    return matrix


def require_selection(
    estimate: Callable[[Floats], dict[str, Floats]], table: Floats, found: dict[str, Floats]
) -> None:
    """Refuse a dense matrix, such as plain correlations, whose every entry would be an edge.

    Among a few species a sparse method can link all pairs too. But it does not go on doing so once
    each species has been shuffled.
    """
    if not _is_dense(found):
        return
    generator, pairs = np.random.default_rng(0), _pairs(found)
    tries = math.ceil(_ENOUGH_PAIRS / pairs) if pairs < _ENOUGH_PAIRS else 0
    if all(_is_dense(estimate(generator.permuted(table, axis=0))) for _ in range(tries)):
        raise ValueError(
            "the estimator gives nearly every pair a value, and each value that is not 0 is an "
            'edge; say which pairs are edges, as in {"association": r, "edge": abs(r) > 0.3}, or '
            'give a "p_value" in place of "edge"'
        )


def _is_dense(parts: dict[str, Floats]) -> bool:
    """Say whether nearly all pairs would be edges only because their values are not 0."""
    if "p_value" in parts and "edge" not in parts:
        return False
    values = np.nan_to_num(parts.get("edge", parts["association"]))
    if "edge" in parts and np.isin(values, (-1, 0, 1)).all():
        return False
    linked = np.count_nonzero(values[~np.isnan(parts["association"])])
    return int(linked) > _NEARLY_ALL * 2 * _pairs(parts)  # Each pair stands on both sides.


def _pairs(parts: dict[str, Floats]) -> int:
    """Count the pairs among the species that were tested at all."""
    is_tested = ~np.isnan(parts["association"])
    return math.comb(int((is_tested | is_tested.T).any(axis=0).sum()), 2)
