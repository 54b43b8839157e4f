"""Turning a long table, such as phyloseq's psmelt and Kaiju write, into samples by taxa."""

from collections.abc import Sequence

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.tables import vocabulary
from sweep.formats.tables.extracted import ExtractedTable
from sweep.formats.tables.long.key_columns import (
    NameColumn,
    find_abundance_columns,
    find_name_columns,
    repeated_rows,
)
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.roles import (
    ABUNDANCE,
    METADATA,
    SAMPLE,
    SUMMARY,
    TAXON,
    TAXONOMY,
    UserRoles,
)
from sweep.formats.tables.table import require_few_cells

_MOST_SPARE_COLUMNS = 5  # If more columns than this vary freely from row to row, they are taxa.


def extract_long(raw: RawTable, file_format: str, user_roles: UserRoles) -> ExtractedTable | None:
    """Return the samples, taxa and abundances of a long table, or None if the table is wide."""
    roles = [user_roles.role_of(label) for label in raw.header]
    user_says_long = SAMPLE in roles and TAXON in roles
    has_taxa_in_header = sum(map(vocabulary.is_taxon_id, vocabulary.some_of(raw.header))) > 1
    if has_taxa_in_header and not user_says_long:
        return None
    candidates = find_abundance_columns(raw, roles)
    if user_says_long and not candidates:
        raise InputError(
            f"{raw.source}: no label says which column has the abundances; add "
            "--role NAME=abundance"
        )
    name_columns = find_name_columns(raw, roles, candidates) if candidates else None
    if name_columns is None:
        return None
    samples, taxa = name_columns
    # A sample's depth may be called reads too, but is the same in all its rows.
    varying = (column for column in candidates if not samples.one_per_name(raw.cells(column)))
    abundance_column = next(varying, candidates[0])

    table = ExtractedTable(
        raw.source,
        f"{file_format}, long",
        samples.names(raw),
        taxa.names(raw),
        np.empty((0, 0)),  # The values are filled in once the table is sure to be long.
        names_may_repeat=True,
        notes=raw.notes,
        warnings=raw.warnings,
    )
    _sort_columns(table, raw, roles, samples, taxa, abundance_column)
    spare = [label for label, role in table.roles["columns"].items() if role == SUMMARY]
    # A wide table whose metadata has repeats, such as sites and host species, can get this far.
    spare_are_taxa = (
        len(spare) > _MOST_SPARE_COLUMNS
        or any(map(vocabulary.is_latin, spare))
        or (len(spare) > 1 and repeated_rows(samples, taxa).size > 0)
    )
    if spare_are_taxa and not user_says_long:
        return None

    table.values = _pivot(raw, samples, taxa, abundance_column)
    if absent := table.values.size - raw.height:
        table.notes.append(f"{absent:,} pairs of a sample and a taxon have no row, and are 0.")
    user_roles.require_found(raw.source, [*raw.header, *table.samples, *table.taxa])
    table.drop_summaries(user_roles, raw.header)
    return table


def _sort_columns(
    table: ExtractedTable,
    raw: RawTable,
    roles: Sequence[str | None],
    samples: NameColumn,
    taxa: NameColumn,
    abundance_column: int,
) -> None:
    """Record each column's role in `table`, and keep its taxonomy and its samples' metadata."""
    found = table.roles["columns"]
    for column, label in enumerate(raw.header):
        role = roles[column]
        if column == abundance_column or role == SUMMARY:
            found[label] = ABUNDANCE if column == abundance_column else SUMMARY
            continue
        cells = raw.cells(column)
        per_sample = samples.one_per_name(cells)
        per_taxon = taxa.one_per_name(cells)
        is_taxonomy = role == TAXONOMY or (
            role != METADATA and vocabulary.is_taxonomy_or_name(label)
        )
        if per_taxon and is_taxonomy:
            table.taxonomy[label] = per_taxon
            found[label] = TAXONOMY
        elif column in (samples.column, taxa.column):
            continue
        elif per_sample:
            table.metadata[label] = per_sample
            found[label] = METADATA
        else:  # One that varies freely is another measure, such as shares beside the reads.
            found[label] = METADATA if per_taxon else SUMMARY
    found |= {raw.header[samples.column]: SAMPLE, raw.header[taxa.column]: TAXON}


def _pivot(raw: RawTable, samples: NameColumn, taxa: NameColumn, column: int) -> Floats:
    """Return a column's numbers in the shape (sample, taxon), with 0 for a pair that has no row."""
    require_few_cells(raw.source, samples.count, taxa.count)
    repeats = repeated_rows(samples, taxa)
    if repeats.size:
        row = repeats[0]
        raise InputError(
            f"{raw.source}, {raw.locate(row)}: {raw.cell(row, taxa.column)!r} is in the sample "
            f"{raw.cell(row, samples.column)!r} a second time, but a long table has each pair "
            "once; add such rows together, or name other columns with --role NAME=sample and "
            "--role NAME=taxon"
        )
    numbers = raw.numbers[:, column]
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        raise raw.not_a_number(row, column, raw.cell(row, samples.column))
    values = np.zeros((samples.count, taxa.count))
    values[samples.codes, taxa.codes] = numbers
    return values
