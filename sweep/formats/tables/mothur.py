"""mothur's shared files, which hold a table for each label, one below the other."""

from collections.abc import Sequence
from pathlib import Path

from sweep.errors import InputError
from sweep.formats.delimited import simplified
from sweep.formats.tables.roles import METADATA, NAME, SUMMARY, listed

_COUNTS = ("numotus", "numasvs", "numphylos")


def own_columns(header: Sequence[str]) -> dict[int, str]:
    """Return the roles of mothur's first three columns, or nothing if these are not its."""
    labels = [simplified(label) for label in header[:4]]  # R may have put row numbers first.
    counts = [place for place, label in enumerate(labels) if label in _COUNTS]
    if not (counts and "label" in labels and "group" in labels):
        return {}
    return {labels.index("label"): METADATA, labels.index("group"): NAME, counts[0]: SUMMARY}


def one_label(
    path: Path, lines: list[str], separator: str, label: str | None
) -> tuple[list[str], list[str]]:
    """Return the lines with all but one label's blanked, and a warning if the choice was ours."""
    first = next((line for line in lines if not line.isspace()), "")
    if own_columns(first.split(separator, 4)).get(0) != METADATA:
        if label:
            raise InputError(f"{path} is no Excel workbook, so it has no sheet {label!r}")
        return lines, []
    starts = [line.partition(separator)[0].strip() for line in lines]
    headers = [n for n, start in enumerate(starts) if simplified(start) == "label"]
    labels = [start for start in dict.fromkeys(starts) if simplified(start) not in ("", "label")]
    if label and label not in labels:
        raise InputError(f"{path} has no label {label!r}; give --sheet one of {listed(labels)}")
    if len(labels) < 2:
        return lines, []

    chosen = label or labels[0]
    top = starts.index(chosen)
    header = max(n for n in headers if n < top)
    kept = [line if start == chosen else "\n" for line, start in zip(lines, starts, strict=True)]
    # Older versions write one header, which is as wide as the label with the most OTUs.
    width = len(lines[top].rstrip("\n").removesuffix(separator).split(separator))
    kept[header] = separator.join(lines[header].rstrip().split(separator)[:width]) + "\n"
    if label:
        return kept, []
    return kept, [
        f"It has a table for each of the labels {listed(labels)}. Only {chosen} is read; "
        "--sheet LABEL reads another."
    ]
