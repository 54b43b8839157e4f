"""One file of an outside program: an edge list or a matrix, whose species are matched by name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sweep.arrays import Floats
from sweep.catalog.values import suggest
from sweep.errors import InputError
from sweep.formats.delimited import Names, Row, Sheet, read_sheet, simplified

_ENDS = [
    ("source", "target"),
    ("from", "to"),
    ("partner", "species"),
    ("sourcetaxon", "targettaxon"),
]
_NUMBERED = ("v", "var", "node", "species", "taxon", "taxa", "otu", "feature")
_ENDS += [(f"{name}1", f"{name}2") for name in _NUMBERED]
_COLUMNS = {
    "association": "association asso weight value estimate effect coefficient beta correlation cor "
    "corr pcor rho r",
    "sign": "sign",
    "p_value": "pvalue pvalues pval pvals p",
    "q_value": "qvalue qvalues qval q padj padjust padjusted adjp adjpval fdr",
    "stability": "stability",
    "edge": "edge significant",
}
_SIGNS = {"+": "1", "positive": "1", "pos": "1", "-": "-1", "negative": "-1", "neg": "-1"}
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Network:
    matrices: dict[str, Floats]  # (species, partner), by the names of _COLUMNS.
    is_signed: bool | None  # None if it has no edge to tell by.


def read_network(path: Path, names: Sequence[str], is_directed: bool) -> Network:
    sheet, size = read_sheet(path), len(names)
    finder = Names(names)
    known = (pair for pair in _ENDS if finder.find(pair[0]) is None)  # A species may be called sp1.
    ends = next((e for pair in known if None not in (e := [*map(sheet.column, pair)])), None)

    def place(name: str, row: Row | None = None) -> int:
        if (found := finder.find(name)) is None:
            what = f"{name!r} is no species of this table; {suggest(name, names)}"
            raise sheet.mistake(row, what) if row else InputError(f"{path}, header: {what}")
        return found

    if not sheet.header or (not sheet.rows and (ends or len(sheet.header) == 1)):
        return Network({"association": np.zeros((size, size))}, None)
    if ends and is_directed and sheet.header[ends[0] or 0].endswith("1"):
        raise InputError(
            f"{path}: its header does not say which species acts on which; call those columns "
            "source and target"
        )
    if ends:
        pairs = [[place(row.cells[end or 0], row) for end in reversed(ends)] for row in sheet.rows]
        return _from_list(sheet, ends, pairs, size, is_directed)
    if len(sheet.rows) not in (len(sheet.header), len(sheet.header) - 1):
        raise InputError(
            f"{path} must be an edge list whose header has source and target, or a square matrix "
            f"under species' names; its header starts with {sheet.header[:3]}"
        )
    first = len(sheet.header) - len(
        sheet.rows
    )  # Without a column of names, rows follow the header.
    columns = [place(name) for name in sheet.header[first:]]
    rows = [place(row.cells[0], row) for row in sheet.rows] if first else columns
    if len({*columns}) < len(columns) or {*rows} != {*columns}:
        raise InputError(f"{path}: the rows and the columns must name the same species, each once")
    values = [[sheet.number(r, first + n, math.nan) for n in range(len(rows))] for r in sheet.rows]
    matrix = np.zeros((size, size))
    matrix[np.ix_(rows, columns)] = values
    np.fill_diagonal(matrix, 0)
    # Zeros and ones say which pairs are linked, and nothing of signs.
    is_signed = (
        not np.isin(np.nan_to_num(matrix), (0, 1)).all() if np.nan_to_num(matrix).any() else None
    )
    return Network(
        {"association": matrix if is_directed else _mirrored(path, matrix, names)}, is_signed
    )


def _mirrored(path: Path, matrix: Floats, names: Sequence[str]) -> Floats:
    """One triangle will do. Two must agree."""
    known = np.nan_to_num(matrix)
    if not (np.triu(known).any() and np.tril(known).any()):
        return np.asarray(known + known.T)
    if (apart := abs(known - known.T) > _ROUNDING * abs(known).max()).any():
        i, j = np.argwhere(apart)[0]
        raise InputError(
            f"{path} has {matrix[i, j]:g} for {names[i]} and {names[j]}, but {matrix[j, i]:g} the "
            "other way; add --directed if a row is the species affected, or make it symmetric"
        )
    return np.asarray(np.triu(matrix) + np.triu(matrix).T)


def _columns(sheet: Sheet, ends: Sequence[int | None]) -> dict[str, int]:
    """By what they hold. One that is passed over might have the signs or the test."""
    parts = {name: part for part, names in _COLUMNS.items() for name in names.split()}
    columns: dict[str, int] = {}
    for n, name in enumerate(sheet.header):
        if name and n not in ends:
            part = parts.get(simplified(name))
            if part is None or columns.setdefault(part, n) != n:
                problem = f"is a second one with the {part}" if part else "is not known"
                raise InputError(
                    f"{sheet.path}: the column {name!r} {problem}; remove it, or call it one of "
                    "weight, sign, p_value, q_value and edge"
                )
    return columns


def _from_list(
    sheet: Sheet, ends: Sequence[int | None], pairs: list[list[int]], size: int, is_directed: bool
) -> Network:
    columns = _columns(sheet, ends)
    for row in sheet.rows if "sign" in columns else ():
        row.cells[columns["sign"]] = _SIGNS.get(cell := row.cells[columns["sign"]].lower(), cell)
    is_signed = bool(columns.keys() & {"association", "sign"})
    # A pair that is not listed has no edge, and was not tested.
    matrices = {"association": np.zeros((size, size))}
    matrices |= {part: np.full((size, size), np.nan) for part in columns if part != "association"}
    listed: dict[tuple[int, int], tuple[int, list[float]]] = {}
    for row, (i, j) in zip(sheet.rows, pairs, strict=True):
        own = {"association": 1.0} | {p: sheet.number(row, n, math.nan) for p, n in columns.items()}
        if own.get("sign", own.get("edge", 1)) < 0:
            own["association"], is_signed = -abs(own["association"]), True
        for part in own.keys() & {"p_value", "q_value", "stability"}:
            if own[part] < 0 or own[part] > 1:
                raise sheet.mistake(row, f"its {part} of {own[part]:g} must lie between 0 and 1")
        pair, values = (i, j) if is_directed else (min(i, j), max(i, j)), list(own.values())
        line, before = listed.setdefault(pair, (row.line, values))
        if before is not values and not np.allclose(before, values, _ROUNDING, 0, equal_nan=True):
            remedy = (
                "keep one" if is_directed else "add --directed if the source acts on the target"
            )
            raise sheet.mistake(row, f"this pair has other values on line {line}; {remedy}")
        for part, value in own.items() if i != j else ():
            matrices[part][i, j] = value
            if not is_directed:
                matrices[part][j, i] = value
    matrices.pop("sign", None)
    return Network(matrices, is_signed)
