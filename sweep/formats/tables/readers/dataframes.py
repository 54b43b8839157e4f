"""Reading a pandas DataFrame, or a Parquet file that holds one."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sweep.formats.cells import cell_text
from sweep.formats.tables.messages import reporting_damage
from sweep.formats.tables.raw_table import RawTable, parse_columns
from sweep.formats.tables.table import require_few_cells

if TYPE_CHECKING:
    import pandas as pd


def is_parquet(content: bytes) -> bool:
    """Tell whether a file is Parquet. Text can start with PAR1 too, but has no null bytes."""
    return content.startswith(b"PAR1") and b"\0" in content


def read_parquet(path: Path, content: bytes) -> RawTable:
    """Read a Parquet file, with its index unless that only numbers the rows."""
    from pyarrow import ArrowException, parquet

    with reporting_damage(
        path, "Parquet", ArrowException, OSError, ValueError, KeyError, TypeError
    ):
        file = parquet.ParquetFile(io.BytesIO(content))
        require_few_cells(path, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    if frame.index.name is None and frame.index.dtype.kind == "i":
        return _read_columns(str(path), [str(label) for label in frame.columns], frame)
    return read_with_index(str(path), frame)


def read_with_index(source: str, frame: "pd.DataFrame") -> RawTable:
    """Read a DataFrame, with its index as the first column and any named levels of it next."""
    import pandas as pd

    index = frame.index
    levels = 0
    if index.nlevels > 1 and any(index.names):  # groupby and pivot_table leave such an index.
        levels = index.nlevels
        frame = frame.reset_index(allow_duplicates=True)
    # Levels that repeat are no names, and neither are the row numbers that pd.concat repeats.
    has_no_names = not index.is_unique and (levels > 0 or index.dtype.kind in "iu")
    names = [str(name) for name in (range(len(index)) if has_no_names else index.tolist())]

    index_label = "index" if index.name is None else index.name
    header = [str(label) for label in [index_label, *frame.columns.tolist()]]
    parts = [pd.DataFrame({0: names}, dtype=object), frame.reset_index(drop=True)]
    raw = _read_columns(source, header, pd.concat(parts, axis=1, ignore_index=True))
    raw.written[0] = names  # Unlike other cells, these keep any spaces around them.
    raw.index_width = 1 + levels
    return raw


def _read_columns(source: str, header: list[str], frame: "pd.DataFrame") -> RawTable:
    """Read a DataFrame's columns, and ignore its index."""
    require_few_cells(source, *frame.shape)
    is_numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    numbers = np.full(frame.shape, np.nan, order="F")
    numbers[:, is_numeric] = frame.iloc[:, is_numeric].to_numpy(float, na_value=np.nan)
    written: dict[int, Sequence[str]] = {}
    for column in np.flatnonzero(~is_numeric).tolist():
        values = frame.iloc[:, column].to_numpy(object, na_value=None)
        written[column] = [cell_text(value) for value in values]
    return parse_columns(source, header, numbers, written)
