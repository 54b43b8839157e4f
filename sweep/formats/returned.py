"""A (species, partner) matrix in any of the forms that a user's function may return it in."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.arrays import Floats


def as_matrix(given: Any, species: int, what: str) -> Floats:
    """Give a copy in floats, with NaN where it was masked. `what` names it in an error."""
    if np.shape(given) != (species, species):
        raise ValueError(
            f"{what} has the shape {np.shape(given)}; for {species} species it must be "
            f"{(species, species)}"
        )
    values = _plain(given)
    if np.iscomplexobj(values):
        if values.imag.any():
            raise ValueError(f"{what} has complex values; return their real part or their size")
        values = values.real
    matrix = np.array(np.ma.filled(values.astype(float), np.nan))
    if hasattr(given, "to_pandas"):  # It is from xarray.
        given = given.to_pandas()
    if hasattr(given, "columns"):
        rows, columns = _order(given.index, what), _order(given.columns, what)
        matrix = matrix[np.ix_(rows, columns)]
        if (given.index.name, given.columns.name) == ("partner", "species"):
            return matrix.T
    return matrix


def is_true_or_false(given: Any) -> bool:
    return bool(_plain(given).dtype == np.bool_)


def _plain(given: Any) -> "np.ma.MaskedArray[Any, Any]":
    if hasattr(given, "toarray"):  # It is one of SciPy's sparse matrices.
        given = given.toarray()
    elif hasattr(given, "columns") and given.isna().any(axis=None):
        given = given.to_numpy(na_value=np.nan, dtype=object).tolist()  # pandas has its own NA.
    return np.ma.asarray(given)


def _order(labels: Sequence[Any], what: str) -> list[int]:
    """Find each species' place among a DataFrame's labels.

    The function was given no names, so only positions can say which species is which. Labels that
    merely count up, like V1, V2, V3, leave no doubt either.
    """
    labels, positions = list(labels), list(range(len(labels)))
    if set(labels) == set(positions):
        return np.argsort(labels).tolist()  # type: ignore[no-any-return]
    numbers = [int(end[0]) for label in labels if (end := re.search(r"\d+$", str(label)))]
    if numbers in (positions, [position + 1 for position in positions]):
        return positions
    raise ValueError(
        f"{what} has the labels {labels[:3]}, ..., which do not say which species is which; label "
        "its rows and columns with the species' positions from 0, or if it is in that order, "
        "return its .to_numpy()"
    )
