"""Taking a file's bytes out of any gzip, zip or QIIME 2 archive that holds them."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from sweep.errors import InputError
from sweep.formats.delimited import MAX_BYTES
from sweep.formats.tables.messages import reporting_damage, short_list

ZIP_START = b"PK\x03\x04"
_GZIP_START = b"\x1f\x8b"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # Workbooks are zips too.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def unpack(path: Path) -> tuple[bytes, bool]:
    """Return the content, and whether it came out of a QIIME 2 artifact. A workbook stays whole."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if content.startswith(_GZIP_START):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}; check the path and the file") from None
    _require_few_bytes(path, len(content))
    if not content.startswith(ZIP_START):
        return content, False
    with reporting_damage(path, "zip, QIIME 2 or Excel", *_ZIP_ERRORS):
        return _unzip(path, content)


def _unzip(path: Path, content: bytes) -> tuple[bytes, bool]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if _WORKBOOK_MEMBERS & set(archive.namelist()):
        if broken := archive.testzip():  # Calamine, which reads workbooks, would not notice.
            raise zipfile.BadZipFile(f"{broken} fails its checksum")
        return content, False

    members = [member for member in archive.infolist() if not _is_clutter(member)]
    # A QIIME 2 artifact has everything inside one folder, whose name is random.
    by_inner_path = {member.filename.partition("/")[2]: member for member in members}
    feature_table = by_inner_path.get("data/feature-table.biom")
    if feature_table:
        members = [feature_table]
    elif "metadata.yaml" in by_inner_path:
        raise InputError(f"{path} is from QIIME 2, but is no feature table; give the table's .qza")
    if len(members) != 1:
        names = short_list([member.filename for member in members])
        raise InputError(
            f"{path} holds {len(members)} files ({names}), but a zip must hold just the table; "
            "unpack it, and give the table"
        )
    _require_few_bytes(path, members[0].file_size)
    return archive.read(members[0]), feature_table is not None


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    """Tell whether a member of a zip is a folder, or one of the hidden files that macOS adds."""
    return member.filename.endswith("/") or PurePosixPath(member.filename).name.startswith(".")


def _require_few_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds over {MAX_BYTES >> 20} MiB, which is the limit; remove the rarest taxa "
            "first, or save it as BIOM"
        )
