"""Each taxon's lineage, however the table writes it: in its name, in one column, or in several."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from statistics import mode
from typing import NamedTuple

from sweep.formats.cells import MISSING
from sweep.formats.spelling import simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.extracted import Fields
from sweep.formats.tables.vocabulary import RANKS

_RANK_OF_PREFIX = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_USUAL_RANKS = RANKS[1:]  # Greengenes, RDP and SILVA list these, from the kingdom down.
# R turns bars and semicolons into points, and SINTAX writes d:Bacteria,p:Firmicutes.
_SEPARATOR = re.compile(r"[|;]|\.+(?=[a-z]__)|,(?=[a-z]:)")
_PREFIX = re.compile(r"(sk|[a-z])(?:__|:|_(?=[A-Z]))|D_\d+__|__")
_CONFIDENCE = re.compile(r"\([\d.]+\)$")


class Clade(NamedTuple):
    """One taxon in a lineage."""

    written: str  # This is the table's text, such as g__Blautia(98).
    name: str  # This is then Blautia. It is "" if the reads were not classified so far down.
    rank: str  # It is "" if it is not known.


Lineage = tuple[Clade, ...]  # The highest rank comes first.


def find_lineages(names: Sequence[str], taxonomy: Fields) -> list[Lineage]:
    """Return each taxon's lineage, which may be empty, from its name and its taxonomy."""
    by_label = {simplified(label): cells for label, cells in taxonomy.items()}
    if "rankid" in by_label:
        return _with_missing_ranks(_from_outline_numbers(names, by_label["rankid"]))
    written = _find_written_lineages(names, taxonomy)
    rank_columns = {
        rank: cells for label, cells in taxonomy.items() if (rank := vocabulary.rank_called(label))
    }
    if len(rank_columns) > 1 or (rank_columns and not written):
        return _from_rank_columns(rank_columns)

    lineages = [_parse_lineage(text) for text in written or [""] * len(names)]
    if ranks := _find_rank_of_each_taxon(by_label):
        return _ending_in_taxa(lineages, by_label.get("name", names), ranks)
    return _with_missing_ranks(lineages)


def last_rank(lineage: Lineage) -> str:
    """Return the rank of the taxon that has this lineage, or "" if it is not known."""
    return lineage[-1].rank if lineage else ""


def sort_ranks(ranks: set[str]) -> list[str]:
    """Return these ranks from the highest to the lowest, with any like level_3 last."""
    levels = sorted(ranks - {*RANKS, ""}, key=lambda level: int(level.removeprefix("level_")))
    return [rank for rank in RANKS if rank in ranks] + levels


def names_by_rank(lineages: Sequence[Lineage]) -> Fields:
    """Return each taxon's name, or "", at each rank where any of them has a name."""
    known = [{clade.rank: clade.name for clade in lineage if clade.name} for lineage in lineages]
    ranks = sort_ranks({rank for names in known for rank in names})
    return {rank: [names.get(rank, "") for names in known] for rank in ranks}


def _find_written_lineages(names: Sequence[str], taxonomy: Fields) -> Sequence[str] | None:
    """Return the text of each taxon's whole lineage, or None if the table has no such text."""
    numbered = [cells for label, cells in taxonomy.items() if vocabulary.is_numbered_rank(label)]
    if numbered:
        return [";".join(cells) for cells in zip(*numbered, strict=True)]
    for cells in (*taxonomy.values(), names):
        if vocabulary.share_of(_is_lineage_of_names, cells, skip_blanks=True) > 1 / 3:
            return cells
    return None


def _is_lineage_of_names(cell: str) -> bool:
    """Tell whether a cell is a lineage, even one like Bacteria|Bacillota, but not like 2|1239."""
    return vocabulary.is_lineage(cell) or bool(re.match(r"[^|]*[A-Za-z][^|]*\|[A-Za-z]", cell))


@lru_cache(maxsize=2**14)  # Many taxa share a lineage, and many more a clade.
def _parse_lineage(text: str) -> Lineage:
    parts = [part.strip() for part in _SEPARATOR.split(text)]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(map(_parse_clade, parts))


@lru_cache(maxsize=2**14)
def _parse_clade(written: str, rank: str = "") -> Clade:
    """Take the bare name out of a clade's text. Its prefix gives the rank, unless that is given."""
    name = _CONFIDENCE.sub("", written).strip("\"' ")
    if prefix := _PREFIX.match(name):
        rank = rank or _RANK_OF_PREFIX.get(prefix[1], "")
        name = name[prefix.end() :]
    if name.lower() in MISSING or vocabulary.is_leftover(name):
        name = ""
    return Clade(written, name, rank)


def _from_rank_columns(columns: Fields) -> list[Lineage]:
    """Return the lineages in a column for each rank."""
    ranks = sort_ranks(set(columns))
    lineages = []
    for cells in zip(*(columns[rank] for rank in ranks), strict=True):
        clades = map(_parse_clade, cells, ranks)
        lineages.append(tuple(clade for clade in clades if clade.written.lower() not in MISSING))
    return lineages


def _from_outline_numbers(names: Sequence[str], numbers: Sequence[str]) -> list[Lineage]:
    """Return the lineages in mothur's numbers, where 0.1.2 is within 0.1, and 0 is the root."""
    clades = {number: _parse_clade(name) for number, name in zip(numbers, names, strict=True)}
    lineages = []
    for number in numbers:
        parts = number.split(".")
        path = [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
        lineages.append(tuple(clades.get(key, Clade(key, "", "")) for key in path if key != "0"))
    return lineages


def _find_rank_of_each_taxon(by_label: Fields) -> list[str] | None:
    """Return the ranks in a column of words like "genus" or of Kraken's letters, or else None."""
    for label, cells in by_label.items():
        if label in vocabulary.RANK_LABELS:
            ranks = {
                cell: vocabulary.rank_called(cell) or _RANK_OF_PREFIX.get(cell.lower(), "")
                for cell in set(cells)
            }
            if any(ranks.values()):
                return [ranks[cell] for cell in cells]
    return None


def _ending_in_taxa(
    lineages: list[Lineage], names: Sequence[str], ranks: list[str]
) -> list[Lineage]:
    """Return the lineages with the taxon itself at the end of each, and with ranks filled in.

    NCBI's lineages vary in length, so a clade takes its rank from the row that has its name.
    """
    last_names = [lineage[-1].name if lineage else "" for lineage in lineages]
    rank_of = dict(zip(last_names, ranks, strict=True)) | dict(zip(names, ranks, strict=True))
    completed = []
    for lineage, name, rank in zip(lineages, names, ranks, strict=True):
        clades = [Clade(c.written, c.name, c.rank or rank_of.get(c.name, "")) for c in lineage]
        if not clades or clades[-1].rank != rank:
            clades.append(Clade(name, name, rank))
        completed.append(tuple(clades))
    return completed


def _with_missing_ranks(lineages: list[Lineage]) -> list[Lineage]:
    """Return the lineages with a rank for the clades that have no prefix, by their depth."""
    distinct = dict.fromkeys(lineages)  # Unlike a set, it settles ties alike in every run.
    prefixed = Counter(
        (depth, clade.rank)
        for lineage in distinct
        for depth, clade in enumerate(lineage)
        if clade.rank
    )
    if prefixed:  # The commonest rank at each depth comes last, and so overwrites the others.
        rank_at = {depth: rank for (depth, rank), _ in reversed(prefixed.most_common())}
    else:
        rank_at = _ranks_by_depth(distinct)

    def with_rank(depth: int, clade: Clade) -> Clade:
        # Among prefixes, only nameless clades like __ and Other take a rank. x__Name has none.
        if clade.rank or (prefixed and clade.name):
            return clade
        return Clade(clade.written, clade.name, rank_at.get(depth, ""))

    ranked = {
        lineage: tuple(with_rank(depth, clade) for depth, clade in enumerate(lineage))
        for lineage in distinct
    }
    return [ranked[lineage] for lineage in lineages]


def _ranks_by_depth(lineages: Collection[Lineage]) -> dict[int, str]:
    """Return the usual ranks if the names fit them, and else level_1, level_2 and so on."""
    longest = max(map(len, lineages), default=0)
    names = [(depth, clade.name) for lineage in lineages for depth, clade in enumerate(lineage)]
    kingdom_depths = [depth for depth, name in names if name.lower() in vocabulary.KINGDOMS]
    family_depths = [depth for depth, name in names if name.endswith("aceae")]
    genus_depths = [depth for depth, name in names if vocabulary.is_genus(name)]
    if kingdom_depths:
        top = min(kingdom_depths)  # A clade called Root may stand above it.
        family = top + _USUAL_RANKS.index("family")
        families_fit = not family_depths or mode(family_depths) == family
        genera_fit = not genus_depths or mode(genus_depths) > family
        if families_fit and genera_fit and longest - top <= len(_USUAL_RANKS):
            return dict(enumerate(_USUAL_RANKS, top))
    return {depth: f"level_{depth + 1}" for depth in range(longest)}
