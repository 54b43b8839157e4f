"""The samples, taxa and abundances of a table, once its rows and columns have their roles."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.tables.roles import ABUNDANCE, SUMMARY, Roles, UserRoles

Fields = dict[str, list[str]]  # Under each label, this has a cell for each sample or taxon.


@dataclass
class ExtractedTable:
    """A `Table` in the making, whose taxa may still be of several ranks or lack names."""

    source: str
    format: str
    samples: list[str]
    taxa: list[str]
    values: Floats  # (sample, taxon)
    taxa_in: str = "rows"  # It is "rows" or "columns".
    names_may_repeat: bool = False  # Names such as those of genera may, but IDs may not.
    taxonomy: Fields = field(default_factory=dict)  # The labels are still the file's own.
    metadata: Fields = field(default_factory=dict)  # Of the samples.
    roles: Roles = field(default_factory=lambda: {"columns": {}, "rows": {}})
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def drop_summaries(self, user_roles: UserRoles, header: Sequence[str] = ()) -> None:
        """Drop the samples and taxa that the user calls summaries, in a long table or BIOM.

        A role that is given to a label in `header` is meant for that column, and is ignored here.
        """

        def kept(axis: str, names: list[str]) -> list[int]:
            indices = []
            for index, name in enumerate(names):
                role = None if name in header else user_roles.role_of(name)
                if role in (None, ABUNDANCE):
                    indices.append(index)
                elif role == SUMMARY:
                    self.roles[axis][name] = SUMMARY
                else:
                    raise InputError(
                        f"{self.source}: {name!r} is a sample or a taxon, and cannot be {role} in "
                        "this format; give it the role summary to leave it out"
                    )
            return indices

        samples = kept("columns", self.samples)
        taxa = kept("rows", self.taxa)
        if (len(samples), len(taxa)) != self.values.shape:
            self.samples = [self.samples[index] for index in samples]
            self.taxa = [self.taxa[index] for index in taxa]
            self.values = self.values[np.ix_(samples, taxa)]
            self.metadata = _select_cells(self.metadata, samples)
            self.taxonomy = _select_cells(self.taxonomy, taxa)


def _select_cells(fields: Fields, indices: Sequence[int]) -> Fields:
    """Return each field with only the cells of these samples or taxa."""
    return {label: [cells[index] for index in indices] for label, cells in fields.items()}
