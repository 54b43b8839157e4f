"""Reading a network that another program has inferred, from an edge list or a matrix.

Species are matched by name, so the file may have them in any order, and may leave some out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sweep.arrays import Floats
from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.formats.delimited import read_sheet
from sweep.formats.sheets import Row, Sheet
from sweep.formats.spelling import NameFinder, simplified

# The labels that programs put over the two ends of an edge, with the species that acts first.
_NUMBERED_ENDS = ("v", "var", "node", "species", "taxon", "taxa", "otu", "feature")
_END_LABELS = [
    ("source", "target"),
    ("from", "to"),
    ("partner", "species"),
    ("sourcetaxon", "targettaxon"),
    *((f"{word}1", f"{word}2") for word in _NUMBERED_ENDS),
]
# Each quantity that an edge list can give, and the labels that programs put over it.
_QUANTITY_LABELS = {
    "association": "association asso weight value estimate effect coefficient beta correlation cor "
    "corr pcor rho r",
    "sign": "sign",
    "p_value": "pvalue pvalues pval pvals p",
    "q_value": "qvalue qvalues qval q padj padjust padjusted adjp adjpval fdr",
    "stability": "stability",
    "edge": "edge significant",
}
_SIGNS = {"+": "1", "positive": "1", "pos": "1", "-": "-1", "negative": "-1", "neg": "-1"}
_ROUNDING = 1e-6  # Two values for one pair may differ by this share of their size.


@dataclass(frozen=True)
class ReportedNetwork:
    """What one file says about each pair of species."""

    # Each has the shape (species, partner). There is always "association", and an edge list may
    # add "p_value", "q_value", "stability" and "edge".
    matrices: dict[str, Floats]
    is_signed: bool | None  # It is None if the file has no edge to tell by.


def read_network(path: Path, names: Sequence[str], is_directed: bool) -> ReportedNetwork:
    """Read an edge list or a square matrix, and put its species in the order of `names`."""
    sheet = read_sheet(path)
    finder = NameFinder(names)
    ends = _find_end_columns(sheet, finder)
    if not sheet.rows and (ends or len(sheet.header) < 2):
        return ReportedNetwork({"association": np.zeros((len(names), len(names)))}, None)

    def find_species(name: str, row: Row | None = None) -> int:
        index = finder.find(name)
        if index is None:
            message = f"{name!r} is no species of this table; {suggest(name, names)}"
            raise sheet.mistake(row, message) if row else InputError(f"{path}, header: {message}")
        return index

    if ends:
        source, target = ends
        if is_directed and sheet.header[source].endswith("1"):
            raise InputError(
                f"{path}: its header does not say which species acts on which; call those columns "
                "source and target"
            )
        pairs = [
            (find_species(row.cells[target], row), find_species(row.cells[source], row))
            for row in sheet.rows
        ]
        return _from_edge_list(sheet, _quantity_columns(sheet, ends), pairs, names, is_directed)

    name_columns = len(sheet.header) - len(sheet.rows)
    if name_columns not in (0, 1):
        raise InputError(
            f"{path} must be an edge list whose header has source and target, or a square matrix "
            f"under species' names; its header starts with {sheet.header[:3]}"
        )
    columns = [find_species(name) for name in sheet.header[name_columns:]]
    # If the rows have no names, they are in the order of the header.
    rows = [find_species(row.cells[0], row) for row in sheet.rows] if name_columns else columns
    if len(set(columns)) < len(columns) or set(rows) != set(columns):
        raise InputError(f"{path}: the rows and the columns must name the same species, each once")
    matrix = np.zeros((len(names), len(names)))
    matrix[np.ix_(rows, columns)] = [
        [sheet.number(row, column, math.nan) for column in range(name_columns, len(sheet.header))]
        for row in sheet.rows
    ]
    return _from_matrix(path, matrix, names, is_directed)


def _find_end_columns(sheet: Sheet, species: NameFinder) -> tuple[int, int] | None:
    """Return the columns of the source and the target, or None if this is no edge list."""
    for source_label, target_label in _END_LABELS:
        source, target = sheet.column(source_label), sheet.column(target_label)
        # The header of a matrix may have species that are called species1 and species2.
        if source is not None and target is not None and species.find(source_label) is None:
            return source, target
    return None


def _from_matrix(
    path: Path, matrix: Floats, names: Sequence[str], is_directed: bool
) -> ReportedNetwork:
    """Return the network in a matrix. If it is undirected, one triangle of it is enough."""
    np.fill_diagonal(matrix, 0)
    known = np.nan_to_num(matrix)
    # Zeros and ones say which pairs are linked, and nothing about signs.
    is_signed = not np.isin(known, (0, 1)).all() if known.any() else None
    if is_directed:
        association = matrix
    elif np.triu(known).any() and np.tril(known).any():
        disagrees = abs(known - known.T) > _ROUNDING * abs(known).max()
        if disagrees.any():
            i, j = np.argwhere(disagrees)[0]
            raise InputError(
                f"{path} has {matrix[i, j]:g} for {names[i]} and {names[j]}, but "
                f"{matrix[j, i]:g} the other way; add --directed if a row is the species affected, "
                "or make it symmetric"
            )
        association = np.triu(matrix) + np.triu(matrix).T
    else:
        association = known + known.T
    return ReportedNetwork({"association": association}, is_signed)


def _quantity_columns(sheet: Sheet, ends: tuple[int, int]) -> dict[str, int]:
    """Return the column of each quantity that an edge list gives.

    A column that is not known is refused, because it might hold the signs or the test's results.
    """
    quantities = {
        label: quantity for quantity, labels in _QUANTITY_LABELS.items() for label in labels.split()
    }
    columns: dict[str, int] = {}
    for column, label in enumerate(sheet.header):
        if not label or column in ends:
            continue
        quantity = quantities.get(simplified(label))
        if quantity is None or quantity in columns:
            problem = f"is a second one with the {quantity}" if quantity else "is not known"
            raise InputError(
                f"{sheet.path}: the column {label!r} {problem}; remove it, or call it one of "
                "weight, sign, p_value, q_value and edge"
            )
        columns[quantity] = column
    return columns


def _from_edge_list(
    sheet: Sheet,
    columns: dict[str, int],
    pairs: list[tuple[int, int]],
    names: Sequence[str],
    is_directed: bool,
) -> ReportedNetwork:
    """Return the network in an edge list. `pairs` has the target and the source of each row."""
    is_signed = "association" in columns or "sign" in columns
    # A pair that is not listed has no edge, and was not tested.
    shape = len(names), len(names)
    matrices = {"association": np.zeros(shape)}
    matrices |= {name: np.full(shape, np.nan) for name in columns if name != "association"}
    first_listed: dict[tuple[int, int], tuple[int, list[float]]] = {}
    for row, (i, j) in zip(sheet.rows, pairs, strict=True):
        edge = _read_edge(sheet, row, columns)
        if edge.get("sign", edge.get("edge", 1)) < 0:
            edge["association"] = -abs(edge["association"])
            is_signed = True

        pair = (i, j) if is_directed else (min(i, j), max(i, j))
        values = list(edge.values())
        line, earlier = first_listed.setdefault(pair, (row.line, values))
        if line != row.line and not np.allclose(earlier, values, _ROUNDING, 0, equal_nan=True):
            remedy = (
                "keep one" if is_directed else "add --directed if the source acts on the target"
            )
            raise sheet.mistake(row, f"this pair has other values on line {line}; {remedy}")
        if i == j:
            continue
        for quantity, value in edge.items():
            matrices[quantity][i, j] = value
            if not is_directed:
                matrices[quantity][j, i] = value
    matrices.pop("sign", None)  # The associations have their signs now.
    return ReportedNetwork(matrices, is_signed)


def _read_edge(sheet: Sheet, row: Row, columns: dict[str, int]) -> dict[str, float]:
    """Return the quantities in one row of an edge list. The association is 1 unless it is given."""
    if "sign" in columns:
        sign = row.cells[columns["sign"]].lower()
        row.cells[columns["sign"]] = _SIGNS.get(sign, sign)
    edge = {quantity: sheet.number(row, column, math.nan) for quantity, column in columns.items()}
    for quantity, value in edge.items():
        if quantity in ("p_value", "q_value", "stability") and (value < 0 or value > 1):
            raise sheet.mistake(row, f"its {quantity} of {value:g} must lie between 0 and 1")
    return {"association": 1.0} | edge
