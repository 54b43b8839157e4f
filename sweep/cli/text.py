"""Plain text for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sweep.study.study import show_time


def print_columns(rows: Iterable[Sequence[object]], left: int, indent: str = "") -> None:
    """The first `left` columns are aligned left, and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{c:{'<' if n < left else '>'}{widths[n]}}" for n, c in enumerate(row))
        print(indent + "  ".join(padded).rstrip())


def print_table(table: Mapping[str, Iterable[Any]], left: int) -> None:
    columns = (map(show_time, table[name]) if name == "time" else table[name] for name in table)
    print_columns([[name.replace("_", " ") for name in table], *zip(*columns, strict=True)], left)
