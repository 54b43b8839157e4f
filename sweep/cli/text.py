"""Printing aligned columns, JSON and progress to a terminal."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sweep.study.study import show_time

_CLEAR_REST_OF_LINE = "\x1b[K"


def print_columns(rows: Iterable[Sequence[object]], left: int, indent: str = "") -> None:
    """Print rows of cells, with the first `left` columns aligned left and the others right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(widths[column]) if column < left else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        )
        print(indent + "  ".join(padded).rstrip())


def print_table(table: Mapping[str, Iterable[Any]], left: int) -> None:
    """Print columns under their names, with the first `left` of them aligned left."""
    header = [name.replace("_", " ") for name in table]
    columns = (map(show_time, table[name]) if name == "time" else table[name] for name in table)
    print_columns([header, *zip(*columns, strict=True)], left)


def print_json(value: object) -> None:
    """Print strict JSON, which has no NaN."""
    print(json.dumps(value, indent=2, allow_nan=False))


@contextmanager
def progress_line() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that shows on standard error how far some work has got.

    On a terminal it rewrites one line. Elsewhere it prints a new line every few seconds.
    """
    is_terminal = sys.stderr.isatty()
    start = time.monotonic()
    last_shown = 0.0

    def show(what: str, done: int, total: int) -> None:
        nonlocal last_shown
        elapsed = time.monotonic() - start
        if elapsed - last_shown > (0.2 if is_terminal else 5):
            last_shown = elapsed
            line = f"{what}: {done:,} of {total:,}, after {elapsed:.0f} s"
            text = f"\r{line}{_CLEAR_REST_OF_LINE}" if is_terminal else f"{line}\n"
            print(text, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_terminal and last_shown:
            print(f"\r{_CLEAR_REST_OF_LINE}", end="", file=sys.stderr)
