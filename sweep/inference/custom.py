"""What an estimator that works on a whole table may return, checked and filled in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sweep.arrays import Floats

PARTS = ("association", "p_value", "edge", "evidence", "stability")


def checked(given: Any, species: int, is_directed: bool, is_signed: bool) -> dict[str, Floats]:
    """(species, partner) matrices by name, with NaN on the diagonal."""
    parts = dict(given) if isinstance(given, Mapping) else {"association": given}
    if "association" not in parts or not parts.keys() <= {*PARTS}:
        raise ValueError(
            f"the estimator returned the keys {[*parts]}; it must return a matrix, or a dict with "
            f"association and any of {', '.join(PARTS[1:])}"
        )
    if is_signed and getattr(parts["association"], "dtype", None) == np.bool_:
        raise ValueError("true and false have no sign; define the estimator with signed=False")
    for name, values in parts.items():
        parts[name] = matrix = np.array(
            values.toarray() if hasattr(values, "toarray") else values, float
        )
        if matrix.shape != (species, species):
            raise ValueError(
                f"the estimator's {name} has the shape {matrix.shape}; for a table of {species} "
                f"species it must be {(species, species)}"
            )
        np.fill_diagonal(matrix, np.nan)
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
