"""mothur's shared files, which hold a table for each label, one below the other.

A label is the distance at which the OTUs were clustered, such as 0.03, and starts each row.
"""

from collections.abc import Sequence
from pathlib import Path

from sweep.errors import InputError
from sweep.formats.spelling import simplified
from sweep.formats.tables.messages import require_no_sheet, short_list
from sweep.formats.tables.roles import METADATA, NAME, SUMMARY

_TAXON_COUNT_LABELS = ("numotus", "numasvs", "numphylos")


def leading_roles(header: Sequence[str]) -> dict[int, str]:
    """Return the roles of a shared file's first three columns by index, or {} for another file."""
    labels = [simplified(label) for label in header[:4]]  # R may have put row numbers first.
    counts = [column for column, label in enumerate(labels) if label in _TAXON_COUNT_LABELS]
    if not (counts and "label" in labels and "group" in labels):
        return {}
    return {labels.index("label"): METADATA, labels.index("group"): NAME, counts[0]: SUMMARY}


def keep_one_label(
    path: Path, lines: list[str], separator: str, label: str | None
) -> tuple[list[str], list[str]]:
    """Return the lines of one label's table, and a warning if the user did not choose the label.

    The other lines are blanked rather than removed, so that errors give the right line numbers.
    The lines of any other kind of file come back as they are.
    """
    first_line = next((line for line in lines if not line.isspace()), "")
    # In a shared file the first column has the labels, and so has the role of metadata.
    if leading_roles(first_line.split(separator, 4)).get(0) != METADATA:
        require_no_sheet(path, label)
        return lines, []
    first_cells = [line.partition(separator)[0].strip() for line in lines]
    labels = [cell for cell in dict.fromkeys(first_cells) if simplified(cell) not in ("", "label")]
    if label and label not in labels:
        raise InputError(f"{path} has no label {label!r}; give --sheet one of {short_list(labels)}")
    if len(labels) < 2:
        return lines, []

    chosen = label or labels[0]
    first_row = first_cells.index(chosen)
    header = max(n for n in range(first_row) if simplified(first_cells[n]) == "label")
    kept = [line if cell == chosen else "\n" for line, cell in zip(lines, first_cells, strict=True)]
    # Older versions write one header, which is as wide as the label with the most OTUs.
    width = len(lines[first_row].rstrip("\n").removesuffix(separator).split(separator))
    kept[header] = separator.join(lines[header].rstrip().split(separator)[:width]) + "\n"
    if label:
        return kept, []
    return kept, [
        f"It has a table for each of the labels {short_list(labels)}. Only {chosen} is read; "
        "--sheet LABEL reads another."
    ]
