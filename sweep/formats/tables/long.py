"""A table with a row for each pair of a sample and a taxon, as psmelt and Kaiju write it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sweep.arrays import Floats, Indices
from sweep.errors import InputError
from sweep.formats.delimited import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.draft import Draft
from sweep.formats.tables.grid import Grid
from sweep.formats.tables.orientation import names_say
from sweep.formats.tables.roles import ABUNDANCE, METADATA, SAMPLE, SUMMARY, TAXON, TAXONOMY, Chosen
from sweep.formats.tables.table import require_small
from sweep.formats.tables.wide import text_columns

# The labels of a column of abundances, with reads before shares.
_VALUES = """newestreads count counts reads readcount numreads estimatedcounts abundance value freq
    frequency n relativeabundance relabundance relabund percent percentage fraction proportion
    coverage""".split()  # noqa: SIM905
_MOST_MEASURES = 5  # With more columns of numbers that vary freely, the table is a wide one.


@dataclass(frozen=True)
class Key:
    """The samples or the taxa that a column names."""

    column: int
    codes: Indices  # For each row.
    firsts: Indices  # For each sample or taxon, its first row.

    @classmethod
    def of(cls, column: int, cells: Sequence[object]) -> "Key":
        numbers: dict[object, int] = {}
        codes = np.array([numbers.setdefault(cell, len(numbers)) for cell in cells])
        return cls(column, codes, np.unique(codes, return_index=True)[1])

    def one_each(self, cells: Sequence[str]) -> list[str] | None:
        """Return the cell that all the rows of each have, or None if they differ."""
        all_cells = np.array(cells, object)
        own = all_cells[self.firsts]
        return own.tolist() if (own[self.codes] == all_cells).all() else None


def read_long(grid: Grid, kind: str, chosen: Chosen) -> Draft | None:
    """Return None if the table is not a long one."""
    roles = [chosen.role_of(label) for label in grid.header]
    is_said = SAMPLE in roles and TAXON in roles
    if not is_said and sum(map(vocabulary.is_taxon_id, vocabulary.some_of(grid.header))) > 1:
        return None
    candidates = _value_columns(grid, roles)
    if is_said and not candidates:
        raise InputError(
            f"{grid.source}: no label says which column has the abundances; add "
            "--role NAME=abundance"
        )
    if not candidates or (keys := _keys(grid, roles, candidates)) is None:
        return None
    samples, taxa = keys
    # A sample's depth may be called reads too, but is the same in all its rows.
    varying = (place for place in candidates if not samples.one_each(grid.column(place)))
    value = next(varying, candidates[0])
    draft = Draft(grid.source, f"{kind}, long", [], [], np.empty((0, 0)), names_may_repeat=True)
    draft.roles["columns"] = _describe(draft, grid, roles, samples, taxa, value)
    measures = [label for label, role in draft.roles["columns"].items() if role == SUMMARY]
    if not is_said and _may_be_taxa(measures, has_repeats=_repeated_row(samples, taxa) is not None):
        return None

    sample_names, taxon_names = grid.column(samples.column), grid.column(taxa.column)
    draft.samples = [sample_names[row] for row in samples.firsts.tolist()]
    draft.taxa = [taxon_names[row] for row in taxa.firsts.tolist()]
    draft.values = _pivoted(grid, samples, taxa, value)
    draft.notes, draft.warnings = grid.notes, grid.warnings
    if absent := draft.values.size - grid.height:
        draft.notes.append(f"{absent:,} pairs of a sample and a taxon have no row, and are 0.")
    chosen.require_found(grid.source, [*grid.header, *draft.samples, *draft.taxa])
    draft.leave_out(chosen, grid.header)
    return draft


def _value_columns(grid: Grid, roles: Sequence[str | None]) -> list[int]:
    """Return the columns that could hold a long table's abundances, with the likeliest first."""
    if roles.count(ABUNDANCE) == 1:
        return [roles.index(ABUNDANCE)]
    free = [place for place in range(grid.index_width, len(roles)) if roles[place] is None]
    labels = {place: simplified(grid.header[place]) for place in free}
    labelled = [place for place, label in labels.items() if label in _VALUES]
    if labelled := [place for place in labelled if _is_numeric(grid, place)]:
        return sorted(labelled, key=lambda place: _VALUES.index(labels[place]))
    unlabelled = (n for n in labels if vocabulary.names_what(labels[n]) is None)
    numeric = list(islice((place for place in unlabelled if _is_numeric(grid, place)), 2))
    return numeric if len(numeric) == 1 else []


def _is_numeric(grid: Grid, column: int) -> bool:
    return bool(np.isfinite(grid.numbers[:, column]).sum() > grid.is_word[:, column].sum())


def _may_be_taxa(measures: Sequence[str], has_repeats: bool) -> bool:
    """Tell whether the other columns that vary freely make this a wide table with metadata."""
    if len(measures) > _MOST_MEASURES or any(map(vocabulary.is_latin, measures)):
        return True
    return has_repeats and len(measures) > 1


def _keys(grid: Grid, roles: Sequence[str | None], values: list[int]) -> tuple[Key, Key] | None:
    """Find the columns of the samples' names and of the taxa's, both of which must repeat."""
    text = text_columns(grid)
    of_samples, of_taxa, unknown = [], [], []
    for place, label in enumerate(grid.header):
        says = vocabulary.names_what(label)
        if roles[place] or place in values or not (says or place in text):
            continue
        key = Key.of(place, cells := grid.column(place))
        is_wide = len(key.firsts) == grid.height and _is_id(grid, key, vocabulary.SAMPLE_IDS)
        if is_wide and SAMPLE not in roles:
            return None
        if not 1 < len(key.firsts) < grid.height:
            continue
        if vocabulary.is_taxonomy(label):
            says = "taxa"
        says = says or names_say([cells[row] for row in key.firsts.tolist()])
        if says == "samples":
            of_samples.append(key)
        elif says == "taxa":
            of_taxa.append(key)
        else:
            unknown.append(key)
    for role, keys in ((SAMPLE, of_samples), (TAXON, of_taxa)):
        if role in roles:
            keys[:] = [Key.of(roles.index(role), grid.column(roles.index(role)))]

    if not of_samples and not of_taxa and len(unknown) == 2 and len(grid.header) < 5:
        first, second = (grid.header[key.column] for key in unknown)
        raise InputError(
            f"{grid.source} looks like a long table, but its labels do not say whether {first!r} "
            f"or {second!r} has the samples; add --role NAME=sample and --role NAME=taxon"
        )
    # A column like Site may be labelled as samples, while the samples' own column is not.
    is_sure = SAMPLE in roles or any(_is_id(grid, key, vocabulary.SAMPLE_IDS) for key in of_samples)
    if of_taxa and not is_sure:
        of_samples += unknown
    if not (of_samples and (of_taxa or unknown)):
        return None
    samples = max(of_samples, key=lambda key: len(key.firsts))
    taxa = max(of_taxa or unknown, key=lambda key: _fineness(grid, key))
    if _repeated_row(samples, taxa) is not None:  # Two "uncultured" may differ in their family.
        columns = [key.codes.tolist() for key in of_taxa or [taxa]]
        taxa = Key.of(taxa.column, list(zip(*columns, strict=True)))
    return samples, taxa


def _is_id(grid: Grid, key: Key, labels: frozenset[str]) -> bool:
    return simplified(grid.header[key.column]) in labels


def _fineness(grid: Grid, key: Key) -> tuple[int, bool, bool]:
    """The column that tells the most taxa apart is best; then one of OTUs; then one of words."""
    is_words = not _is_numeric(grid, key.column)
    return len(key.firsts), _is_id(grid, key, vocabulary.TAXON_IDS), is_words


def _repeated_row(samples: Key, taxa: Key) -> int | None:
    pairs = samples.codes * len(taxa.firsts) + taxa.codes
    is_repeat = np.ones(len(pairs), bool)
    is_repeat[np.unique(pairs, return_index=True)[1]] = False
    return int(is_repeat.argmax()) if is_repeat.any() else None


def _describe(
    draft: Draft, grid: Grid, roles: Sequence[str | None], samples: Key, taxa: Key, value: int
) -> dict[str, str]:
    """Keep each column that is the same for each sample or for each taxon. Return all roles."""
    found = {}
    for place, label in enumerate(grid.header):
        if place == value or roles[place] == SUMMARY:
            found[label] = ABUNDANCE if place == value else SUMMARY
            continue
        cells = grid.column(place)
        of_sample, of_taxon = samples.one_each(cells), taxa.one_each(cells)
        is_taxonomy = vocabulary.is_taxonomy(label) or label.lower() == "name"
        if of_taxon and (roles[place] == TAXONOMY or (is_taxonomy and roles[place] != METADATA)):
            draft.taxonomy[label], found[label] = of_taxon, TAXONOMY
        elif place in (samples.column, taxa.column):
            pass
        elif of_sample:
            draft.metadata[label], found[label] = of_sample, METADATA
        elif of_taxon:
            draft.taxon_metadata[label], found[label] = of_taxon, METADATA
        else:
            found[label] = SUMMARY
    return found | {grid.header[samples.column]: SAMPLE, grid.header[taxa.column]: TAXON}


def _pivoted(grid: Grid, samples: Key, taxa: Key, value: int) -> Floats:
    require_small(grid.source, len(samples.firsts), len(taxa.firsts))
    if (row := _repeated_row(samples, taxa)) is not None:
        raise InputError(
            f"{grid.place(row)}: {grid.cell(row, taxa.column)!r} is in the sample "
            f"{grid.cell(row, samples.column)!r} a second time, but a long table has each pair "
            "once; add such rows together, or name other columns with --role NAME=sample and "
            "--role NAME=taxon"
        )
    numbers = grid.numbers[:, value]
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        raise grid.no_number(row, value, grid.cell(row, samples.column))
    values = np.zeros((len(samples.firsts), len(taxa.firsts)))
    values[samples.codes, taxa.codes] = numbers
    return values
