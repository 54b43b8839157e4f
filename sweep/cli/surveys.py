"""What the commands that read a user's table have in common."""

from collections.abc import Sequence
from pathlib import Path

from sweep.errors import InputError
from sweep.formats.tables.metadata import groups_in_table, read_groups
from sweep.formats.tables.table import Table
from sweep.survey.choices import SCALE_WORDS, SurveyChoices
from sweep.survey.groups import groups_of


def sample_groups(
    table: Table, metadata: Path | None, columns: list[str] | None
) -> list[str] | None:
    """Return each sample's group, from the file of metadata or else from the table itself."""
    if metadata and not columns:
        raise InputError("--metadata goes with --group; give both")
    if not columns:
        return None
    if metadata:
        return groups_of(columns, lambda column: read_groups(metadata, column, table.samples))
    return groups_of(columns, lambda column: groups_in_table(table, column))


def describe_table(table: Table, choices: SurveyChoices) -> str:
    """Return a line from which the user can check that the table was read as they meant."""
    kind = "neither counts nor fractions" if choices.is_guess else SCALE_WORDS[choices.scale]
    return (
        f"Read {Path(table.source).name} ({table.format}): {_counted(table.samples, 'samples')} "
        f"and {_counted(table.taxa, 'taxa')}. The values are {kind}, and total "
        f"{table.values.sum():,.10g}."
    )


def describe_reading(table: Table, choices: SurveyChoices) -> list[str]:
    """Return `describe_table`'s line, and then the notes and warnings from reading the table."""
    warnings = (f"Warning: {warning}" for warning in table.warnings)
    return [describe_table(table, choices), *table.notes, *warnings]


def _counted(names: Sequence[str], what: str) -> str:
    return f"{len(names):,} {what} ({names[0][:24]}, {names[1][:24]}, ...)"
