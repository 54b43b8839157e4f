"""The last step of reading a table: keeping one rank, and giving each taxon a name of its own."""

from collections import Counter

import numpy as np

from sweep.formats.tables import vocabulary
from sweep.formats.tables.extracted import ExtractedTable, Fields
from sweep.formats.tables.messages import short_list
from sweep.formats.tables.roles import ABUNDANCE, SUMMARY, UserRoles, describe_roles
from sweep.formats.tables.table import Table
from sweep.formats.tables.taxa.lineages import find_lineages, names_by_rank
from sweep.formats.tables.taxa.one_rank import count_reads_once


def finish_table(table: ExtractedTable, rank: str | None, user_roles: UserRoles) -> Table:
    """Return the checked table. `rank` is the one to keep, if the user has chosen one."""
    lineages = find_lineages(table.taxa, table.taxonomy)
    wanted = {n for n, name in enumerate(table.taxa) if user_roles.role_of(name) == ABUNDANCE}
    kept, names = count_reads_once(table, lineages, rank, wanted)
    if len(kept) < len(table.taxa):
        table.values = table.values[:, kept]
        for taxon in sorted(set(range(len(table.taxa))) - set(kept)):
            table.roles[table.taxa_in][table.taxa[taxon]] = SUMMARY
    taxonomy = names_by_rank([lineages[taxon] for taxon in kept])
    _mend_names(table, names, taxonomy)
    return Table(
        table.source,
        table.format,
        table.samples,
        names,
        np.ascontiguousarray(table.values),
        notes=describe_roles(table.roles) + table.notes,
        warnings=table.warnings,
        roles=table.roles,
        taxonomy=taxonomy,
        metadata=table.metadata,
    )


def _mend_names(table: ExtractedTable, names: list[str], taxonomy: Fields) -> None:
    """Fill in the blank `names` and number those that repeat, with notes in the table."""
    if table.taxa_in == "rows" and "" in names:
        for taxon, name in enumerate(names):
            names[taxon] = name or _deepest_name(taxonomy, taxon)
        table.notes.append(
            'A taxon with no name of its own has that of its deepest rank, or "unassigned".'
        )

    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if not table.names_may_repeat:  # An ID that repeats is a mistake, which `Table` reports.
        repeated = [name for name in repeated if vocabulary.is_placeholder(name)]
    if repeated:
        table.notes.append(
            f"Taxa that share a name are kept apart, and numbered: {short_list(repeated)}."
        )
        times_seen = dict.fromkeys(repeated, 0)
        for taxon, name in enumerate(names):
            if name in times_seen:
                times_seen[name] += 1
                names[taxon] = f"{name} ({times_seen[name]})"

    if leftovers := [name for name in names if vocabulary.is_leftover(name)]:
        table.notes.append(
            f"Reads of no one taxon are kept as if they were one: {short_list(leftovers)}. "
            "--role NAME=summary leaves them out."
        )


def _deepest_name(taxonomy: Fields, taxon: int) -> str:
    """Return a taxon's name at the deepest rank that is known, or "unassigned" if none is."""
    known = {rank: names[taxon] for rank, names in taxonomy.items() if names[taxon]}
    if not known:
        return "unassigned"
    rank, name = known.popitem()
    if rank == "species" and name.islower() and " " not in name and "genus" in known:
        return f"{known['genus']} {name}"  # DADA2 and Greengenes give the epithet alone.
    return name
