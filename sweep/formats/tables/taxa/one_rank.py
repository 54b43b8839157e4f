"""Choosing the taxa to keep from a table that counts each read more than once."""

from collections import defaultdict

import numpy as np

from sweep.errors import InputError
from sweep.formats.tables.extracted import ExtractedTable
from sweep.formats.tables.taxa.lineages import Lineage, last_rank, sort_ranks
from sweep.formats.tables.taxa.stacking import STACKED, find_strata, has_near_copies, stacked_share
from sweep.formats.tables.vocabulary import rank_called


@np.errstate(over="ignore", invalid="ignore")  # A sum that overflows rightly matches nothing.
def count_reads_once(
    table: ExtractedTable, lineages: list[Lineage], rank: str | None, wanted: set[int]
) -> tuple[list[int], list[str]]:
    """Return the indices and the names of the taxa that together count each read once.

    These are the taxa of one rank if ranks are stacked, and else all but HUMAnN's strata. The
    `wanted` taxa are kept regardless. Notes and warnings are added to the table, and ancestors that
    only the order of the rows shows are added to `lineages`.
    """
    strata = find_strata(table.taxa)
    share = 0.0 if strata else stacked_share(lineages, table.values)
    if share >= STACKED:
        return _keep_rank(table, lineages, rank, wanted)
    if rank:
        raise InputError(f"{table.source} has no ranks stacked in it; remove --rank")
    dropped = strata - wanted
    kept = [taxon for taxon in range(len(table.taxa)) if taxon not in dropped]
    if dropped:
        table.notes.append("Its features are also split by species. Only their totals are used.")
    if share > 0.6:
        table.warnings.append(
            "Most higher taxa, but not all, hold as much as those within them, so reads may be "
            "counted at several ranks. All are read as taxa; --role NAME=summary leaves one out."
        )
    elif not any(lineages) and has_near_copies(table.values[:50, kept]):  # 50 samples show it.
        table.warnings.append(
            "Several of the most abundant taxa have nearly the values of another, as when ranks "
            "are stacked, but nothing tells their ranks. If so, reads are counted several times; "
            "add a column of ranks or lineages, or keep one rank."
        )
    return kept, [table.taxa[taxon] for taxon in kept]


def _keep_rank(
    table: ExtractedTable, lineages: list[Lineage], rank: str | None, wanted: set[int]
) -> tuple[list[int], list[str]]:
    """Keep the rank that the user chose, or else the species, or else the deepest rank."""
    taxa_by_rank = defaultdict(list)
    for taxon, lineage in enumerate(lineages):
        # Kraken's k__Eukaryota|k__Fungi is a kingdom within a kingdom, and is skipped.
        if last_rank(lineage) not in {clade.rank for clade in lineage[:-1]}:
            taxa_by_rank[last_rank(lineage)].append(taxon)
    ranks = sort_ranks(set(taxa_by_rank))
    if not ranks:
        return list(range(len(table.taxa))), list(table.taxa)
    if rank is None:
        rank = "species" if "species" in ranks else ranks[-1]
    rank = rank_called(rank) or rank.lower()
    if rank not in ranks:
        raise InputError(
            f"{table.source} has no {rank} rank; give --rank one of {', '.join(ranks)}"
        )

    kept = sorted(wanted.union(taxa_by_rank[rank]))
    names = [_short_name(table.taxa[taxon], lineages[taxon]) for taxon in kept]
    if len(set(names)) < len(names):
        names = [table.taxa[taxon] for taxon in kept]
    note = f"Its {len(table.taxa):,} taxa are of several ranks. Only the {rank} rank is used"
    kept_reads = table.values[:, kept].sum()
    most_reads = max(table.values[:, taxa_by_rank[other]].sum() for other in ranks)
    if kept_reads < 0.99 * most_reads:
        note += f", which has {kept_reads / most_reads:.0%} of what the highest have"
    table.notes.append(f"{note}; --rank gives another.")
    return kept, names


def _short_name(name: str, lineage: Lineage) -> str:
    """Return the last part of a name that is a whole lineage, and any other name as it is."""
    if lineage and name.rstrip(";| ").endswith(lineage[-1].written):
        return lineage[-1].written
    return name
