"""The text of one cell: whether it is a number or is missing, and how to write it safely."""

import math
import re
from typing import Any, TypeVar

Cell = TypeVar("Cell")

# Both are in lower case, so a cell must be lowered before it is looked up.
MISSING = {"", "na", "nan", "n/a", "#n/a", "null"}
TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_NUMERAL = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def is_numeral(cell: str) -> bool:
    """Tell whether a cell is written as a number, with a point or a comma for any decimals."""
    return bool(_NUMERAL.fullmatch(cell))


def number_rule(decimal_comma: bool) -> str:
    """Return the part of an error message that says how a number must be written."""
    mark = "a comma, as elsewhere in this file," if decimal_comma else "a point"
    return f"must be a finite number, with {mark} for decimals"


def cell_text(value: Any) -> str:
    """Return the text that a user sees for a value from a workbook or a DataFrame."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):  # Excel and pandas keep a name like 101 as the number 101.0.
        return repr(float(value)).removesuffix(".0")
    return str(value).strip()


def escape_formula(cell: Cell) -> Cell | str:
    """Put an apostrophe before text that a spreadsheet would otherwise run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
