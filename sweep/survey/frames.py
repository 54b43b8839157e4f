"""`sweep.infer`, which takes a DataFrame or a file, and returns a Dataset."""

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
from sweep.formats.tables.metadata import MetadataCell, groups_in_table, join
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
    """Infer a network from your own table of abundances.

    Args:
        table: A DataFrame with samples in rows, or the path of a file.
        estimator: A name, a dict with `name` and options, or a function of your own that is
            decorated with `sweep.estimator`. By default it is one that suits the table.
        seed: The same table and seed give the same network.
        scale: "counts", "relative" or "absolute". By default it is told from the values.
        groups: The groups that samples are compared within. It is a Series or a dict by the
            samples' names, or the name of metadata that the table holds.
        samples_in: "rows" or "columns", to say where the samples are.
        rank: The taxonomic rank to take, from a table that has several.
        sheet: The sheet to read, from a workbook.
        roles: Overrules what rows and columns are taken for, as in `{"pH": "metadata"}`.
        workers: The number of threads. By default there is one for each core.
        **settings: Any of `level`, `correction`, `test`, `min_prevalence`, `permutations` and
            `max_permutations`, which mean what they do in a study's [inference].

    Returns:
        A Dataset with `association`, `p_value`, `q_value`, `evidence` and `edge` over (species,
        partner). Its attributes say what was read and chosen, and `warnings` lists what is doubtful
        about the table.
    """
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f'samples_in = {samples_in!r} must be "rows" or "columns"')
    if isinstance(table, pd.DataFrame):
        survey = read_frame(table, samples_in, rank, roles)
        labels = _labels_in_frame(table, survey.taxa)
    else:
        survey = read_table(Path(path_text(table, "table")), samples_in, rank, sheet, roles)
        labels = None
    choices = choose(survey, estimator, scale, settings)
    return infer_table(survey, choices, seed, _group_names(groups, survey), workers).dataset(labels)


def _labels_in_frame(frame: pd.DataFrame, taxa: Sequence[str]) -> Array | None:
    """Return the DataFrame's own labels of the taxa, which need not be text."""
    for labels in (frame.columns, frame.index):
        places = {str(label): place for place, label in enumerate(labels.tolist())}
        if all(name in places for name in taxa):
            return np.asarray(labels[[places[name] for name in taxa]])
    return None


def _group_names(groups: Any, table: Table) -> list[str] | None:
    """Return the name of each sample's group, from the argument `groups` of `infer`."""
    if groups is None:
        return None
    if isinstance(groups, str):
        return groups_of([groups], partial(groups_in_table, table))
    if not hasattr(groups, "items") or isinstance(groups, pd.DataFrame):
        raise InputError("groups must be a Series or a dict, by the samples' names")
    cells = [
        MetadataCell(str(sample), str(group), "groups")
        for sample, group in groups.items()
        if not pd.isna(group)
    ]
    names = join(cells, table.samples, "group", "groups")
    column = getattr(groups, "name", None)
    if column is not None and pd.api.types.is_numeric_dtype(groups):
        require_labels(str(column), names, "cut it with pd.qcut, or use .astype(str)")
    return names
