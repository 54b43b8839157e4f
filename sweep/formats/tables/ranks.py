"""Tables that count each read several times: in ranks that are stacked, or in strata."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.formats.tables.taxonomy import Lineage, in_order
from sweep.formats.tables.vocabulary import RANKS, is_lineage, rank_called

_STRATUM = re.compile(r"[gs]__.*\.[st]__|unclassified$")
Children = dict[int, list[int]]


@dataclass(frozen=True)
class Cut:
    """The taxa that count each read once."""

    kept: list[int]
    names: list[str]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@np.errstate(over="ignore", invalid="ignore")  # What overflows matches nothing, rightly.
def one_rank(
    source: str,
    names: list[str],
    lineages: list[Lineage],
    values: Floats,
    rank: str | None,
    insisted: Sequence[int],
) -> Cut:
    """Cut a table down to one rank, if it stacks them. The user wants `insisted` kept anyway.

    The ancestors that only the order of the rows shows are added to `lineages`.
    """
    strata = _strata(names)
    share = 0.0 if strata else _share_stacked(lineages, values)
    if share >= 0.9:
        return _at_rank(source, names, lineages, values, rank, insisted)
    if rank:
        raise InputError(f"{source} has no ranks stacked in it; remove --rank")
    kept = sorted(set(range(len(names))) - strata | set(insisted))
    cut = Cut(kept, [names[place] for place in kept])
    if strata - set(insisted):
        cut.notes.append("Its features are also split by species. Only their totals are used.")
    if share > 0.6:
        cut.warnings.append(
            "Most higher taxa, but not all, hold as much as those within them, so reads may be "
            "counted at several ranks. All are read as taxa; --role NAME=summary leaves one out."
        )
    elif not any(lineages) and _has_copies(values[:, kept] if strata else values):
        cut.warnings.append(
            "Several of the most abundant taxa have nearly the values of another, as when ranks "
            "are stacked, but nothing tells their ranks. If so, reads are counted several times; "
            "add a column of ranks or lineages, or keep one rank."
        )
    return cut


def _has_copies(values: Floats) -> bool:
    """Tell whether abundant taxa match within 1%, as a phylum and its only class do."""
    values = values[:50]
    top = values[:, np.argsort(-values.sum(axis=0))[:30]].T
    top = top[(top.std(axis=1) > 0.1 * top.mean(axis=1)) & (np.count_nonzero(top, axis=1) > 4)]
    is_alike = (np.abs(top[:, None] - top) <= 0.01 * top).all(axis=2)
    return bool(np.count_nonzero(is_alike.sum(axis=1) > 1) > 3)


def _strata(names: Sequence[str]) -> set[int]:
    """Find HUMAnN's rows like PWY-1|g__Blautia.s__Blautia_obeum. They need not add up to PWY-1."""
    barred = {place: name.split("|") for place, name in enumerate(names) if "|" in name}
    if not all(len(parts) == 2 and not is_lineage(parts[0][:4]) for parts in barred.values()):
        return set()
    if 2 * sum(bool(_STRATUM.match(parts[1])) for parts in barred.values()) <= len(barred):
        return set()
    totals = set(names)
    return {place for place, parts in barred.items() if parts[0] in totals}


def _own_rank(lineage: Lineage) -> str:
    return lineage[-1].rank if lineage else ""


def _share_stacked(lineages: list[Lineage], values: Floats) -> float:
    """Return the share of higher taxa that hold those within them, in every sample.

    Where they do not, a short lineage is for the reads that were classified no further.
    """
    if not any(lineages):
        return 0.0
    if max(map(len, lineages)) > 1:
        return _share_holding(_children_by_lineage(lineages), values)
    children = _children_by_order(lineages, values)
    if (share := _share_within(children, lineages, values)) >= 0.9:
        for parent in sorted(children):
            for child in children[parent]:
                lineages[child] = lineages[parent] + lineages[child]
        return 1.0
    return 1.0 if _do_ranks_hold(lineages, values) else share


def _children_by_lineage(lineages: Sequence[Lineage]) -> Children:
    paths = [tuple(step.written for step in lineage) for lineage in lineages]
    places = {path: place for place, path in enumerate(paths) if path}
    if len(places) < 0.9 * sum(map(bool, paths)):  # These are OTUs, many of which share a lineage.
        return {}
    children = defaultdict(list)
    for place, path in enumerate(paths):
        for depth in range(len(path) - 1, 0, -1):
            if path[:depth] in places:
                children[places[path[:depth]]].append(place)
                break
    return children


def _children_by_order(lineages: Sequence[Lineage], values: Floats) -> Children:
    """In a Kraken report, a taxon is within the last one above it that has a higher rank.

    It must also have room for its reads, since NCBI's taxa skip ranks: a species with no genus
    comes after another genus.
    """
    children = defaultdict(list)
    above: list[int] = []
    depths: dict[int, int] = {}
    room: dict[int, Floats] = {}  # The reads of each that no child has taken yet.
    for place, lineage in enumerate(lineages):
        if (rank := _own_rank(lineage)) not in RANKS:
            continue
        depths[place], reads = RANKS.index(rank), values[:, place]
        while above and not (depths[above[-1]] < depths[place] and _holds(room[above[-1]], reads)):
            above.pop()
        if above:
            children[above[-1]].append(place)
            room[above[-1]] = np.maximum(room[above[-1]] - 0.99 * reads, 0)
        above.append(place)
        room[place] = reads
    return children


def _share_within(children: Children, lineages: Sequence[Lineage], values: Floats) -> float:
    """Return the share of the lower ranks' reads that are within some higher taxon."""
    totals = values.sum(axis=0)
    within = sum(totals[some].sum() for some in children.values())
    if len(children) < 3 or within <= 0.3 * totals[list(children)].sum():
        return 0.0
    own = np.array([_own_rank(lineage) for lineage in lineages])
    lower = [rank for rank in RANKS if rank in own][1:]
    return float(within / totals[np.isin(own, lower)].sum())


def _holds(whole: Floats, parts: Floats) -> bool:
    return bool((whole + 1e-3 * min(whole.max(), 1) >= 0.99 * parts).all())


def _share_holding(children: Children, values: Floats) -> float:
    sums = {parent: values[:, some].sum(axis=1) for parent, some in children.items()}
    sums = {parent: total for parent, total in sums.items() if total.any()}
    if not sums:
        return 0.0
    if len(sums) < 3:  # One or two could hold the rest by chance, but would not nearly equal it.
        return float(all(np.allclose(values[:, n], total, rtol=0.2) for n, total in sums.items()))
    return float(np.mean([_holds(values[:, parent], total) for parent, total in sums.items()]))


def _do_ranks_hold(lineages: Sequence[Lineage], values: Floats) -> bool:
    """Tell whether each rank has about the reads of the next, where rows are in any order."""
    own = np.array([_own_rank(lineage) for lineage in lineages])
    ranks = [rank for rank in RANKS[2:-1] if rank in own]
    totals = [values[:, own == rank].sum(axis=1) for rank in ranks]
    return len(ranks) > 1 and all(
        (higher >= 0.8 * lower).all() and lower.sum() > 0.5 * higher.sum()
        for higher, lower in pairwise(totals)
    )


def _at_rank(
    source: str,
    names: list[str],
    lineages: Sequence[Lineage],
    values: Floats,
    rank: str | None,
    insisted: Sequence[int],
) -> Cut:
    places = defaultdict(list)
    for place, lineage in enumerate(lineages):
        above = {step.rank for step in lineage[:-1]}
        if _own_rank(lineage) not in above:  # Kraken's k__Eukaryota|k__Fungi is within a kingdom.
            places[_own_rank(lineage)].append(place)
    there = in_order(set(places))
    if not there:
        return Cut(list(range(len(names))), names)
    if rank is None:
        rank = "species" if "species" in there else there[-1]
    rank = rank_called(rank) or rank.lower()
    if rank not in there:
        raise InputError(f"{source} has no {rank} rank; give --rank one of {', '.join(there)}")

    kept = sorted({*places[rank], *insisted})
    short = [_short_name(names[place], lineages[place]) for place in kept]
    if len(set(short)) < len(short):
        short = [names[place] for place in kept]
    note = f"Its {len(names):,} taxa are of several ranks. Only the {rank} rank is used"
    most = max(values[:, places[one]].sum() for one in there)
    if (held := values[:, kept].sum()) < 0.99 * most:
        note += f", which has {held / most:.0%} of what the highest have"
    return Cut(kept, short, [f"{note}; --rank gives another."])


def _short_name(name: str, lineage: Lineage) -> str:
    """Return the end of a name that is a whole lineage."""
    if lineage and name.rstrip(";| ").endswith(lineage[-1].written):
        return lineage[-1].written
    return name
