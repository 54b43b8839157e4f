"""BIOM, in JSON and in HDF5.

The biom-format library refuses what R writes: metadata as bare arrays, single values in arrays,
and HDF5 without its empty groups. So the few fields that matter are read here.
"""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sweep.arrays import Array, Floats
from sweep.errors import InputError
from sweep.formats.tables import vocabulary
from sweep.formats.tables.draft import Draft, Fields
from sweep.formats.tables.grid import as_written
from sweep.formats.tables.roles import METADATA, TAXONOMY, Chosen
from sweep.formats.tables.table import require_small

HDF5 = b"\x89HDF"


@dataclass(frozen=True)
class _Side:
    """The samples or the taxa."""

    names: list[str]
    fields: Fields


def is_biom(content: bytes) -> bool:
    return content.startswith(HDF5) or content[:999].lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"{"


def read_biom(path: Path, content: bytes, kind: str, chosen: Chosen) -> Draft:
    read = _from_hdf5 if content.startswith(HDF5) else _from_json
    try:
        samples, taxa, values = read(path, content)
    except InputError:
        raise
    except Exception as error:  # h5py raises all sorts for a file that breaks its format.
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a sound {kind} file ({reason}); export it again") from None

    draft = Draft(str(path), kind, samples.names, taxa.names, values, metadata=samples.fields)
    draft.roles["rows"] = dict.fromkeys(samples.fields, METADATA)
    for label, cells in taxa.fields.items():
        role = chosen.role_of(label) or (TAXONOMY if vocabulary.is_taxonomy(label) else METADATA)
        draft.roles["columns"][label] = role
        if role == TAXONOMY:
            draft.taxonomy[label] = cells
        elif role == METADATA:
            draft.taxon_metadata[label] = cells
    chosen.require_found(str(path), [*samples.names, *taxa.names, *samples.fields, *taxa.fields])
    draft.leave_out(chosen)
    return draft


def _from_json(path: Path, content: bytes) -> tuple[_Side, _Side, Floats]:
    document = json.loads(content.decode("utf-8-sig"))
    samples = _json_side(document["columns"], "metadata")
    taxa = _json_side(document["rows"], "taxonomy")
    shape = len(taxa.names), len(samples.names)
    require_small(path, *shape)
    if tuple(document.get("shape", shape)) != shape:
        raise ValueError(f"its shape is {document['shape']}, but it names {shape} rows and columns")
    data = np.array(document["data"], float)
    if _as_text(document["matrix_type"]) == "dense":
        if data.shape != shape:
            raise ValueError(f"its data are {data.shape}, but it names {shape} rows and columns")
        return samples, taxa, data.T
    rows, columns, values = data.reshape(len(data), 3).T
    return samples, taxa, _dense(shape, rows.astype(int), columns.astype(int), values)


def _json_side(entries: Any, bare_label: str) -> _Side:
    """A bare array has no labels, so its items are called taxonomy1, metadata1 and so on."""
    if isinstance(entries, dict):  # rbiom numbers them.
        entries = list(entries.values())
    described = []
    for entry in entries:
        about = entry.get("metadata") or {}
        if not isinstance(about, dict):
            items = about if isinstance(about, list) else [about]
            about = {f"{bare_label}{n}": item for n, item in enumerate(items, 1)}
        described.append(about)
    labels = dict.fromkeys(label for about in described for label in about)
    fields = {label: [_as_text(about.get(label)) for about in described] for label in labels}
    return _Side([_as_text(entry["id"]) for entry in entries], fields)


def _from_hdf5(path: Path, content: bytes) -> tuple[_Side, _Side, Floats]:
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        shape = len(file["observation/ids"]), len(file["sample/ids"])
        require_small(path, *shape)
        samples, taxa = _hdf5_side(file["sample"]), _hdf5_side(file["observation"])
        matrix = file["observation/matrix"]
        counts = np.diff(matrix["indptr"][:].astype(int))
        if counts.sum() != len(matrix["data"]):
            raise ValueError("its index does not match its data")
        rows = np.repeat(np.arange(shape[0]), counts)
        return samples, taxa, _dense(shape, rows, matrix["indices"][:], matrix["data"][:])


def _hdf5_side(group: Any) -> _Side:
    names = [_as_text(name) for name in group["ids"][:].tolist()]
    fields = {}
    for label, cells in group.get("metadata", {}).items():
        if getattr(cells, "shape", ())[:1] == (len(names),):
            fields[label.replace("@@SLASH@@", "/")] = [_as_text(one) for one in cells[:].tolist()]
    return _Side(names, fields)


def _dense(shape: Sequence[int], rows: Array, columns: Array, values: Array) -> Floats:
    """Return a table of (sample, taxon) from the cells that are not 0."""
    taxa, samples = shape
    places = np.ravel_multi_index((columns.astype(int), rows), (samples, taxa))
    return np.bincount(places, values, samples * taxa).astype(float, copy=False).reshape(-1, taxa)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_as_text, value))
    return as_written(value.decode() if isinstance(value, bytes) else value)
