"""Telling whether a table counts each read several times.

Ranks are "stacked" if a table lists phyla, classes and so on down, each with all the reads of the
taxa within it, as MetaPhlAn's and Kraken's do. `values` always has the shape (sample, taxon).
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sweep.arrays import Array, Floats
from sweep.formats.tables.taxa.lineages import Lineage, last_rank
from sweep.formats.tables.vocabulary import RANKS, is_lineage

STACKED = 0.9  # Ranks are taken to be stacked if `stacked_share` is at least this.
_STRATUM = re.compile(r"[gs]__.*\.[st]__|unclassified$")
Children = dict[int, list[int]]  # For each higher taxon, this has the taxa directly within it.


def find_strata(names: Sequence[str]) -> set[int]:
    """Find HUMAnN's rows like PWY-1|g__Blautia.s__Blautia_obeum, where PWY-1 has a row too.

    Only the names can tell, since the strata need not add up to their pathway's total.
    """
    split = {taxon: name.split("|") for taxon, name in enumerate(names) if "|" in name}
    if any(len(parts) != 2 or is_lineage(parts[0][:4]) for parts in split.values()):
        return set()
    if sum(bool(_STRATUM.match(species)) for _, species in split.values()) <= len(split) / 2:
        return set()
    all_names = set(names)
    return {taxon for taxon, (pathway, _) in split.items() if pathway in all_names}


def has_near_copies(values: Floats) -> bool:
    """Tell whether several abundant taxa match another to 1%, as a phylum and its one class do."""
    top = values[:, np.argsort(-values.sum(axis=0))[:30]].T
    # Taxa that hardly vary, or are seldom seen, could match by chance.
    top = top[(top.std(axis=1) > 0.1 * top.mean(axis=1)) & (np.count_nonzero(top, axis=1) > 4)]
    matches = (np.abs(top[:, None] - top) <= 0.01 * top).all(axis=2)
    return bool(np.count_nonzero(matches.sum(axis=1) > 1) > 3)  # Each taxon matches itself.


def stacked_share(lineages: list[Lineage], values: Floats) -> float:
    """Return how fully the higher taxa hold the reads of those within them, from 0 to 1.

    Where they do not, a short lineage has the reads that were classified no further. If the order
    of the rows shows each taxon's ancestors, as in a Kraken report, they are added to `lineages`.
    """
    if not any(lineages):
        return 0.0
    if max(map(len, lineages)) > 1:
        return _share_of_parents_holding(_children_by_lineage(lineages), values)
    ranks = np.array([last_rank(lineage) for lineage in lineages])
    children = _children_by_order(ranks.tolist(), values)
    share = _share_of_reads_with_parent(children, ranks, values)
    if share >= STACKED:
        for parent in sorted(children):
            for child in children[parent]:
                lineages[child] = lineages[parent] + lineages[child]
    elif _ranks_have_similar_totals(ranks, values):
        return 1.0
    return share


def _children_by_lineage(lineages: Sequence[Lineage]) -> Children:
    """Put each taxon within its nearest ancestor that the table lists."""
    paths = [tuple(clade.written for clade in lineage) for lineage in lineages]
    taxon_at = {path: taxon for taxon, path in enumerate(paths) if path}
    if len(taxon_at) < 0.9 * sum(map(bool, paths)):  # They are OTUs, which often share a lineage.
        return {}
    children = defaultdict(list)
    for taxon, path in enumerate(paths):
        for depth in range(len(path) - 1, 0, -1):
            if path[:depth] in taxon_at:
                children[taxon_at[path[:depth]]].append(taxon)
                break
    return children


def _children_by_order(ranks: Sequence[str], values: Floats) -> Children:
    """Put each taxon within the last one above it that has a higher rank, as Kraken's report does.

    That one must also have room for its reads, since NCBI's taxa skip ranks: a species with no
    genus comes after another genus.
    """
    children = defaultdict(list)
    ancestors: list[int] = []
    room: dict[int, Floats] = {}  # This has the reads of each taxon that no child has taken yet.
    for taxon, rank in enumerate(ranks):
        if rank not in RANKS:
            continue
        reads = values[:, taxon]
        while ancestors:
            parent = ancestors[-1]
            if RANKS.index(ranks[parent]) < RANKS.index(rank) and _holds(room[parent], reads):
                children[parent].append(taxon)
                room[parent] = np.maximum(room[parent] - 0.99 * reads, 0)
                break
            ancestors.pop()
        ancestors.append(taxon)
        room[taxon] = reads
    return children


def _holds(parent: Floats, children: Floats) -> bool:
    """Tell whether a parent has at least its children's reads in every sample, but for rounding."""
    return bool((parent + 1e-3 * min(parent.max(), 1) >= 0.99 * children).all())


def _share_of_parents_holding(children: Children, values: Floats) -> float:
    """Return the share of the higher taxa that have at least the reads of those within them."""
    sums = {parent: values[:, within].sum(axis=1) for parent, within in children.items()}
    pairs = [(values[:, parent], total) for parent, total in sums.items() if total.any()]
    if not pairs:
        return 0.0
    if len(pairs) < 3:  # One or two could hold the rest by chance, but would not nearly equal it.
        return float(all(np.allclose(reads, total, rtol=0.2) for reads, total in pairs))
    return sum(_holds(reads, total) for reads, total in pairs) / len(pairs)


def _share_of_reads_with_parent(children: Children, ranks: Array, values: Floats) -> float:
    """Return the share of the reads below the highest rank that are within some higher taxon."""
    totals = values.sum(axis=0)
    with_parent = sum(totals[within].sum() for within in children.values())
    # Rare taxa would fit within abundant ones by chance, but would not fill them.
    if len(children) < 3 or with_parent <= 0.3 * totals[list(children)].sum():
        return 0.0
    lower_ranks = [rank for rank in RANKS if rank in ranks][1:]
    return float(with_parent / totals[np.isin(ranks, lower_ranks)].sum())


def _ranks_have_similar_totals(ranks: Array, values: Floats) -> bool:
    """Tell whether each rank from phylum to species has about as many reads as the next one."""
    totals = [values[:, ranks == rank].sum(axis=1) for rank in RANKS[2:-1] if rank in ranks]
    return len(totals) > 1 and all(
        (higher >= 0.8 * lower).all() and lower.sum() > 0.5 * higher.sum()
        for higher, lower in pairwise(totals)
    )
