"""The roles that a wide table's lines get from their values, their positions and their neighbours.

Each rule looks at the lines that still have no role, so the order of the rules matters. They take
`values` with a row for each line, and with 0 where a cell has no finite number.
"""

import re

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.formats.tables import vocabulary
from sweep.formats.tables.roles import METADATA, SUMMARY
from sweep.formats.tables.wide import summaries
from sweep.formats.tables.wide.by_labels import reconsider_labels
from sweep.formats.tables.wide.lines import RowsOrColumns
from sweep.formats.tables.wide.resemblance import Resemblance, is_extreme, resemblance

_ENOUGH_CELLS = 200  # This many cells of each line show its role.
_MOST_DESCRIPTIONS = 12  # If more lines of numbers than this stand apart, they are data too.
_MOST_BESIDE_LATIN = 200  # More lines than this are taxa too, with names of another kind.


@np.errstate(over="ignore", invalid="ignore")  # A sum that overflows rightly matches nothing.
def give_roles_by_values(lines: RowsOrColumns, numbers: Floats, data_cells: list[int]) -> None:
    """Find the summaries and the metadata that no label gave away, and warn of doubtful lines.

    `numbers` has a row for each line, and `data_cells` are the indices in it that hold abundances.
    """
    values = numbers[:, _some_cells(numbers, data_cells)]
    is_gap = np.isnan(values)
    values = np.where(np.isfinite(values), values, 0)
    reconsider_labels(lines, values, is_gap)
    numeric_metadata = [
        line for line, role in enumerate(lines.roles) if role == METADATA and line not in lines.text
    ]
    _find_summaries(lines, values)
    if lines.kind == "taxa":
        _find_metadata_beside_lineages(lines, values)
    _find_metadata_among_text(lines)
    _find_decimals_among_counts(lines, values)
    _find_summaries(lines, values)  # The lines that have just been set aside may have hidden one.
    for line in numeric_metadata:  # A column such as "depth" may be the total of the reads.
        if summaries.summarises(values[line], values[lines.data]):
            lines.roles[line] = SUMMARY
    _doubt_odd_names(lines, values, np.asarray(np.isnan(numbers).all(axis=1)))
    if lines.kind == "taxa":
        _doubt_names_beside_latin(lines, values)


def _some_cells(numbers: Floats, cells: list[int]) -> list[int]:
    """Return enough of these cells, skipping those that are 0 in every line, as most mOTUs are."""
    if len(cells) <= _ENOUGH_CELLS:
        return cells
    has_reads = np.asarray((numbers > 0).any(axis=0))
    with_reads = [cell for cell in cells if has_reads[cell]] or cells
    return with_reads[:: 1 + len(with_reads) // _ENOUGH_CELLS]


def _find_summaries(lines: RowsOrColumns, values: Floats) -> None:
    """Find a total anywhere, or else statistics at an edge, or else shares beside their counts."""
    undecided = lines.undecided
    if len(undecided) < 2:
        return
    values = values[undecided]
    found = summaries.find_total(values)
    if not found:
        # Where ranks are stacked, Bacteria rises and falls with the total, and is still a taxon.
        odd = {line for line in lines.odd_at_edges() if not lines.is_latin_taxon(line)}
        found = summaries.find_statistics_at_edge(values, [line in odd for line in undecided])
    if not found and not lines.is_paired:
        found = summaries.find_second_measures([lines.labels[n] for n in undecided], values)
        lines.is_paired = bool(found)
    for index in found:
        lines.roles[undecided[index]] = SUMMARY


def _find_metadata_beside_lineages(lines: RowsOrColumns, values: Floats) -> None:
    """Take the other lines for metadata where the taxa are lineages, as in QIIME 2's bar plots."""
    odd = lines.odd_at_edges()
    block = sorted(set(lines.undecided) - set(odd))
    names = [lines.labels[line] for line in block]
    some = [name for name in vocabulary.some_of(names) if not vocabulary.is_placeholder(name)]
    if not odd or len(some) < 2 or sum(map(vocabulary.is_lineage, some)) < 0.9 * len(some):
        return
    if sum(map(lines.is_latin_taxon, odd)) > max(2, len(block)):  # Most taxa have plain names.
        return
    roots = {re.split("[;|]", name)[0] for name in names}
    are_many = len(odd) > max(_MOST_DESCRIPTIONS, len(block))
    metadata, doubtful = [], []
    for line in odd:
        label = lines.labels[line]
        if label in roots or label.lower() in vocabulary.KINGDOMS | vocabulary.PLAIN_TAXA:
            continue
        if lines.is_divided_from(line, block):
            lines.roles[line] = METADATA
        elif are_many or _passes_for_taxon(lines, line, values[line], values[block]):
            doubtful.append(line)
        else:
            metadata.append(line)
    lines.set_aside(metadata, "the taxa are named by lineages and it is not")
    lines.keep_with_doubt(doubtful, "other taxa are named by lineages and it is not")


def _passes_for_taxon(lines: RowsOrColumns, line: int, values: Floats, data: Floats) -> bool:
    """Tell whether a line with a plain name, which stands beside lineages, could be a taxon."""
    if vocabulary.is_genus(lines.labels[line]):
        return True
    if lines.is_latin_taxon(line):
        return resemblance(values, data) is not Resemblance.UNLIKE
    # Metadata is seldom kept in rows.
    return lines.axis == "row" and resemblance(values, data) is Resemblance.TYPICAL


def _find_metadata_among_text(lines: RowsOrColumns) -> None:
    """Take a few lines of numbers for metadata, if lines of text cut them off from the rest."""
    blocks: list[list[int]] = [[]]
    for line, role in enumerate(lines.roles):
        if role is None:
            blocks[-1].append(line)
        elif lines.is_divider(line):
            blocks.append([])
    largest = max(blocks, key=len)
    cut_off = [line for block in blocks if block is not largest for line in block]
    if len(cut_off) > _MOST_DESCRIPTIONS or len(cut_off) >= len(largest):
        return
    series = {vocabulary.series_of(lines.labels[line]) for line in largest}
    metadata = [
        line
        for line in cut_off
        if not lines.is_named_like_data[line]
        and not lines.is_latin_taxon(line)
        and vocabulary.series_of(lines.labels[line]) not in series
    ]
    lines.set_aside(metadata, f"other descriptions stand between it and the {lines.kind}")


def _find_decimals_among_counts(lines: RowsOrColumns, values: Floats) -> None:
    """Set aside a few oddly named lines with decimals, or warn of lines that look like shares."""
    undecided = lines.undecided
    nonzero = np.maximum(np.count_nonzero(values, axis=1), 1)
    decimal_share = np.count_nonzero(values != values.round(), axis=1) / nonzero
    with_decimals = [line for line in undecided if decimal_share[line] > 0.3]
    of_counts = np.count_nonzero((decimal_share[undecided] <= 0.1) & values[undecided].any(axis=1))
    if not with_decimals or of_counts < max(3, len(with_decimals) / 2):
        return
    are_few = of_counts >= max(5, 3 * len(with_decimals))
    odd = {line for line in lines.odd_at_edges() if not lines.is_latin_taxon(line)}
    totals = values.sum(axis=1)
    if are_few and odd.issuperset(with_decimals):
        lines.set_aside(with_decimals, "it has decimals and the rest are counts")
    elif totals[with_decimals].max() < 101 < totals[undecided].mean():
        lines.keep_with_doubt(with_decimals, "it looks like shares and others are counts")


def _doubt_odd_names(lines: RowsOrColumns, values: Floats, is_empty: Flags) -> None:
    """Warn of lines at the edges that are not named like the rest, though they may be data."""
    odd = lines.odd_at_edges()
    others = sorted(set(lines.undecided) - set(odd))
    like_summaries = [line for line in odd if vocabulary.may_be_summary(lines.labels[line])]
    lines.keep_with_doubt(like_summaries, "its label is that of a summary")
    if not odd or len(others) < max(4, 2 * len(odd)):  # If names have no pattern, none stands out.
        return
    # From here on, a line that has just had its warning is passed over.
    lines.set_aside([n for n in odd if is_empty[n]], "it is empty and is not named like the others")
    odd = [line for line in odd if not lines.is_latin_taxon(line)]
    names = [lines.labels[line] for line in others]
    if lines.kind == "taxa" and vocabulary.share_of(vocabulary.is_taxon_id, names) > 0.9:
        lines.keep_with_doubt(odd, "it is not named like the others")
    else:
        # Controls and mock communities have odd names too, but their values are those of samples.
        extreme = [line for line in odd if is_extreme(values[line], values[others])]
        lines.keep_with_doubt(extreme, "neither its label nor its values are like the others'")


def _doubt_names_beside_latin(lines: RowsOrColumns, values: Floats) -> None:
    """Warn of lines like "crp" that stand before or after taxa with Latin names."""
    named = [line for line in lines.undecided if not vocabulary.is_placeholder(lines.labels[line])]
    latin = [line for line in named if lines.is_latin_taxon(line)]
    if len(latin) < max(3, len(named) / 2):
        return
    outside = [n for n in named if not (latin[0] <= n <= latin[-1] or lines.is_named_like_data[n])]
    if len(outside) > _MOST_BESIDE_LATIN:
        return
    latin_values = values[latin]
    metadata, doubtful = [], []
    for line in outside:
        match = resemblance(values[line], latin_values)
        if vocabulary.is_capitalised(lines.labels[line]):  # Not every genus sounds Latin.
            if values[line].any() and match is not Resemblance.TYPICAL:
                doubtful.append(line)
        elif match is Resemblance.UNLIKE:
            metadata.append(line)
        else:
            doubtful.append(line)
    lines.set_aside(metadata, "the taxa have Latin names and values of another kind")
    lines.keep_with_doubt(doubtful, "the other taxa have Latin names")
