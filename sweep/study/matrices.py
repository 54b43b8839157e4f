"""A `community.matrix` that is given as a file is read here.

The file has the species' names along its header and down its first column. Row i, column j is the
effect of j on i. It holds either our strengths, with 0 on the diagonal, or the M of the usual gLV
equation dx/dt = x (r + M x). In that case r comes from a further column, or from a second file.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sweep.catalog.values import Invalid, Parser, folded, is_number, lower_keys, require_known_keys
from sweep.errors import InputError
from sweep.formats.cells import is_numeral
from sweep.formats.delimited import read_sheet
from sweep.formats.sheets import Sheet
from sweep.formats.spelling import NameFinder
from sweep.study.files import path_from

Rows = list[list[float]]
_GROWTH_HEADERS = ("growth", "growthrate", "growthrates", "r", "mu")


class FileMatrix(tuple[tuple[float, ...], ...]):
    """These are strengths that came from a file. They equal the same numbers written in a study."""

    file_name: str
    settings: dict[str, Any]  # The other settings that the file decides, such as species' names.


def with_paths(part: Any, change: Callable[[str], str], in_matrix: bool = False) -> Any:
    """Return any part of a study, with `change` applied to each path that a matrix names."""
    if isinstance(part, Mapping):
        return {
            key: value
            if str(key).lower() == "figures"  # Text in a figure is a label, and never a path.
            else with_paths(value, change, in_matrix or folded(key).endswith("matrix"))
            for key, value in part.items()
        }
    if isinstance(part, list) and not (part and is_number(part[0])):
        return [with_paths(value, change, in_matrix) for value in part]
    return change(part) if in_matrix and isinstance(part, str) else part


def with_paths_from(part: Any, folder: Path) -> Any:
    """Return any part of a study, with each path that a matrix names starting from `folder`."""
    return with_paths(part, lambda path: str(path_from(folder, path)))


def read_matrix(given: Any, parse_rows: Parser) -> FileMatrix:
    """Read a matrix from a path, or from a table like { file = "M.tsv", growth = "r.tsv" }.

    `parse_rows` then checks the strengths, as it does those that are written in a study.
    """
    paths = lower_keys(given) if isinstance(given, Mapping) else {"file": given}
    require_known_keys(paths, ("file", "growth"), "has {}, which is no part of a matrix")
    if "file" not in paths or not all(isinstance(path, str) for path in paths.values()):
        raise Invalid("must name its files", 'write { file = "M.tsv", growth = "r.tsv" }')
    try:
        sheet = read_sheet(Path(paths["file"])).without_row_numbers()
        names = tuple(row.cells[0] for row in sheet.rows)
        rows = _square(sheet, names)
        if "growth" in paths:
            growth_sheet = read_sheet(Path(paths["growth"])).without_row_numbers()
            rows, settings = _from_glv(sheet, growth_sheet, names, rows)
        elif len(sheet.header) > len(names) + 1:  # The growth rates are in a further column.
            rows, settings = _from_glv(sheet, sheet, names, rows)
        else:
            _require_zero_diagonal(sheet, names, rows)
            settings = {}
    except InputError as error:
        raise Invalid("cannot be used", str(error)) from None
    matrix = FileMatrix(parse_rows(rows))
    matrix.file_name = sheet.path.name
    matrix.settings = {"community.names": names} | settings
    return matrix


def _square(sheet: Sheet, names: tuple[str, ...]) -> Rows:
    """Return a sheet's numbers, with its columns matched by name to the order of its rows."""
    species = NameFinder(names)
    if (
        len(names) < 2
        or all(map(is_numeral, sheet.header))
        or all(species.find(name) is None for name in sheet.header[1:])
    ):
        raise InputError(
            f"{sheet.path} must have the species' names along its header and down its first "
            "column, with a row for each species affected"
        )
    for row, name in zip(sheet.rows, names, strict=True):
        if not name or names.count(name) > 1:
            raise sheet.mistake(row, f"the name {name!r} is empty or repeated; mend it")

    column_of = {}
    for column, name in enumerate(sheet.header[1:], 1):
        index = species.find(name)
        if (index is None and column != sheet.column(*_GROWTH_HEADERS)) or index in column_of:
            raise InputError(
                f"{sheet.path}: the column {name!r} has no row of its own; add or remove it"
            )
        column_of[index] = column
    for i, row in enumerate(sheet.rows):
        if i not in column_of:
            raise sheet.mistake(row, f"{names[i]!r} has no column; add one, or remove the row")
    # Only the diagonal may be left empty.
    return [
        [sheet.number(row, column_of[j], 0 if i == j else None) for j in range(len(names))]
        for i, row in enumerate(sheet.rows)
    ]


def _require_zero_diagonal(sheet: Sheet, names: tuple[str, ...], rows: Rows) -> None:
    for i, row in enumerate(sheet.rows):
        if rows[i][i]:
            raise sheet.mistake(
                row,
                f"{names[i]} has {rows[i][i]:g} on the diagonal, which must be 0. If this is M in "
                "dx/dt = x (r + M x), give r too: as a column named growth, or as "
                f'{{ file = "{sheet.path.name}", growth = "FILE" }}',
            )


def _growth_rates(sheet: Sheet, names: tuple[str, ...]) -> tuple[float, ...]:
    """Return the growth rate of each species, in the order of `names`."""
    species = NameFinder(names)
    others = [n for n, name in enumerate(sheet.header) if n > 0 and species.find(name) is None]
    column = others[0] if len(others) == 1 else sheet.column(*_GROWTH_HEADERS)
    if column is None:
        raise InputError(f"{sheet.path} must have species' names and then a column named growth")

    rates = {}
    for row in sheet.rows:
        if (index := species.find(row.cells[0])) is None or index in rates:
            raise sheet.mistake(
                row, f"{row.cells[0]!r} is repeated or not in the matrix; remove it"
            )
        rates[index] = sheet.number(row, column)
        if rates[index] <= 0:
            raise sheet.mistake(
                row,
                f"{names[index]} grows at {rates[index]:g}, but this model needs every species to "
                "grow alone; give a positive rate, or leave the species out",
            )
    if missing := [name for i, name in enumerate(names) if i not in rates]:
        raise InputError(
            f"{sheet.path} has no growth rate for {missing[0]}; add a row for it, below a header"
        )
    return tuple(rates[i] for i in sorted(rates))


def _from_glv(
    sheet: Sheet, growth_sheet: Sheet, names: tuple[str, ...], rows: Rows
) -> tuple[Rows, dict[str, Any]]:
    """Return our strengths, and the other settings, for the M of the usual gLV equation.

    x_i (r_i + Σ M_ij x_j) is our model with K_i = -r_i / M_ii and α_ij = M_ij / r_i.
    """
    growth = _growth_rates(growth_sheet, names)
    for i, row in enumerate(sheet.rows):
        if rows[i][i] >= 0:
            raise sheet.mistake(
                row,
                f"{names[i]} has {rows[i][i]:g} on the diagonal, which must be negative where "
                "growth rates are given, since it sets the carrying capacity",
            )
    strengths = [
        [0.0 if i == j else effect / growth[i] for j, effect in enumerate(row)]
        for i, row in enumerate(rows)
    ]
    return strengths, {
        "community.growth": growth,
        "community.scaling": "absolute",
        "community.capacity": tuple(-rate / rows[i][i] for i, rate in enumerate(growth)),
    }
