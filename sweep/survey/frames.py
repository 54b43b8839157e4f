"""`sweep.infer`: a DataFrame or a file in, and a Dataset out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.errors import InputError
from sweep.study.files import PathLike, path_text
from sweep.survey.choices import choose
from sweep.survey.inference import infer_table
from sweep.tables.files import read_table
from sweep.tables.sums import one_rank
from sweep.tables.table import Table


def infer(
    table: pd.DataFrame | PathLike,
    estimator: Any = None,
    *,
    seed: int = 0,
    scale: str | None = None,
    groups: pd.Series | Mapping[Any, Any] | None = None,
    samples_in: str | None = None,
    rank: str | None = None,
    sheet: str | None = None,
    workers: int | None = None,
    **settings: Any,
) -> xr.Dataset:
    """A network from a DataFrame with samples in rows, or from a file.

    `estimator` is a name, a dict with its options, or your own function; by default, one that suits
    the table. `settings` are those of [inference], like `level` and `min_prevalence`. `groups` maps
    samples' names to the groups to test within. The attributes say what was read and chosen, and
    `warnings` has Berry and Widder's checks.
    """
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f'samples_in = {samples_in!r} must be "rows" or "columns"')
    if isinstance(table, pd.DataFrame):
        frame = table.T if samples_in == "columns" else table
        own = one_rank(_from_frame(frame), rank)
    else:
        own = read_table(Path(path_text(table, "table")), samples_in, rank, sheet)
    choices = choose(own, estimator, scale, settings)
    result = infer_table(own, choices, seed, _joined(groups, own.samples), workers)
    is_whole = isinstance(table, pd.DataFrame) and len(own.taxa) == frame.shape[1]
    return result.dataset(frame.columns.to_numpy() if is_whole else None)


def _from_frame(frame: pd.DataFrame) -> Table:
    numbers = frame
    if not all(map(pd.api.types.is_numeric_dtype, {*frame.dtypes})):
        numbers = frame.apply(pd.to_numeric, errors="coerce")
        if (is_text := (numbers.isna() & frame.notna()).to_numpy()).any():
            row, column = np.argwhere(is_text)[0]
            raise InputError(
                f"The DataFrame has {frame.iat[row, column]!r} in row {frame.index[row]!r}, column "
                f"{frame.columns[column]!r}; it must hold only numbers, with the samples' names as "
                "its index"
            )
    samples, taxa = ([*map(str, labels.tolist())] for labels in (frame.index, frame.columns))
    if pd.api.types.is_integer_dtype(frame.index) and not frame.index.is_unique:
        samples = [*map(str, range(len(frame)))]  # As pd.concat leaves them. They are no names.
    return Table(
        "The DataFrame", "DataFrame", samples, taxa, numbers.to_numpy(float, na_value=np.nan)
    )


def _joined(groups: Any, samples: Sequence[str]) -> list[str] | None:
    if groups is None:
        return None
    if not hasattr(groups, "items"):
        raise InputError("groups must be a Series or a dict, by the samples' names")
    known = {str(name): str(group) for name, group in groups.items() if not pd.isna(group)}
    if absent := [name for name in samples if name not in known]:
        raise InputError(f"groups has no group for {len(absent)} sample(s), such as {absent[0]!r}")
    return [known[name] for name in samples]
