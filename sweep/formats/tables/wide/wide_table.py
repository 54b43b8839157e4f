"""Giving every row and column of a wide table its role, and taking out the abundances."""

import numpy as np

from sweep.errors import InputError
from sweep.formats.spelling import without_shared_ending
from sweep.formats.tables import vocabulary
from sweep.formats.tables.extracted import ExtractedTable, Fields
from sweep.formats.tables.raw_table import RawTable, is_text
from sweep.formats.tables.readers import mothur
from sweep.formats.tables.roles import ABUNDANCE, METADATA, SAMPLE, TAXON, TAXONOMY, UserRoles
from sweep.formats.tables.wide.blanks import read_abundances
from sweep.formats.tables.wide.by_labels import give_roles_by_labels
from sweep.formats.tables.wide.by_values import give_roles_by_values
from sweep.formats.tables.wide.lines import RowsOrColumns
from sweep.formats.tables.wide.orientation import find_orientation
from sweep.formats.tables.wide.row_names import are_distinct, give_name_role


def extract_wide(
    raw: RawTable,
    file_format: str,
    samples_in: str | None,
    user_roles: UserRoles,
    expect_rows: bool,
) -> ExtractedTable:
    """Return the samples, taxa and abundances of a wide table, with whatever describes them.

    `samples_in` is "rows" or "columns" if the user has said so. If not, the labels must tell,
    unless `expect_rows` allows samples in rows to be assumed.
    """
    column_roles = [user_roles.role_of(label) for label in raw.header]
    if mothur_roles := mothur.leading_roles(raw.header):
        if samples_in == "columns":
            raise InputError(
                f"{raw.source} is from mothur, with samples in rows; remove --samples-in"
            )
        file_format = "mothur shared file"
        samples_in = "rows"
        for column, role in mothur_roles.items():
            column_roles[column] = column_roles[column] or role
    if not samples_in and SAMPLE in column_roles:
        samples_in = "rows"
    elif not samples_in and TAXON in column_roles:
        samples_in = "columns"

    name_column = give_name_role(raw, column_roles)
    if name_column is None:
        names = [str(row + 1) for row in range(raw.height)]
        raw.notes.append("No column has names, so rows are named by their numbers.")
    else:
        names = raw.cells(name_column)
    user_roles.require_found(raw.source, [*raw.header, *names])
    samples_in = samples_in or find_orientation(raw, name_column, names, column_roles, expect_rows)

    row_kind, column_kind = ("samples", "taxa") if samples_in == "rows" else ("taxa", "samples")
    rows = RowsOrColumns("row", row_kind, names, [user_roles.role_of(name) for name in names])
    columns = RowsOrColumns("column", column_kind, raw.header, column_roles, raw.text_columns)
    _give_roles(raw, rows, columns)
    table = _extracted(raw, f"{file_format}, samples in {samples_in}", rows, columns)
    if name_column is not None and row_kind == "taxa":
        _use_names_as_taxonomy(table, raw.header[name_column], is_first=name_column == 0)
    return table


def _give_roles(raw: RawTable, rows: RowsOrColumns, columns: RowsOrColumns) -> None:
    """Give a role to each row and column that holds no abundances, unless it has one already."""
    for column in columns.undecided:
        if column < raw.index_width:  # A DataFrame's index describes the rows, whatever its values.
            is_taxonomy = rows.kind == "taxa" and vocabulary.is_taxonomy(raw.header[column])
            columns.roles[column] = TAXONOMY if is_taxonomy else METADATA
        elif rows.kind == "taxa" and column in columns.text and _are_lineages(raw.cells(column)):
            columns.roles[column] = TAXONOMY

    # Labels come first on both sides, so that the lines they set aside cannot upset the sums.
    give_roles_by_labels(columns)
    data_columns = np.array(columns.data, int)
    is_word = raw.is_word[:, data_columns]
    for row in np.flatnonzero(is_word.any(axis=1)).tolist():
        words = [raw.cell(row, column) for column in data_columns[is_word[row]].tolist()]
        if is_text(words, raw.numbers[row, data_columns]):
            rows.text.add(row)
    give_roles_by_labels(rows)
    give_roles_by_values(columns, raw.numbers.T, rows.data)
    give_roles_by_values(rows, raw.numbers, columns.data)


def _are_lineages(cells: list[str]) -> bool:
    return vocabulary.share_of(vocabulary.is_lineage, cells, skip_blanks=True) > 0.5


def _extracted(
    raw: RawTable, file_format: str, rows: RowsOrColumns, columns: RowsOrColumns
) -> ExtractedTable:
    """Sort the cells of a table by the roles of their rows and columns."""
    data_rows, data_columns = rows.data, columns.data
    if not (data_rows and data_columns):
        raise InputError(
            f"{raw.source} has no rows and columns of numbers; check that it is a table of "
            "abundances, or name them with --role NAME=abundance"
        )
    values = read_abundances(raw, rows, columns)

    def fields(lines: RowsOrColumns, role: str) -> Fields:
        found = {}
        for line, label in enumerate(lines.labels):
            if label and lines.roles[line] == role:
                if lines is rows:
                    found[label] = [raw.cell(line, column) for column in data_columns]
                else:
                    found[label] = [raw.cell(row, line) for row in data_rows]
        return found

    samples, taxa = (rows, columns) if rows.kind == "samples" else (columns, rows)
    return ExtractedTable(
        raw.source,
        file_format,
        _data_names(samples),
        _data_names(taxa),
        values if samples is rows else values.T,
        taxa_in=f"{taxa.axis}s",
        # A line that lies beside the samples has a cell for each taxon, and the other way round.
        taxonomy=fields(samples, TAXONOMY),
        metadata=fields(taxa, METADATA) | fields(taxa, TAXONOMY),
        roles={"columns": _roles_by_label(columns), "rows": _roles_by_label(rows)},
        notes=raw.notes,
        warnings=[*raw.warnings, *columns.warnings, *rows.warnings],
    )


def _data_names(lines: RowsOrColumns) -> list[str]:
    names = [lines.labels[line] for line in lines.data]
    return without_shared_ending(names) if lines.is_paired else names


def _roles_by_label(lines: RowsOrColumns) -> dict[str, str]:
    pairs = zip(lines.labels, lines.roles, strict=True)
    return {label: role for label, role in pairs if role and role != ABUNDANCE}


def _use_names_as_taxonomy(table: ExtractedTable, label: str, is_first: bool) -> None:
    """Add the taxa's names to their taxonomy, if the names stand under a label such as Genus."""
    if not vocabulary.is_taxonomy_or_name(label):
        return
    table.names_may_repeat = not table.taxa[0].isdigit()
    table.taxonomy[label] = table.taxa
    if vocabulary.is_rank(label) and not (is_first and are_distinct(table.taxa)):
        table.taxa = [""] * len(table.taxa)  # Each will be named by the deepest rank that it has.
