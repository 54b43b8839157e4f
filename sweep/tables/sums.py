"""Rows and columns that are the sums of others, and must not be counted again."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError
from sweep.tables.table import Table

RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_PREFIXES = dict(zip(RANKS, "kpcofgst", strict=True))
_LINEAGE = re.compile(r"(?:(.*)[|;.] ?)?([dkpcofgst]__.*)")  # R turns the bars into points.


def one_rank(table: Table, rank: str | None) -> Table:
    """A MetaPhlAn profile stacks its ranks: k__Bacteria holds k__Bacteria|p__Firmicutes."""
    parts = [
        match.groups() if (match := _LINEAGE.fullmatch(name)) else (None, "") for name in table.taxa
    ]
    places, children = {name: n for n, name in enumerate(table.taxa)}, defaultdict(list)
    for n, (parent, _) in enumerate(parts):
        if parent in places:
            children[places[parent]].append(n)
    values = table.values
    holds = [
        (values[:, n] + 1e-3 >= 0.99 * values[:, some].sum(axis=1)).all()
        for n, some in children.items()
    ]
    if not holds or np.mean(holds) < 0.9:  # Otherwise a short lineage is what went unassigned.
        if rank:
            raise InputError(f"{table.source} has no ranks stacked in it; remove --rank")
        return table

    rank, lasts = (rank or "species").lower(), [last for _, last in parts]
    there = [name for name in RANKS if any(last[:1] == _PREFIXES[name] for last in lasts)]
    if rank not in there:
        raise InputError(
            f"{table.source} has no {rank} rank; give --rank one of {', '.join(there)}"
        )
    chosen = [n for n, last in enumerate(lasts) if last[:1] == _PREFIXES[rank]]
    names = lasts if len({lasts[n] for n in chosen}) == len(chosen) else table.taxa
    note = f"Its {len(table.taxa)} taxa are of several ranks. Only the {rank} rank is used."
    taxa = [names[n] for n in chosen]
    return replace(table, taxa=taxa, values=values[:, chosen], notes=[*table.notes, note])


def without_totals(table: Table) -> Table:
    """Whatever they are called."""
    samples, taxa = _parts(table.values), _parts(table.values.T)
    totals = [name for n, name in enumerate(table.samples) if n not in samples]
    totals += [name for n, name in enumerate(table.taxa) if n not in taxa]
    if not totals:
        return table
    return replace(
        table,
        samples=[table.samples[n] for n in samples],
        taxa=[table.taxa[n] for n in taxa],
        values=table.values[np.ix_(list(samples), list(taxa))],
        notes=[*table.notes, f"Not read as data, being the sum of the rest: {', '.join(totals)}."],
    )


def _parts(values: Floats) -> dict[int, None]:
    """The rows that are no total. With very few, a match could be chance."""
    whole, rows = values.sum(axis=0), dict.fromkeys(range(len(values)))
    largest = int(values.sum(axis=1).argmax())
    is_telling = np.count_nonzero(values.any(axis=1)) > 3 and np.count_nonzero(whole) > 3
    if is_telling and np.allclose(2 * values[largest], whole, rtol=1e-4, atol=0):
        del rows[largest]
    return rows
