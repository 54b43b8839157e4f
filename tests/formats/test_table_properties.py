"""What holds for any table: extras never change the counts, and neither does the file's size."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sweep
from sweep.formats.tables.files import read_frame, read_table
from sweep.formats.tables.readers import number_block, text_files

in_one_folder = settings(suppress_health_check=[*HealthCheck])
PLAIN_NAMES = [first + second for first in "abc" for second in "uvwxyz"]


@st.composite
def surveys(draw, fewest=6):
    """Counts with samples in rows, of any depth and sparsity."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(fewest, 18)), draw(st.integers(fewest, 18))
    levels = rng.lognormal(draw(st.sampled_from([2, 5])), 1, shape) * rng.lognormal(0, 1, shape[1])
    counts = rng.poisson(levels) * (rng.random(shape) < draw(st.sampled_from([0.7, 1])))
    return pd.DataFrame(counts).add_prefix("OTU").rename("w{}".format).rename_axis("sample_id")


def read(content, **options):
    Path("table").write_text(content)
    return read_table(Path("table"), **options)


@in_one_folder
@given(surveys(), st.sampled_from([0, 1]), st.sampled_from([1, 1e-12, 0.01, 1e200]))
def test_abundances_with_any_names_and_unit_are_all_data(frame, axis, unit):
    frame = unit * frame.set_axis(PLAIN_NAMES[: frame.shape[axis]], axis=axis)
    assert read_frame(frame).values.tolist() == frame.to_numpy().tolist()


@in_one_folder
@given(surveys(), st.sets(st.sampled_from(["site", "pH", "depth", "all", "avg"])), st.booleans())
def test_extras_never_change_the_counts(counts, extras, is_turned):
    frame = counts.copy()
    columns = {"site": "lake", "pH": np.linspace(5, 8, len(frame)), "depth": range(len(frame))}
    frame = frame.assign(**{name: columns[name] for name in sorted(extras & columns.keys())})
    frame = frame.astype(object)
    if "all" in extras:
        frame.loc["all"] = counts.sum()
    if "avg" in extras:
        frame.loc["avg"] = counts.mean().round(2)
    table = read(frame.T.to_csv(index_label="OTU") if is_turned else frame.to_csv())
    assert (table.samples, table.taxa) == ([*counts.index], [*counts])
    assert table.values.tolist() == counts.to_numpy().tolist()


@in_one_folder
@given(surveys(), st.randoms())
def test_a_long_table_in_any_order_is_the_wide_one(counts, random):
    long = counts.rename_axis(columns="OTU").stack().rename("reads").reset_index()
    table = read(long.sample(frac=1, random_state=random.randrange(99)).to_csv())
    found = pd.DataFrame(table.values, table.samples, table.taxa).loc[counts.index, counts.columns]
    assert found.to_numpy().tolist() == counts.to_numpy().tolist()


def outcome(content):
    try:
        table = read(content)
    except sweep.InputError as error:
        return str(error)
    return table.samples, table.taxa, table.values.round(9).tolist(), table.metadata, table.notes


CELLS = ["7", "", "NA", "nan", "x", "1.234", "0.5", "1,5", '"', '"3"', " 4 ", "TRUE", "inf", "1_0"]
CELLS += ["\t", "\n", "\n# a remark\n", "\n\n", "007", "1e3", "−2", "9" * 30, "\0", "4 4"]


@settings(in_one_folder, max_examples=settings().max_examples * 3)
@given(surveys(fewest=12), st.sampled_from(CELLS), st.integers(0, 10**4), st.sampled_from("\t,"))
def test_a_body_is_read_in_a_block_just_as_it_is_cell_by_cell(counts, cell, place, separator):
    frame = counts.rename("{:0>4}".format).assign(site="lake").reset_index()
    rows = [list(frame), *frame.astype(str).to_numpy().tolist()]
    row, column = divmod(place % frame.size, frame.shape[1])
    rows[row + 1][column] = cell
    content = "# A survey\n" + "".join(separator.join(cells) + "\n" for cells in rows)
    with patch.object(text_files, "_read_with_block", return_value=None):
        slow = outcome(content)
    assert outcome(content) == slow
    with patch.object(number_block, "PANDAS_THRESHOLD", 0):
        assert outcome(content) == slow


def test_a_large_table_is_parsed_by_pandas_and_keeps_its_names():
    counts = np.random.default_rng(0).integers(999, size=(800, 800))
    frame = pd.DataFrame(counts).add_prefix("OTU").rename("{:03}".format)
    with patch("pandas.read_csv", wraps=pd.read_csv) as parser:
        table = read(frame.to_csv(index_label="sample"))
    assert (parser.call_count, table.samples[7]) == (1, "007")
    assert (table.values == counts).all()
