"""Whether samples are a table's rows or its columns. Only labels can tell, and never the shape."""

import re
from collections.abc import Sequence

from sweep.errors import InputError
from sweep.formats.spelling import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.roles import ABUNDANCE
from sweep.formats.tables.vocabulary import is_latin, share_of

_OTHER_KIND: dict[str | None, str] = {"taxa": "samples", "samples": "taxa"}


def find_orientation(
    raw: RawTable,
    name_column: int | None,
    names: list[str],
    roles: Sequence[str | None],
    expect_rows: bool,
) -> str:
    """Return "rows" or "columns", whichever the samples are. Ask the user if nothing tells.

    `names` are the rows', and `roles` those that the columns have so far. With `expect_rows`, as
    for a DataFrame, the answer is "rows" unless the table plainly lies the other way.
    """
    numeric, descriptions = [], []
    for column, label in enumerate(raw.header):
        is_text = column in raw.text_columns
        if roles[column] in (None, ABUNDANCE) and not is_text and column >= raw.index_width:
            numeric.append(label)
        if column != name_column and (is_text or simplified(label) in vocabulary.NCBI_ID_LABELS):
            descriptions.append(label)
    if name_column is None:
        found = _by_labels("", [], numeric, descriptions)
    else:
        found = _by_labels(raw.header[name_column], names, numeric, descriptions)

    # Text beside the index shows that a DataFrame was read from a file, which may lie either way.
    if found and (not expect_rows or raw.text_columns - {0}):
        return found
    if not expect_rows:
        raise InputError(
            f"{raw.source}: its labels do not say whether samples are the rows "
            f"({_examples(names)}) or the columns ({_examples(numeric)}); add --samples-in rows or "
            "--samples-in columns"
        )
    if found == "columns":
        raw.warnings.append(
            "Samples are taken to be its rows, though its labels look as if they were the "
            'columns. If they are, give samples_in="columns".'
        )
    return "rows"


def _examples(names: list[str]) -> str:
    return ", ".join([name[:20] for name in names[:2]] + ["..."])


def _by_labels(
    corner: str, rows: Sequence[str], columns: Sequence[str], descriptions: Sequence[str]
) -> str | None:
    """Return where the samples are, or None if no label tells or the labels disagree.

    `corner` is the label over the rows' names, `columns` are the labels of the columns of numbers,
    and `descriptions` are those of the other columns.
    """
    # Lineages are taxa whatever the corner says. MetaPhlAn and MGnify write #SampleID there.
    if share_of(_is_surely_lineage, rows) > 0.5:
        return "columns"
    if sum(map(_is_surely_lineage, vocabulary.some_of(columns))) > 1:
        return "rows"

    # Each sign says that the rows are "samples" or are "taxa".
    by_names = {vocabulary.kind_by_names(rows), _OTHER_KIND.get(vocabulary.kind_by_names(columns))}
    signs = {vocabulary.kind_by_label(corner), *by_names} - {None}
    if _has_taxonomy(corner, descriptions) and "samples" not in by_names:
        signs.add("taxa")
    if not signs:
        # Two weak signs together will do: only the columns sound Latin, and text describes samples.
        has_latin_columns = share_of(is_latin, columns) > 0.5 and share_of(is_latin, rows) < 0.1
        if has_latin_columns and any(map(vocabulary.describes_samples, descriptions)):
            return "rows"
    elif by_names == {None}:
        # "Sample" in the corner may head the row of samples. Names like S1 or Latin ones are too
        # weak to settle anything, but they can cast doubt on it.
        if share_of(_may_be_sample, columns) > 0.4 or share_of(is_latin, rows) > 0.4:
            signs.add("taxa")
        if share_of(_may_be_sample, rows) > 0.4 or share_of(is_latin, columns) > 0.4:
            signs.add("samples")
    if len(signs) != 1:
        return None
    return "rows" if "samples" in signs else "columns"


def _has_taxonomy(corner: str, descriptions: Sequence[str]) -> bool:
    """Tell whether these columns classify taxa. A species or a family alone may be the host's."""
    labels = [corner, *descriptions]
    words = {simplified(label) for label in labels} - {"organism", "scientificname"}
    if words & (vocabulary.LINEAGE_LABELS | vocabulary.NCBI_ID_LABELS):
        return True
    if vocabulary.kind_by_label(corner) == "samples":
        return False
    high_ranks = set(map(vocabulary.rank_called, labels)) & {"domain", "kingdom", "phylum"}
    return bool(high_ranks) or sum(map(vocabulary.is_numbered_rank, labels)) > 1


def _is_surely_lineage(name: str) -> bool:
    """Tell whether a name has prefixes or three ranks, rather than just one semicolon."""
    return vocabulary.is_lineage(name) and ("__" in name or name.count(";") > 1)


def _may_be_sample(name: str) -> bool:
    return bool(re.fullmatch(r"S_?\d+", name))
