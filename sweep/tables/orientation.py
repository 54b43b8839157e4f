"""Whether samples are a table's rows or its columns. Only labels can tell, and never the shape."""

import re
from collections.abc import Sequence

from sweep.delimited import simplified

_OF_TAXA = "otu|zotu|asv|esv|sv|feature|taxon|taxa|taxonomy|clade|species|genus|observation|lineage"
_OF_SAMPLES = "sample|samples|host|specimen|subject|run|site|plot|patient"
_ENDINGS = "id|ids|name|names|no|number|"
_NEUTRAL = ("", "id", "name", "names", "index", "rownames", "unnamed0", "x", "n")
_TAXON = re.compile(
    r"(?i:(z?otu|asv|esv|sv|denovo|taxon|species|sp|feature)[ _.-]?\d+)$|[ACGT]{30,}$"
    r"|[0-9a-f]{32}$|(.*[;|] ?)?[dkpcofgs]__"
)
_GENUS = re.compile(
    r"[A-Z][a-z]+(bacter|bacterium|coccus|monas|bacillus|oides|idium|vibrio|myces|spira|plasma)(\b|_)"
)
_SAMPLE = re.compile(r"(?i:(sample|host|subject|patient)[ _.-]?\d+)|[SED]R[RS]\d{5}|SAM[NED]")


def corner_says(corner: str) -> str | None:
    """What the first header cell calls the rows: "samples", "taxa", or "" if just names."""
    simple = simplified(corner)
    for kind, words in (("taxa", _OF_TAXA), ("samples", _OF_SAMPLES)):
        if re.fullmatch(f"({words})({_ENDINGS})", simple):
            return kind
    return "" if simple in _NEUTRAL else None


def _names_say(names: Sequence[str]) -> str | None:
    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.match(name)) for name in names[:1000]) / max(len(names[:1000]), 1)

    is_taxa, is_samples = share(_TAXON) > 0.5 or share(_GENUS) > 0.2, share(_SAMPLE) > 0.5
    return None if is_taxa == is_samples else "taxa" if is_taxa else "samples"


def samples_are_in(corner: str, rows: Sequence[str], columns: Sequence[str]) -> str | None:
    """None if nothing tells, or if the labels disagree."""
    of_rows = {corner_says(corner), _names_say(rows)}
    of_rows.add({"taxa": "samples", "samples": "taxa"}.get(_names_say(columns) or ""))
    told = of_rows & {"taxa", "samples"}
    return None if len(told) != 1 else "rows" if "samples" in told else "columns"
