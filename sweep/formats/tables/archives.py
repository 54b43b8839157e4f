"""A file's bytes, taken out of any gzip, zip or QIIME 2 archive that holds them."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from sweep.errors import InputError
from sweep.formats.delimited import MAX_BYTES
from sweep.formats.tables.roles import listed

_GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}


def unpacked(path: Path) -> tuple[bytes, bool]:
    """Return the content, and whether it came out of a QIIME 2 artifact. A workbook stays whole."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}; check the path and the file") from None
    _require_short(path, len(content))
    if not content.startswith(ZIP):
        return content, False
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _from_zip(path, archive, content)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise damaged(path, "zip, QIIME 2 or Excel", error) from None


def _from_zip(path: Path, archive: zipfile.ZipFile, content: bytes) -> tuple[bytes, bool]:
    if _OF_WORKBOOKS & set(archive.namelist()):
        if broken := archive.testzip():  # Calamine would read on.
            raise zipfile.BadZipFile(f"{broken} fails its checksum")
        return content, False

    members = [member for member in archive.infolist() if not _is_clutter(member)]
    below_top = {member.filename.partition("/")[2]: member for member in members}
    is_qiime = "data/feature-table.biom" in below_top
    if is_qiime:
        members = [below_top["data/feature-table.biom"]]
    elif "metadata.yaml" in below_top:
        raise InputError(f"{path} is from QIIME 2, but is no feature table; give the table's .qza")
    if len(members) != 1:
        names = listed([member.filename for member in members])
        raise InputError(
            f"{path} holds {len(members)} files ({names}), but a zip must hold just the table; "
            "unpack it, and give the table"
        )
    _require_short(path, members[0].file_size)
    return archive.read(members[0]), is_qiime


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    """Tell whether it is a folder, or one of the hidden files that macOS adds."""
    return member.filename.endswith("/") or PurePosixPath(member.filename).name.startswith(".")


def _require_short(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} holds over {MAX_BYTES >> 20} MiB, which is the limit; remove the rarest taxa "
            "first, or save it as BIOM"
        )


def damaged(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(f"{path} is not a sound {kind} file ({error}); export it again")
