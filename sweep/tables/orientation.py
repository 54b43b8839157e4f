"""Whether samples are a table's rows or its columns. Only labels can tell, and never the shape."""

import re
from collections.abc import Sequence

from sweep.delimited import simplified

_OF_TAXA = "otu|zotu|asv|esv|sv|feature|taxon|taxa|taxonomy|clade|species|genus|observation|lineage"
_OF_SAMPLES = "sample|samples|host|specimen|subject|run|site|plot|patient"
_ENDINGS = "id|ids|name|names|no|number|"
_NEUTRAL = ("", "id", "name", "names", "index", "rownames", "unnamed0", "x", "n")
_CORNERS = dict.fromkeys(_NEUTRAL, "") | {
    word + ending: kind
    for kind, words in (("samples", _OF_SAMPLES), ("taxa", _OF_TAXA))
    for word in words.split("|")
    for ending in _ENDINGS.split("|")
}
_TAXON = re.compile(
    r"(?i:(z?otu|asv|esv|sv|denovo|taxon|species|sp|feature)[ _.-]?\d+)$|[ACGT]{30,}$"
    r"|[0-9a-f]{32}$|(.*[;|] ?)?[dkpcofgs]__"
)
_GENUS = re.compile(
    r"[A-Z][a-z]+(bacter|bacterium|coccus|monas|bacillus|oides|idium|vibrio|myces|spira|plasma)(\b|_)"
)
_SAMPLE = re.compile(r"(?i:(sample|host|subject|patient)[ _.-]?\d+)|[SED]R[RS]\d{5}|SAM[NED]")
_MAYBE_SAMPLE = re.compile(r"S_?\d+$")
_MAYBE_TAXON = re.compile(r"[A-Z][a-z]{3,}(ella|aceae|ales|ia|um|us|es|bacter|monas)(\b|_)")


def corner_says(corner: str) -> str | None:
    """What the first header cell calls the rows: "samples", "taxa", or "" if just names."""
    return _CORNERS.get(simplified(corner))


def _share(pattern: re.Pattern[str], names: Sequence[str]) -> float:
    return sum(bool(pattern.match(name)) for name in names[:1000]) / max(len(names[:1000]), 1)


def _names_say(names: Sequence[str]) -> str | None:
    is_taxa = _share(_TAXON, names) > 0.5 or _share(_GENUS, names) > 0.2
    is_samples = _share(_SAMPLE, names) > 0.5
    return None if is_taxa == is_samples else "taxa" if is_taxa else "samples"


def samples_are_in(corner: str, rows: Sequence[str], columns: Sequence[str]) -> str | None:
    """None if nothing tells, or if the labels disagree."""
    if sum("|p__" in name for name in rows) > 1:  # MetaPhlAn, whatever its corner says.
        return "columns"
    of_rows = {corner_says(corner), _names_say(rows)}
    of_rows.add({"taxa": "samples", "samples": "taxa"}.get(_names_say(columns) or ""))
    told = of_rows & {"taxa", "samples"}
    # "Sample" in the corner may head the row of samples. These are too weak to settle it alone.
    is_corner_alone = told and not (_names_say(rows) or _names_say(columns))
    for kind, samples, taxa in (("taxa", columns, rows), ("samples", rows, columns)):
        if (
            is_corner_alone
            and max(_share(_MAYBE_SAMPLE, samples), _share(_MAYBE_TAXON, taxa)) > 0.4
        ):
            told.add(kind)
    return None if len(told) != 1 else "rows" if "samples" in told else "columns"
