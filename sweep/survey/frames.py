"""`sweep.infer`: a DataFrame or a file in, and a Dataset out."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sweep.arrays import Array
from sweep.errors import InputError
from sweep.formats.tables.files import read_frame, read_table
from sweep.formats.tables.metadata import own_groups
from sweep.formats.tables.table import Table
from sweep.study.files import PathLike, path_text
from sweep.survey.choices import choose
from sweep.survey.groups import groups_of, require_labels
from sweep.survey.inference import infer_table


def infer(
    table: pd.DataFrame | PathLike,
    estimator: Any = None,
    *,
    seed: int = 0,
    scale: str | None = None,
    groups: pd.Series | Mapping[Any, Any] | str | None = None,
    samples_in: str | None = None,
    rank: str | None = None,
    sheet: str | None = None,
    roles: Mapping[str, str] | None = None,
    workers: int | None = None,
    **settings: Any,
) -> xr.Dataset:
    """A network from a DataFrame with samples in rows, or from a file.

    `estimator` is a name, a dict with its options, or your own function; by default, one that suits
    the table. `settings` are those of [inference], like `level` and `min_prevalence`. `groups` maps
    samples' names to the groups to test within, or names metadata that the table holds. `roles`
    overrules what rows and columns are taken for, as in `{"pH": "metadata"}`. The attributes say
    what was read and chosen, and `warnings` has Berry and Widder's checks.
    """
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f'samples_in = {samples_in!r} must be "rows" or "columns"')
    if isinstance(table, pd.DataFrame):
        own = read_frame(table, samples_in, rank, roles)
    else:
        own = read_table(Path(path_text(table, "table")), samples_in, rank, sheet, roles)
    choices = choose(own, estimator, scale, settings)
    result = infer_table(own, choices, seed, _joined(groups, own), workers)
    return result.dataset(_own_labels(table, own.taxa) if isinstance(table, pd.DataFrame) else None)


def _own_labels(frame: pd.DataFrame, taxa: Sequence[str]) -> Array | None:
    """Return the DataFrame's own labels of the taxa, which need not be text."""
    for labels in (frame.columns, frame.index):
        places = {str(label): place for place, label in enumerate(labels.tolist())}
        if all(name in places for name in taxa):
            return np.asarray(labels[[places[name] for name in taxa]])
    return None


def _joined(groups: Any, table: Table) -> list[str] | None:
    if groups is None:
        return None
    if isinstance(groups, str):
        return groups_of([groups], partial(own_groups, table))
    if not hasattr(groups, "items") or isinstance(groups, pd.DataFrame):
        raise InputError("groups must be a Series or a dict, by the samples' names")
    known = {str(name): group for name, group in groups.items() if not pd.isna(group)}
    if absent := [name for name in table.samples if name not in known]:
        raise InputError(f"groups has no group for {len(absent)} sample(s), such as {absent[0]!r}")
    labels, name = [str(known[sample]) for sample in table.samples], getattr(groups, "name", None)
    if name is not None and pd.api.types.is_numeric_dtype(groups):
        require_labels(str(name), labels, "cut it with pd.qcut, or use .astype(str)")
    return labels
