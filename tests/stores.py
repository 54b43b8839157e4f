"""Comparing stores."""

from pathlib import Path

import xarray as xr

import sweep


def chunks(store):
    """The bytes of every chunk. A killed writer's temporary files are not chunks."""
    files = (file for file in Path(store).rglob("c.*") if "#" not in file.name)
    return {str(file.relative_to(store)): file.read_bytes() for file in files}


def stamps(store):
    return {file: file.stat().st_mtime_ns for file in Path(store).rglob("*") if file.is_file()}


def assert_same_bits(one, other):
    ours, theirs = chunks(one), chunks(other)
    assert ours
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []
    xr.testing.assert_identical(sweep.open(one).load(), sweep.open(other).load())
