"""Whether the cells with no number among a wide table's abundances mean 0, or are mistakes."""

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.errors import InputError
from sweep.formats.tables import vocabulary
from sweep.formats.tables.raw_table import RawTable
from sweep.formats.tables.wide.lines import RowsOrColumns

_MANY_GAPS = 0.05  # If a smaller share of the cells are gaps, they may well be lost values.


def read_abundances(raw: RawTable, rows: RowsOrColumns, columns: RowsOrColumns) -> Floats:
    """Return the abundances, lying as they do in the table.

    A gap is a cell that is empty or says NA. Gaps are read as 0 if the table has no 0, with a note
    or a warning that is added to `raw`. Any other cell that is no number is refused.
    """
    data_rows, data_columns = rows.data, columns.data
    values = raw.numbers[np.ix_(data_rows, data_columns)]
    is_gap = np.isnan(values)
    if not is_gap.any():
        return values

    def first_cell(flags: Flags) -> tuple[int, int]:
        row, column = divmod(int(flags.argmax()), flags.shape[1])
        return data_rows[row], data_columns[column]

    is_word = raw.is_word[np.ix_(data_rows, data_columns)]
    if is_word.any():
        row, column = first_cell(is_word)
        raise raw.not_a_number(row, column, rows.labels[row])

    is_zero = _meaningful_zeros(values, rows, columns)
    if is_zero.any():
        row, column = first_cell(is_gap)
        zero_row, zero_column = first_cell(is_zero)
        # A DataFrame gets the words that `Table` has for any NaN.
        fault = "is missing" if raw.line_numbers else "is missing or infinite"
        raise InputError(
            f"{raw.describe_cell(row, column, rows.labels[row])} {fault}, and is not read as 0 "
            f"because the table has a 0 elsewhere ({raw.locate(zero_row)}, under "
            f"{raw.header[zero_column]!r}); write 0 in each such cell if the taxon was not seen, "
            "or remove the sample or the taxon if it was not measured"
        )

    says_na = np.zeros_like(is_gap)  # NA may mean "not measured", above all beside empty cells.
    for n, column in enumerate(data_columns):
        if column in raw.written:
            gaps = np.flatnonzero(is_gap[:, n]).tolist()
            says_na[gaps, n] = [raw.cell(data_rows[gap], column) != "" for gap in gaps]
    are_mixed = says_na.any() and (says_na != is_gap).any()
    are_empty = bool(raw.line_numbers) and not says_na.any()  # A DataFrame's gaps count as NA.
    are_many = is_gap.mean() >= _MANY_GAPS
    if are_mixed or not (are_empty or are_many):
        if not raw.line_numbers:
            return values  # `Table` will refuse it, and name the taxon and the sample.
        row, column = first_cell(says_na if are_mixed else is_gap)
        raise raw.not_a_number(row, column, rows.labels[row])

    exception = " but in unassigned or all-zero lines" if (values == 0).any() else ""
    note = f"It has no 0{exception}, so its {is_gap.sum():,} empty or NA cells are read as 0."
    if are_empty and are_many:
        raw.notes.append(note)
    else:
        raw.warnings.append(f"{note} If they were not measured, remove their samples or taxa.")
    return np.where(is_gap, 0, values)


def _meaningful_zeros(values: Floats, rows: RowsOrColumns, columns: RowsOrColumns) -> Flags:
    """Flag the zeros which show that the table's maker writes 0 for a taxon that was not seen.

    Programs such as Emu leave those cells empty, but write 0 in the row of unassigned reads. A
    line of nothing but zeros does not show it either.
    """
    is_zero = values == 0
    flags: Flags = is_zero & ~is_zero.all(axis=0) & ~is_zero.all(axis=1, keepdims=True)
    taxa, flags_by_taxon = (rows, flags) if rows.kind == "taxa" else (columns, flags.T)
    for n, line in enumerate(taxa.data):
        if not taxa.labels[line] or vocabulary.is_leftover(taxa.labels[line]):
            flags_by_taxon[n] = False  # It is a view, so this changes `flags`.
    return flags
