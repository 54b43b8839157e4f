"""Finding the three columns that make a long table: its samples, its taxa and its abundances.

`roles` has the role that the user gave to each column, or None.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sweep.arrays import Indices
from sweep.errors import InputError
from sweep.formats.spelling import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.roles import ABUNDANCE, SAMPLE, TAXON

# These are the labels of a column of abundances, in order of preference: reads before shares.
_ABUNDANCE_LABELS = """newestreads count counts reads readcount numreads estimatedcounts abundance
    value freq frequency n relativeabundance relabundance relabund percent percentage fraction
    proportion coverage""".split()  # noqa: SIM905


@dataclass(frozen=True)
class NameColumn:
    """A column in which names repeat. They are numbered from 0, in the order that they appear."""

    column: int
    codes: Indices  # This has the number of each row's name.
    first_rows: Indices  # This has the first row of each name.

    @classmethod
    def of(cls, column: int, names: Sequence[object]) -> "NameColumn":
        """Number the names that the rows have in this column."""
        numbers: dict[object, int] = {}
        codes = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        return cls(column, codes, np.unique(codes, return_index=True)[1])

    @property
    def count(self) -> int:
        """The number of different names."""
        return len(self.first_rows)

    def names(self, raw: RawTable) -> list[str]:
        """Return each name once."""
        return [raw.cell(row, self.column) for row in self.first_rows.tolist()]

    def one_per_name(self, cells: Sequence[str]) -> list[str] | None:
        """Return each name's cell in another column, or None if the rows of some name differ."""
        all_cells = np.array(cells, object)
        first_cells = all_cells[self.first_rows]
        return first_cells.tolist() if (first_cells[self.codes] == all_cells).all() else None


def find_abundance_columns(raw: RawTable, roles: Sequence[str | None]) -> list[int]:
    """Return the columns that could hold a long table's abundances, with the likeliest first."""
    if roles.count(ABUNDANCE) == 1:
        return [roles.index(ABUNDANCE)]
    free = [column for column in range(raw.index_width, len(roles)) if roles[column] is None]
    labels = {column: simplified(raw.header[column]) for column in free}
    labelled = [n for n in free if labels[n] in _ABUNDANCE_LABELS and _is_numeric(raw, n)]
    if labelled:
        return sorted(labelled, key=lambda column: _ABUNDANCE_LABELS.index(labels[column]))
    # A column with an unknown label will do if no other has numbers. Finding two settles that.
    numeric = (n for n in free if not vocabulary.heads_names(labels[n]) and _is_numeric(raw, n))
    first_two = list(islice(numeric, 2))
    return first_two if len(first_two) == 1 else []


def find_name_columns(
    raw: RawTable, roles: Sequence[str | None], abundance_columns: list[int]
) -> tuple[NameColumn, NameColumn] | None:
    """Return the columns of the samples and of the taxa, or None if the table is not long."""
    # These are the columns whose names repeat, by what they name. None is for the unknown.
    found: dict[str | None, list[NameColumn]] = {"samples": [], "taxa": [], None: []}
    for column, label in enumerate(raw.header):
        kind = vocabulary.kind_by_label(label)
        if roles[column] or column in abundance_columns or not (kind or column in raw.text_columns):
            continue
        candidate = NameColumn.of(column, raw.cells(column))
        if 1 < candidate.count < raw.height:
            if vocabulary.is_taxonomy(label):
                kind = "taxa"
            found[kind or vocabulary.kind_by_names(candidate.names(raw))].append(candidate)
        elif candidate.count == raw.height and _has_sample_ids(raw, column) and SAMPLE not in roles:
            return None  # Each sample has one row.
    for role, kind in ((SAMPLE, "samples"), (TAXON, "taxa")):
        if role in roles:
            column = roles.index(role)
            found[kind] = [NameColumn.of(column, raw.cells(column))]
    of_samples, of_taxa, unknown = found["samples"], found["taxa"], found[None]

    if not of_samples and not of_taxa and len(unknown) == 2 and len(raw.header) < 5:
        first, second = (raw.header[candidate.column] for candidate in unknown)
        raise InputError(
            f"{raw.source} looks like a long table, but its labels do not say whether {first!r} "
            f"or {second!r} has the samples; add --role NAME=sample and --role NAME=taxon"
        )
    # A column like Site may be labelled as samples, while the samples' own column is not.
    is_sure = SAMPLE in roles or any(_has_sample_ids(raw, names.column) for names in of_samples)
    if of_taxa and not is_sure:
        of_samples += unknown
    if not (of_samples and (of_taxa or unknown)):
        return None

    def merit_as_taxa(names: NameColumn) -> tuple[int, bool, bool]:
        # The column that tells the most taxa apart is best. In a tie, IDs win, and then text.
        has_ids = simplified(raw.header[names.column]) in vocabulary.TAXON_ID_LABELS
        return names.count, has_ids, not _is_numeric(raw, names.column)

    samples = max(of_samples, key=lambda names: names.count)
    taxa = max(of_taxa or unknown, key=merit_as_taxa)
    if of_taxa and repeated_rows(samples, taxa).size:
        # Two taxa called "uncultured" may differ in their family, so all ranks are used together.
        ranks = [names.codes.tolist() for names in of_taxa]
        taxa = NameColumn.of(taxa.column, list(zip(*ranks, strict=True)))
    return samples, taxa


def repeated_rows(samples: NameColumn, taxa: NameColumn) -> Indices:
    """Return the rows that have the same sample and taxon as an earlier row."""
    pairs = samples.codes * taxa.count + taxa.codes
    _, first_rows = np.unique(pairs, return_index=True)
    return np.delete(np.arange(len(pairs)), first_rows)


def _is_numeric(raw: RawTable, column: int) -> bool:
    return bool(np.isfinite(raw.numbers[:, column]).sum() > raw.is_word[:, column].sum())


def _has_sample_ids(raw: RawTable, column: int) -> bool:
    return simplified(raw.header[column]) in vocabulary.SAMPLE_ID_LABELS
