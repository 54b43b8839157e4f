"""Turning the matrix that a user's function returns into a plain NumPy array.

It may be nested lists, an array (masked or not), a SciPy sparse matrix, a DataFrame or an xarray
DataArray. These are told by their attributes, so that none of those libraries need be imported.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sweep.arrays import Floats, Indices


def as_matrix(given: Any, species: int, what: str) -> Floats:
    """Return a copy in floats, of the shape (species, partner), with NaN for what is missing.

    `what` is the matrix's name in the ValueError that is raised if it cannot be used.
    """
    if np.shape(given) != (species, species):
        raise ValueError(
            f"{what} has the shape {np.shape(given)}; for {species} species it must be "
            f"{(species, species)}"
        )
    values = _as_masked_array(given)
    if np.iscomplexobj(values):
        if values.imag.any():
            raise ValueError(f"{what} has complex values; return their real part or their size")
        values = values.real
    matrix = np.array(np.ma.filled(values.astype(float), np.nan))
    if hasattr(given, "to_pandas"):  # It is a DataArray.
        given = given.to_pandas()
    if hasattr(given, "columns"):  # It is a DataFrame, whose labels give the order of the species.
        rows = _species_order(given.index, what)
        columns = _species_order(given.columns, what)
        matrix = matrix[np.ix_(rows, columns)]
        if (given.index.name, given.columns.name) == ("partner", "species"):
            return matrix.T
    return matrix


def is_true_or_false(given: Any) -> bool:
    """Tell whether a returned matrix holds booleans, rather than numbers."""
    return bool(_as_masked_array(given).dtype == np.bool_)


def _as_masked_array(given: Any) -> "np.ma.MaskedArray[Any, Any]":
    if hasattr(given, "toarray"):  # It is one of SciPy's sparse matrices.
        given = given.toarray()
    elif hasattr(given, "columns") and given.isna().any(axis=None):
        given = given.to_numpy(na_value=np.nan, dtype=object).tolist()  # pandas has its own NA.
    return np.ma.asarray(given)


def _species_order(labels: Sequence[Any], what: str) -> Indices:
    """Return each species' index among a DataFrame's labels.

    The function was given no names, so only positions can say which species is which. Labels that
    merely count up, like V1, V2, V3, leave no doubt either.
    """
    labels = list(labels)
    positions = list(range(len(labels)))
    if set(labels) == set(positions):
        return np.argsort(labels)
    endings = [re.search(r"\d+$", str(label)) for label in labels]
    numbers = [int(ending[0]) for ending in endings if ending]
    if numbers in (positions, [position + 1 for position in positions]):
        return np.array(positions)
    raise ValueError(
        f"{what} has the labels {labels[:3]}, ..., which do not say which species is which; label "
        "its rows and columns with the species' positions from 0, or if it is in that order, "
        "return its .to_numpy()"
    )
