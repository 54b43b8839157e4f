"""`community.matrix` as a file with species' names, in our form or in the usual gLV form."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sweep.catalog.values import Invalid, is_number, lower_keys, suggest
from sweep.errors import InputError
from sweep.formats import delimited
from sweep.formats.delimited import Names, Row, Sheet, read_sheet

_GROWTH = ("growth", "growthrate", "growthrates", "r", "mu")
_PARTS = ("file", "growth")


class FileMatrix(tuple[tuple[float, ...], ...]):
    """Strengths, with what else their file settles."""

    label: str
    settings: dict[str, Any]


def with_paths(node: Any, change: Callable[[str], str], is_inside: bool = False) -> Any:
    """Part of a study, with each path of a matrix's files changed."""
    if isinstance(node, Mapping):
        return {
            key: part
            if str(key).lower() == "figures"
            else with_paths(part, change, is_inside or str(key).strip().lower().endswith("matrix"))
            for key, part in node.items()
        }
    if isinstance(node, list) and not (node and is_number(node[0])):
        return [with_paths(part, change, is_inside) for part in node]
    return change(node) if is_inside and isinstance(node, str) else node


def located(node: Any, folder: Path) -> Any:
    """With those paths taken from this folder."""
    return with_paths(node, lambda path: str(folder / os.path.expanduser(path)))  # noqa: PTH111


def read_matrix(given: Any, check: Callable[[Any], Any]) -> FileMatrix:
    """Row i, column j is the effect of j on i. `check` parses strengths written in a study."""
    parts = lower_keys(given) if isinstance(given, Mapping) else {"file": given}
    if unknown := [key for key in parts if key not in _PARTS]:
        raise Invalid(
            f"has {unknown[0]}, which is no part of a matrix", suggest(unknown[0], _PARTS)
        )
    if not all(isinstance(parts.get(key, "" if key == "growth" else None), str) for key in _PARTS):
        raise Invalid("must name its files", 'write { file = "M.tsv", growth = "r.tsv" }')
    try:
        sheet = read_sheet(Path(parts["file"])).without_row_numbers()
        names, rows = _square(sheet)
        rates = (
            read_sheet(Path(parts["growth"])).without_row_numbers() if "growth" in parts else sheet
        )
        if "growth" in parts or len(sheet.header) > len(names) + 1:
            rows, settings = _from_glv(sheet, names, rows, _growth(rates, names))
        else:
            _require_zero_diagonal(sheet, names, rows)
            settings = {}
    except InputError as error:
        raise Invalid("cannot be used", str(error)) from None
    matrix = FileMatrix(check(rows))
    matrix.label, matrix.settings = Path(parts["file"]).name, {"community.names": names} | settings
    return matrix


def _square(sheet: Sheet) -> tuple[tuple[str, ...], list[list[float]]]:
    """The species in the order of the rows, to which the columns are matched by name."""
    names = tuple(row.cells[0] for row in sheet.rows)
    finder, columns = Names(names), {}
    is_bare = all(map(delimited.is_number, sheet.header))
    if (
        is_bare
        or len(names) < 2
        or not any(finder.find(name) is not None for name in sheet.header[1:])
    ):
        raise InputError(
            f"{sheet.path} must have the species' names along its header and down its first "
            "column, with a row for each species affected"
        )
    for row in sheet.rows:
        if not row.cells[0] or Counter(names)[row.cells[0]] > 1:
            raise sheet.mistake(row, f"the name {row.cells[0]!r} is empty or repeated; mend it")
    for column, name in enumerate(sheet.header[1:], 1):
        place = finder.find(name)
        if (place is None and column != sheet.column(*_GROWTH)) or place in columns:
            raise InputError(
                f"{sheet.path}: the column {name!r} has no row of its own; add or remove it"
            )
        columns[place] = column
    for place, row in enumerate(sheet.rows):
        if place not in columns:
            raise sheet.mistake(row, f"{row.cells[0]!r} has no column; add one, or remove the row")
    # Only the diagonal may be left empty.
    return names, [
        [sheet.number(row, columns[j], 0 if i == j else None) for j in range(len(names))]
        for i, row in enumerate(sheet.rows)
    ]


def _require_zero_diagonal(sheet: Sheet, names: tuple[str, ...], rows: list[list[float]]) -> None:
    for n, row in enumerate(sheet.rows):
        if rows[n][n]:
            raise sheet.mistake(
                row,
                f"{names[n]} has {rows[n][n]:g} on the diagonal, which must be 0. If this is M in "
                "dx/dt = x (r + M x), give r too: as a column named growth, or as "
                f'{{ file = "{sheet.path.name}", growth = "FILE" }}',
            )


def _growth(sheet: Sheet, names: tuple[str, ...]) -> list[tuple[float, Sheet, Row]]:
    own = [n for n, name in enumerate(sheet.header) if n and Names(names).find(name) is None]
    column = own[0] if len(own) == 1 else sheet.column(*_GROWTH)
    if column is None:
        raise InputError(f"{sheet.path} must have species' names and then a column named growth")
    finder, rates = Names(names), {}
    for row in sheet.rows:
        if (place := finder.find(row.cells[0])) is None or place in rates:
            raise sheet.mistake(
                row, f"{row.cells[0]!r} is repeated or not in the matrix; remove it"
            )
        rates[place] = sheet.number(row, column), sheet, row
    if missing := [name for n, name in enumerate(names) if n not in rates]:
        raise InputError(
            f"{sheet.path} has no growth rate for {missing[0]}; add a row for it, below a header"
        )
    return [rates[n] for n in range(len(names))]


def _from_glv(
    sheet: Sheet,
    names: tuple[str, ...],
    rows: list[list[float]],
    rates: list[tuple[float, Sheet, Row]],
) -> tuple[list[list[float]], dict[str, Any]]:
    """x_i (r_i + Σ M_ij x_j) is our model with K_i = -r_i / M_ii and α_ij = M_ij / r_i."""
    for n, (rate, source, row) in enumerate(rates):
        if rate <= 0:
            raise source.mistake(
                row,
                f"{names[n]} grows at {rate:g}, but this model needs every species to grow alone; "
                "give a positive rate, or leave the species out",
            )
        if rows[n][n] >= 0:
            raise sheet.mistake(
                sheet.rows[n],
                f"{names[n]} has {rows[n][n]:g} on the diagonal, which must be negative where "
                "growth rates are given, since it sets the carrying capacity",
            )
    growth = tuple(rate for rate, _, _ in rates)
    settings: dict[str, Any] = {"community.growth": growth, "community.scaling": "absolute"}
    settings["community.capacity"] = tuple(-rate / rows[n][n] for n, rate in enumerate(growth))
    alpha = [[(i != j) * m / growth[i] for j, m in enumerate(row)] for i, row in enumerate(rows)]
    return alpha, settings
