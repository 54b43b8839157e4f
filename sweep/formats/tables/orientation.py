"""Whether samples are a table's rows or its columns. Only labels can tell, and never the shape."""

import re
from collections.abc import Callable, Sequence

from sweep.formats.delimited import simplified
from sweep.formats.tables import vocabulary

_OTHER = {"taxa": "samples", "samples": "taxa"}


def samples_are_in(
    corner: str, rows: Sequence[str], columns: Sequence[str], fields: Sequence[str]
) -> str | None:
    """Return "rows" or "columns", or None if nothing tells or the labels disagree.

    `corner` is the label over the rows' names, `columns` are the labels of the columns of numbers,
    and `fields` are those of the other columns.
    """
    # Lineages are taxa whatever the corner says. MetaPhlAn and MGnify write #SampleID there.
    if _share(_is_ranked, rows) > 0.5:
        return "columns"
    if sum(map(_is_ranked, vocabulary.some_of(columns))) > 1:
        return "rows"
    by_names = {names_say(rows), _OTHER.get(names_say(columns) or "")}
    of_rows = {vocabulary.names_what(corner), *by_names}
    if _hold_taxonomy([corner, *fields]) and "samples" not in by_names:
        of_rows.add("taxa")
    told = of_rows & {"taxa", "samples"}
    # "Sample" in the corner may head the row of samples. These signs are too weak to settle
    # anything, but they can cast doubt on it.
    if told and by_names == {None}:
        for kind, samples, taxa in (("taxa", columns, rows), ("samples", rows, columns)):
            if max(_share(_may_be_sample, samples), _share(vocabulary.is_latin, taxa)) > 0.4:
                told.add(kind)
    if not told and _are_taxa_beside_metadata(rows, columns, fields):
        return "rows"
    if len(told) != 1:
        return None
    return "rows" if "samples" in told else "columns"


def names_say(names: Sequence[str]) -> str | None:
    """Return "samples" or "taxa", if these are plainly the names of one and not the other."""
    is_taxa = _share(vocabulary.is_taxon_id, names) > 0.5
    is_taxa = is_taxa or _share(vocabulary.is_genus, names) > 0.2
    is_taxa = is_taxa or _share(vocabulary.is_phylum, names) > 0.4
    is_samples = _share(vocabulary.is_sample_id, names) > 0.5
    if is_taxa == is_samples:
        return None
    return "taxa" if is_taxa else "samples"


def _are_taxa_beside_metadata(
    rows: Sequence[str], columns: Sequence[str], fields: Sequence[str]
) -> bool:
    """Tell whether two weak signs agree: only columns sound Latin, and text describes samples."""
    is_latin = (
        _share(vocabulary.is_latin, columns) > 0.5 and _share(vocabulary.is_latin, rows) < 0.1
    )
    return is_latin and any(map(vocabulary.describes_samples, fields))


def _hold_taxonomy(labels: Sequence[str]) -> bool:
    """Tell whether these columns describe taxa. A species or a family may be the host's."""
    words = {simplified(label) for label in labels}
    if words & (vocabulary.LINEAGES - {"organism", "scientificname"} | vocabulary.TAX_IDS):
        return True
    if vocabulary.names_what(labels[0]) == "samples":
        return False
    has_high_rank = bool(set(map(vocabulary.rank_called, labels)) & {"domain", "kingdom", "phylum"})
    return has_high_rank or sum(map(vocabulary.is_numbered_rank, labels)) > 1


def _is_ranked(name: str) -> bool:
    return vocabulary.is_lineage(name) and ("__" in name or name.count(";") > 1)


def _may_be_sample(name: str) -> bool:
    return bool(re.fullmatch(r"S_?\d+", name))


def _share(test: Callable[[str], bool], names: Sequence[str]) -> float:
    some = vocabulary.some_of(names)
    return sum(map(test, some)) / max(len(some), 1)
