"""The pieces of notes and error messages that several of the table readers share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sweep.errors import InputError

_MOST_SHOWN = 8


def short_list(labels: Sequence[str]) -> str:
    """Return the first few labels, with long ones shortened, and say how many more there are."""
    shown = ", ".join(
        f"...{label[-37:]}" if len(label) > 40 else label or "(no label)"
        for label in labels[:_MOST_SHOWN]
    )
    if len(labels) > _MOST_SHOWN:
        return f"{shown} and {len(labels) - _MOST_SHOWN:,} more"
    return shown


@contextmanager
def reporting_damage(path: Path, file_format: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn these errors, which a library raises for a damaged file, into advice for the user."""
    try:
        yield
    except InputError:  # It is a ValueError too, but already has its own advice.
        raise
    except errors as error:
        raise InputError(
            f"{path} is not a sound {file_format} file ({error}); export it again"
        ) from None


def require_no_sheet(path: Path, sheet: str | None) -> None:
    """Refuse --sheet for a file that can hold only one table."""
    if sheet:
        raise InputError(f"{path} is no Excel workbook, so it has no sheet {sheet!r}")
