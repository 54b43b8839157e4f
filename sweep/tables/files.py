"""Telling a file's format by its content, and reading it with that format's own library."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sweep.delimited import MAX_BYTES, Row, Sheet, sheet_of_rows, sheet_of_text, simplified
from sweep.errors import InputError
from sweep.tables.sheets import from_sheet
from sweep.tables.sums import one_rank, without_totals
from sweep.tables.table import Table, require_small

_GZIP, _ZIP, _HDF5, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\x89HDF", b"\xd0\xcf\x11\xe0"


def read_table(
    path: Path, samples_in: str | None = None, rank: str | None = None, sheet: str | None = None
) -> Table:
    content = _content(path)
    inner = _qiime_table(path, content) if content.startswith(_ZIP) else None
    if sheet and (inner or not content.startswith((_ZIP, _OLD_EXCEL))):
        raise InputError(f"{path} is no Excel workbook, so it has no sheet {sheet!r}")
    if inner:
        table = _biom(path, inner, "QIIME 2 feature table")
    elif content.startswith(_HDF5) or content.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"{"):
        table = _biom(path, content, "BIOM")
    else:
        sheets = _sheets(path, content)
        if sheet not in sheets and (sheet or len(sheets) != 1):
            raise InputError(
                f"{path} has the sheets {[*sheets]}; say which is the table, with --sheet"
            )
        name = sheet or next(iter(sheets))
        table = without_totals(
            from_sheet(sheets[name](), "Excel" if name else "text table", samples_in)
        )
    return one_rank(table, rank)


def read_cells(path: Path, column: str) -> Sheet:
    """Text, or the first sheet of a workbook that has this column."""
    found = Sheet(path, [], [])
    for read in _sheets(path, _content(path)).values():
        if (found := read()).column(simplified(column)) is not None:
            break
    return found


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}; check the path and the file") from None
    _require_short(path, len(content))
    return content


def _require_short(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds over {MAX_BYTES >> 20} MiB, which is the limit; remove the rarest taxa "
            "first, or save it as BIOM"
        )


def _damaged(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(f"{path} is not a sound {kind} file ({error}); export it again")


def _qiime_table(path: Path, content: bytes) -> bytes | None:
    """None if this is some other archive, as a workbook is."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {tuple(one.filename.split("/")[1:]): one for one in archive.infolist()}
            if member := members.get(("data", "feature-table.biom")):
                _require_short(path, member.file_size)
                return archive.read(member)
            if ("metadata.yaml",) not in members and (broken := archive.testzip()):
                raise zipfile.BadZipFile(f"{broken} fails its checksum")  # Calamine would read on.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _damaged(path, "QIIME 2 or Excel", error) from None
    if ("metadata.yaml",) in members:
        raise InputError(f"{path} is from QIIME 2, but is no feature table; give the table's .qza")
    return None


def _biom(path: Path, content: bytes, kind: str) -> Table:
    import biom
    import h5py

    try:
        if content.startswith(_HDF5):
            with h5py.File(io.BytesIO(content)) as file:
                table = biom.Table.from_hdf5(file)
        else:
            table = biom.Table.from_json(json.loads(content.decode("utf-8-sig")))
    except Exception as error:  # The library raises all sorts for a file that breaks its format.
        raise _damaged(path, kind, error) from None
    require_small(path, *table.shape)
    samples, taxa = ([*map(str, table.ids(axis))] for axis in ("sample", "observation"))
    return Table(str(path), kind, samples, taxa, table.matrix_data.T.toarray())


def _sheets(path: Path, content: bytes) -> dict[str, Callable[[], Sheet]]:
    """Those that are not empty, by name. A text file has one, with no name."""
    if not content.startswith((_ZIP, _OLD_EXCEL)):
        return {"": partial(sheet_of_text, path, content)}

    from python_calamine import CalamineError, CalamineWorkbook

    def read(own: Any) -> Sheet:
        require_small(path, own.height, own.width)
        rows = enumerate(own.to_python(skip_empty_area=False), 1)
        return sheet_of_rows(path, [Row(n, [*map(_text, row)]) for n, row in rows])

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    except CalamineError as error:
        raise _damaged(path, "Excel", error) from None
    return {name: partial(read, own) for name, own in sheets.items() if own.height}


def _text(cell: Any) -> str:
    """Excel keeps a name like 101 as the number 101.0."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
