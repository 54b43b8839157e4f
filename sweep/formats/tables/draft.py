"""A table whose rows and columns have their roles, and the last steps that make it a `Table`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.tables import vocabulary
from sweep.formats.tables.ranks import one_rank
from sweep.formats.tables.roles import ABUNDANCE, SUMMARY, Chosen, Roles, listed, told
from sweep.formats.tables.table import Table
from sweep.formats.tables.taxonomy import by_rank, lineages_of, most_specific

Fields = dict[str, list[str]]  # By label, a cell for each sample or for each taxon.


@dataclass
class Draft:
    source: str
    format: str
    samples: list[str]
    taxa: list[str]
    values: Floats  # (sample, taxon)
    taxa_in: str = "rows"
    names_may_repeat: bool = False  # Whether `taxa` are names such as a genus's, and no IDs.
    taxonomy: Fields = field(default_factory=dict)  # As the file has it.
    taxon_metadata: Fields = field(default_factory=dict)
    metadata: Fields = field(default_factory=dict)
    roles: Roles = field(default_factory=lambda: {"columns": {}, "rows": {}})
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def leave_out(self, chosen: Chosen, columns: Sequence[str] = ()) -> None:
        """Drop the samples and taxa that the user calls summaries, in a long table or BIOM.

        Neither has rows or columns of them that could have any other role.
        """
        kept = []
        for axis, names in (("columns", self.samples), ("rows", self.taxa)):
            roles = [None if name in columns else chosen.role_of(name) for name in names]
            for name, role in zip(names, roles, strict=True):
                if role == SUMMARY:
                    self.roles[axis][name] = SUMMARY
                elif role not in (None, ABUNDANCE):
                    raise InputError(
                        f"{self.source}: {name!r} is a sample or a taxon, and cannot be {role} in "
                        "this format; give it the role summary to leave it out"
                    )
            kept.append([place for place, role in enumerate(roles) if role != SUMMARY])
        samples, taxa = kept
        if (len(samples), len(taxa)) != self.values.shape:
            self.samples = [self.samples[place] for place in samples]
            self.taxa = [self.taxa[place] for place in taxa]
            self.values = self.values[samples][:, taxa]
            self.metadata = only(self.metadata, samples)
            self.taxonomy = only(self.taxonomy, taxa)
            self.taxon_metadata = only(self.taxon_metadata, taxa)


def finished(draft: Draft, rank: str | None, chosen: Chosen) -> Table:
    """Keep one rank of those that are stacked, and give each taxon its taxonomy and a name."""
    lineages = lineages_of(draft.taxa, draft.taxonomy)
    insisted = [n for n, name in enumerate(draft.taxa) if chosen.role_of(name) == ABUNDANCE]
    cut = one_rank(draft.source, draft.taxa, lineages, draft.values, rank, insisted)
    values = draft.values
    if len(cut.kept) < len(draft.taxa):
        values = values[:, cut.kept]
        for place in sorted(set(range(len(draft.taxa))) - set(cut.kept)):
            draft.roles[draft.taxa_in][draft.taxa[place]] = SUMMARY
    taxonomy = by_rank([lineages[place] for place in cut.kept])
    taxa, naming = _named(cut.names, taxonomy, draft)
    other_taxonomy = {
        label: cells for label, cells in draft.taxonomy.items() if not vocabulary.rank_called(label)
    }
    return Table(
        draft.source,
        draft.format,
        draft.samples,
        taxa,
        np.ascontiguousarray(values),
        notes=[*told(draft.roles), *draft.notes, *cut.notes, *naming],
        warnings=[*draft.warnings, *cut.warnings],
        roles=draft.roles,
        taxonomy=taxonomy,
        metadata=draft.metadata,
        taxon_metadata=only(other_taxonomy | draft.taxon_metadata, cut.kept),
    )


def only(fields: Mapping[str, Sequence[str]], places: Sequence[int]) -> Fields:
    return {label: [cells[place] for place in places] for label, cells in fields.items()}


def _named(names: list[str], taxonomy: Fields, draft: Draft) -> tuple[list[str], list[str]]:
    """Fill in the blank names and number those that repeat. Return them, with notes."""
    names, notes = list(names), []
    if draft.taxa_in == "rows" and "" in names:
        for place, name in enumerate(names):
            names[place] = name or most_specific(taxonomy, place) or "unassigned"
        notes.append(
            'A taxon with no name of its own has that of its deepest rank, or "unassigned".'
        )

    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if not draft.names_may_repeat:  # An ID that repeats is a fault, which `Table` reports.
        repeated = [name for name in repeated if vocabulary.is_unassigned(name)]
    if repeated:
        notes.append(f"Taxa that share a name are kept apart, and numbered: {listed(repeated)}.")
        seen = dict.fromkeys(repeated, 0)
        for place, name in enumerate(names):
            if name in seen:
                seen[name] += 1
                names[place] = f"{name} ({seen[name]})"

    if leftovers := [name for name in names if vocabulary.is_leftover(name)]:
        notes.append(
            f"Reads of no one taxon are kept as if they were one: {listed(leftovers)}. "
            "--role NAME=summary leaves them out."
        )
    return names, notes
