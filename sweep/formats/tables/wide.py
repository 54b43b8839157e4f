"""A table with samples along one side and taxa along the other."""

from collections.abc import Callable, Sequence

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.errors import InputError
from sweep.formats.delimited import simplified
from sweep.formats.tables import mothur, sums, vocabulary
from sweep.formats.tables.draft import Draft, Fields
from sweep.formats.tables.evidence import Lines, by_labels, by_values, is_text
from sweep.formats.tables.grid import Grid
from sweep.formats.tables.names import are_distinct, name_column
from sweep.formats.tables.orientation import samples_are_in
from sweep.formats.tables.roles import ABUNDANCE, METADATA, NAME, SAMPLE, TAXON, TAXONOMY, Chosen

_FEW_BLANKS = 0.05  # Fewer than this share may well be values that are missing.


def text_columns(grid: Grid) -> set[int]:
    """Return the places of the columns that hold words, and not just some spoiled numbers."""
    found = set()
    for place in np.flatnonzero(grid.is_word.any(axis=0)).tolist():
        words = [grid.cell(row, place) for row in np.flatnonzero(grid.is_word[:, place]).tolist()]
        if is_text(words, int(np.isfinite(grid.numbers[:, place]).sum())):
            found.add(place)
    return found


def read_wide(
    grid: Grid, kind: str, samples_in: str | None, chosen: Chosen, usually_in: str | None = None
) -> Draft:
    """Give every row and column its role. Samples are `usually_in` unless the labels object."""
    text = text_columns(grid)
    roles = [chosen.role_of(label) for label in grid.header]
    if own := mothur.own_columns(grid.header):
        if samples_in == "columns":
            raise InputError(
                f"{grid.source} is from mothur, with samples in rows; remove --samples-in"
            )
        kind, samples_in = "mothur shared file", "rows"
        for place, role in own.items():
            roles[place] = roles[place] or role
    samples_in = samples_in or _way_chosen(roles)
    named = _give_name_role(grid, roles, text)
    if named is None:
        names = [str(row + 1) for row in range(grid.height)]
        grid.notes.append("No column has names, so rows are named by their numbers.")
    else:
        names = grid.column(named)
    chosen.require_found(grid.source, [*grid.header, *names])
    samples_in = samples_in or _way_labelled(grid, named, names, roles, text, usually_in)

    down, across = ("samples", "taxa") if samples_in == "rows" else ("taxa", "samples")
    for place in range(grid.index_width):  # An index describes the rows, whatever its values.
        is_taxonomy = down == "taxa" and vocabulary.is_taxonomy(grid.header[place])
        roles[place] = roles[place] or (TAXONOMY if is_taxonomy else METADATA)
    columns = Lines("column", across, grid.header, roles, text)
    rows = Lines("row", down, names, [chosen.role_of(name) for name in names])
    _give_roles(grid, rows, columns)
    draft = _draft(grid, f"{kind}, samples in {samples_in}", rows, columns)
    if named is not None and down == "taxa":
        _use_names_as_taxonomy(draft, grid.header[named], is_first=named == 0)
    return draft


def _way_chosen(roles: Sequence[str | None]) -> str | None:
    if SAMPLE in roles:
        return "rows"
    return "columns" if TAXON in roles else None


def _give_name_role(grid: Grid, roles: list[str | None], text: set[int]) -> int | None:
    given = [place for place, role in enumerate(roles) if role in (NAME, SAMPLE, TAXON)]
    if len(given) > 1:
        raise InputError(
            f"{grid.source}: only one column can name the rows, but {grid.header[given[0]]!r} and "
            f"{grid.header[given[1]]!r} have that role; in a long table, call them sample and taxon"
        )
    taken = [place for place, role in enumerate(roles) if role]
    named = given[0] if given else name_column(grid, text, taken)
    if named is not None:
        roles[named] = NAME
    if roles[0] is None and named is not None and vocabulary.names_what(grid.header[0]) == "":
        roles[0] = METADATA  # Row numbers, or other IDs.
    return named


def _way_labelled(
    grid: Grid,
    named: int | None,
    names: list[str],
    roles: Sequence[str | None],
    text: set[int],
    usually_in: str | None,
) -> str:
    numeric, fields = [], []
    for place, label in enumerate(grid.header):
        if roles[place] in (None, ABUNDANCE) and place not in text and place >= grid.index_width:
            numeric.append(label)
        if place != named and (place in text or simplified(label) in vocabulary.TAX_IDS):
            fields.append(label)
    corner = "" if named is None else grid.header[named]
    found = samples_are_in(corner, [] if named is None else names, numeric, fields)
    # Columns of text show that a DataFrame is a file's content, which may lie either way.
    if usually_in and not (found and text - {0}):
        if found and found != usually_in:
            grid.warnings.append(
                f"Samples are taken to be its {usually_in}, though its labels look as if they were "
                f'the {found}. If they are, give samples_in="{found}".'
            )
        return usually_in
    if not found:
        raise InputError(
            f"{grid.source}: its labels do not say whether samples are the rows ({_some(names)}) "
            f"or the columns ({_some(numeric)}); add --samples-in rows or --samples-in columns"
        )
    return found


def _some(names: list[str]) -> str:
    return ", ".join([*(name[:20] for name in names[:2]), "..."])


def _give_roles(grid: Grid, rows: Lines, columns: Lines) -> None:
    """Labels come first on both sides, so that arithmetic is not upset by what they set aside."""
    if columns.kind == "samples":
        for place in columns.text.intersection(columns.undecided):
            if vocabulary.are_lineages(grid.column(place)):
                columns.roles[place] = TAXONOMY
    by_labels(columns)
    across = np.array(columns.data, int)
    is_word = grid.is_word[:, across]
    for row in np.flatnonzero(is_word.any(axis=1)).tolist():
        words = [grid.cell(row, column) for column in across[is_word[row]].tolist()]
        if is_text(words, int(np.isfinite(grid.numbers[row, across]).sum())):
            rows.text.add(row)
    by_labels(rows)
    by_values(columns, grid.numbers.T, rows.data)
    by_values(rows, grid.numbers, columns.data)


def _draft(grid: Grid, kind: str, rows: Lines, columns: Lines) -> Draft:
    down, across = rows.data, columns.data
    if not (down and across):
        raise InputError(
            f"{grid.source} has no rows and columns of numbers; check that it is a table of "
            "abundances, or name them with --role NAME=abundance"
        )
    values = _abundances(grid, rows, columns)

    def of_column(place: int) -> list[str]:
        cells = grid.column(place)
        return [cells[row] for row in down]

    def of_row(place: int) -> list[str]:
        return [grid.cell(place, column) for column in across]

    # A column says something of each row, and a row of each column.
    if rows.kind == "samples":
        samples, taxa, of_samples, of_taxa = rows, columns, of_column, of_row
    else:
        samples, taxa, of_samples, of_taxa = columns, rows, of_row, of_column
        values = values.T
    return Draft(
        grid.source,
        kind,
        _names(samples),
        _names(taxa),
        values,
        taxa_in=f"{taxa.axis}s",
        taxonomy=_fields(samples, TAXONOMY, of_taxa),
        taxon_metadata=_fields(samples, METADATA, of_taxa),
        metadata=_fields(taxa, METADATA, of_samples) | _fields(taxa, TAXONOMY, of_samples),
        roles={"columns": _roles(columns), "rows": _roles(rows)},
        notes=grid.notes,
        warnings=[*grid.warnings, *columns.warnings, *rows.warnings],
    )


def _names(lines: Lines) -> list[str]:
    names = [lines.labels[place] for place in lines.data]
    return sums.stems(names) if lines.is_paired else names


def _fields(lines: Lines, role: str, cells_of: Callable[[int], list[str]]) -> Fields:
    places = [place for place, own in enumerate(lines.roles) if own == role]
    return {lines.labels[place]: cells_of(place) for place in places if lines.labels[place]}


def _roles(lines: Lines) -> dict[str, str]:
    pairs = zip(lines.labels, lines.roles, strict=True)
    return {label: role for label, role in pairs if role and role != ABUNDANCE}


def _abundances(grid: Grid, rows: Lines, columns: Lines) -> Floats:
    down, across = rows.data, columns.data
    if across[-1] - across[0] + 1 == len(across):  # A slice spares a copy of the whole table.
        values = grid.numbers[:, across[0] : across[-1] + 1]
    else:
        values = grid.numbers[:, across]
    if len(down) < grid.height:
        values = values[down]
    if np.isnan(values).any():
        return _with_gaps_filled(grid, values, rows, columns)
    return values


def _with_gaps_filled(grid: Grid, values: Floats, rows: Lines, columns: Lines) -> Floats:
    """Read empty cells as 0 if the table has no 0. Refuse any other cell that is no number."""
    down, across = rows.data, columns.data
    is_gap, is_word = np.isnan(values), grid.is_word[np.ix_(down, across)]
    is_spelled = np.zeros_like(is_gap)  # As NA or NaN, which may mean "not measured".
    for n, column in enumerate(across):
        if column in grid.text:
            gaps = np.flatnonzero(is_gap[:, n]).tolist()
            is_spelled[gaps, n] = [bool(grid.cell(down[gap], column)) for gap in gaps]

    are_blank = bool(grid.lines) and not is_spelled.any()  # A DataFrame has only NaN.
    are_many = is_gap.mean() >= _FEW_BLANKS
    if is_word.any():
        faults = is_word
    elif (is_zero := _telling_zeros(values, rows, columns)).any():
        gap, zero = _first(is_gap, down, across), _first(is_zero, down, across)
        raise grid.gap_beside_zero(gap, rows.labels[gap[0]], zero)
    elif is_spelled.any() and (is_spelled != is_gap).any():
        faults = is_spelled
    elif not (are_blank or are_many):
        faults = is_gap
    else:
        but = " but in unassigned or all-zero lines" if (values == 0).any() else ""
        said = f"It has no 0{but}, so its {is_gap.sum():,} empty or NA cells are read as 0."
        if are_blank and are_many:
            grid.notes.append(said)
        else:
            grid.warnings.append(f"{said} If they were not measured, remove their samples or taxa.")
        return np.where(is_gap, 0, values)

    if not grid.lines and not is_word.any():
        return values  # With no line to point to, `Table` names the taxon and the sample.
    row, column = _first(faults, down, across)
    raise grid.no_number(row, column, rows.labels[row])


def _telling_zeros(values: Floats, rows: Lines, columns: Lines) -> Flags:
    """Flag the zeros that show that the table's maker writes 0 for a taxon not seen.

    Programs such as Emu leave those cells blank, but write 0 in the row of unassigned reads.
    A line of nothing but zeros shows as little.
    """
    is_zero = values == 0
    is_telling: Flags = is_zero.copy()
    is_telling[is_zero.all(axis=1), :] = False
    is_telling[:, is_zero.all(axis=0)] = False
    taxa, by_taxon = (rows, is_telling) if rows.kind == "taxa" else (columns, is_telling.T)
    for n, place in enumerate(taxa.data):
        if not taxa.labels[place] or vocabulary.is_leftover(taxa.labels[place]):
            by_taxon[n] = False
    return is_telling


def _first(flags: Flags, down: list[int], across: list[int]) -> tuple[int, int]:
    """Return the grid's row and column for the first abundance that is flagged."""
    row, column = divmod(int(flags.argmax()), len(across))
    return down[row], across[column]


def _use_names_as_taxonomy(draft: Draft, label: str, is_first: bool) -> None:
    """A column like Genus both names the taxa and classifies them, and its names may repeat."""
    is_rank = vocabulary.rank_called(label) or vocabulary.is_numbered_rank(label)
    if not (vocabulary.is_taxonomy(label) or label.lower() == "name"):
        return
    draft.names_may_repeat = not draft.taxa[0].isdigit()
    draft.taxonomy[label] = draft.taxa
    if is_rank and not (is_first and are_distinct(draft.taxa)):
        draft.taxa = [""] * len(draft.taxa)  # Each will be named by the deepest rank it has.
