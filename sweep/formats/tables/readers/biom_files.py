"""Reading BIOM files, in JSON and in HDF5.

The biom-format library refuses what R writes: metadata as bare arrays, single values in arrays,
and HDF5 without its empty groups. So the few fields that matter are read here.
"""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sweep.arrays import Array, Floats
from sweep.formats.cells import cell_text
from sweep.formats.tables import vocabulary
from sweep.formats.tables.extracted import ExtractedTable, Fields
from sweep.formats.tables.messages import reporting_damage
from sweep.formats.tables.roles import METADATA, TAXONOMY, UserRoles
from sweep.formats.tables.table import require_few_cells

_HDF5_START = b"\x89HDF"


@dataclass(frozen=True)
class _Entries:
    """The samples or the taxa of a BIOM file, with what it says about each."""

    names: list[str]
    fields: Fields


def is_biom(content: bytes) -> bool:
    """Tell whether a file is HDF5 or a JSON object, which are the two forms of BIOM."""
    start = content[:999].lstrip(b"\xef\xbb\xbf \r\n\t")  # It may have a byte-order mark.
    return content.startswith(_HDF5_START) or start.startswith(b"{")


def read_biom(
    path: Path, content: bytes, file_format: str, user_roles: UserRoles
) -> ExtractedTable:
    """Return the samples, taxa and abundances of a BIOM file, with its metadata and taxonomy."""
    read = _read_hdf5 if content.startswith(_HDF5_START) else _read_json
    with reporting_damage(path, file_format, Exception):  # h5py raises errors of every kind.
        try:
            samples, taxa, values = read(path, content)
        except KeyError as key:
            raise ValueError(f"it lacks {key}") from None

    table = ExtractedTable(
        str(path), file_format, samples.names, taxa.names, values, metadata=samples.fields
    )
    # BIOM has samples in columns, so their metadata counts as rows, and the taxa's as columns.
    table.roles["rows"] = dict.fromkeys(samples.fields, METADATA)
    for label, cells in taxa.fields.items():
        role = user_roles.role_of(label) or (
            TAXONOMY if vocabulary.is_taxonomy(label) else METADATA
        )
        table.roles["columns"][label] = role
        if role == TAXONOMY:
            table.taxonomy[label] = cells
    labels = [*samples.names, *taxa.names, *samples.fields, *taxa.fields]
    user_roles.require_found(table.source, labels)
    table.drop_summaries(user_roles)
    return table


def _read_json(path: Path, content: bytes) -> tuple[_Entries, _Entries, Floats]:
    """Return the samples, the taxa, and the abundances in the shape (sample, taxon)."""
    document = json.loads(content.decode("utf-8-sig"))
    samples = _json_entries(document["columns"], "metadata")
    taxa = _json_entries(document["rows"], "taxonomy")
    shape = len(taxa.names), len(samples.names)
    require_few_cells(path, *shape)
    if tuple(document.get("shape", shape)) != shape:
        raise ValueError(f"its shape is {document['shape']}, but it names {shape} rows and columns")
    data = np.array(document["data"], float)
    if _text(document["matrix_type"]) == "dense":
        if data.shape != shape:
            raise ValueError(f"its data are {data.shape}, but it names {shape} rows and columns")
        return samples, taxa, data.T
    rows, columns, values = data.reshape(len(data), 3).T
    return samples, taxa, _from_sparse(shape, rows.astype(int), columns, values)


def _json_entries(entries: Any, stem: str) -> _Entries:
    """Read the samples or the taxa. Metadata with no labels is called `stem` and 1, 2 and so on."""
    if isinstance(entries, dict):  # R's rbiom package numbers them.
        entries = list(entries.values())
    records = []
    for entry in entries:
        record = entry.get("metadata") or {}
        if not isinstance(record, dict):
            items = record if isinstance(record, list) else [record]
            record = {f"{stem}{n}": item for n, item in enumerate(items, 1)}
        records.append(record)
    labels = dict.fromkeys(label for record in records for label in record)
    fields = {label: [_text(record.get(label)) for record in records] for label in labels}
    return _Entries([_text(entry["id"]) for entry in entries], fields)


def _read_hdf5(path: Path, content: bytes) -> tuple[_Entries, _Entries, Floats]:
    """Return the samples, the taxa, and the abundances in the shape (sample, taxon)."""
    import h5py

    with h5py.File(io.BytesIO(content)) as file:
        shape = len(file["observation/ids"]), len(file["sample/ids"])
        require_few_cells(path, *shape)
        samples = _hdf5_entries(file["sample"])
        taxa = _hdf5_entries(file["observation"])
        matrix = file["observation/matrix"]  # It is in compressed sparse row form.
        row_lengths = np.diff(matrix["indptr"][:].astype(int))
        if row_lengths.sum() != len(matrix["data"]):
            raise ValueError("its index does not match its data")
        rows = np.repeat(np.arange(shape[0]), row_lengths)
        return samples, taxa, _from_sparse(shape, rows, matrix["indices"][:], matrix["data"][:])


def _hdf5_entries(group: Any) -> _Entries:
    names = [_text(name) for name in group["ids"][:].tolist()]
    fields = {}
    for label, cells in group.get("metadata", {}).items():
        if getattr(cells, "shape", ())[:1] == (len(names),):  # Anything else is not one per name.
            fields[label.replace("@@SLASH@@", "/")] = [_text(cell) for cell in cells[:].tolist()]
    return _Entries(names, fields)


def _from_sparse(shape: tuple[int, int], rows: Array, columns: Array, values: Array) -> Floats:
    """Return a (sample, taxon) array from the cells that are not 0 in BIOM's (taxon, sample) one.

    SciPy's sparse arrays would do this too, but importing them takes longer than reading a file.
    """
    taxa, samples = shape
    indices = np.ravel_multi_index((columns.astype(int), rows), (samples, taxa))
    return np.bincount(indices, values, samples * taxa).astype(float, copy=False).reshape(-1, taxa)


def _text(value: Any) -> str:
    """Return a name or an item of metadata as text. A list, such as a lineage, is joined."""
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    return cell_text(value.decode() if isinstance(value, bytes) else value)
