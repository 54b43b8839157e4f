"""Each taxon's lineage, however the table writes it: in its name, in one column, or in several."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from sweep.formats.delimited import MISSING, simplified
from sweep.formats.tables import vocabulary
from sweep.formats.tables.vocabulary import RANKS

_LETTERS = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_BY_POSITION = RANKS[1:]  # As Greengenes, RDP and SILVA count them.
_FAMILY = _BY_POSITION.index("family")
# R turns bars and semicolons into points, and SINTAX writes d:Bacteria,p:Firmicutes.
_SEPARATOR = re.compile(r"[|;]|\.+(?=[a-z]__)|,(?=[a-z]:)")
_PREFIX = re.compile(r"(sk|[a-z])(?:__|:|_(?=[A-Z]))|D_\d+__|__")
_CONFIDENCE = re.compile(r"\([\d.]+\)$")


@dataclass(frozen=True)
class Step:
    """One taxon of a lineage."""

    written: str  # As in g__Blautia(98).
    name: str  # As in Blautia. It is "" if the taxon was not classified so far down.
    rank: str  # It is "" if it is not known.


Lineage = tuple[Step, ...]


def lineages_of(names: Sequence[str], fields: Mapping[str, Sequence[str]]) -> list[Lineage]:
    """Return a lineage for each taxon, which may be empty. `fields` are the columns of taxonomy."""
    by_word = {simplified(label): cells for label, cells in fields.items()}
    if "rankid" in by_word:
        return _with_ranks(_from_outline(names, by_word["rankid"]))
    ranks = _ranks_given(by_word)
    written = _written_lineages(names, fields)
    columns = {rank: c for label, c in fields.items() if (rank := vocabulary.rank_called(label))}
    if len(columns) > 1 or (columns and not written):
        return _from_columns(columns)
    own_names = by_word.get("name", names)
    if written:
        split = cache(_split)  # Many taxa share a lineage.
        lineages = [split(lineage) for lineage in written]
        if ranks:
            return _ending_in(lineages, own_names, ranks)
        return _with_ranks(lineages)
    if ranks:
        return [(Step(name, name, rank),) for name, rank in zip(own_names, ranks, strict=True)]
    return [()] * len(names)


def _written_lineages(
    names: Sequence[str], fields: Mapping[str, Sequence[str]]
) -> Sequence[str] | None:
    numbered = [cells for label, cells in fields.items() if vocabulary.is_numbered_rank(label)]
    if numbered:
        return [";".join(cells) for cells in zip(*numbered, strict=True)]
    for cells in (*fields.values(), names):
        some = [cell for cell in vocabulary.some_of(cells) if cell]
        if 3 * sum(map(_is_path, some)) > len(some):
            return cells
    return None


def _is_path(cell: str) -> bool:
    """Tell whether a cell is a lineage of names. Those of IDs, like 2|1239, are not."""
    return vocabulary.is_lineage(cell) or bool(re.match(r"[^|]*[A-Za-z][^|]*\|[A-Za-z]", cell))


def _split(lineage: str) -> Lineage:
    parts = [part.strip() for part in _SEPARATOR.split(lineage)]
    while parts and not parts[-1]:
        parts.pop()
    return tuple(map(_step, parts))


def _step(written: str, rank: str = "") -> Step:
    name = _CONFIDENCE.sub("", written).strip("\"' ")
    if prefix := _PREFIX.match(name):
        rank = rank or _LETTERS.get(prefix[1], "")
        name = name[prefix.end() :]
    if name.lower() in MISSING or vocabulary.is_leftover(name):
        name = ""
    return Step(written, name, rank)


def _from_columns(columns: Mapping[str, Sequence[str]]) -> list[Lineage]:
    ranks = [rank for rank in RANKS if rank in columns]
    step = cache(_step)
    lineages = []
    for cells in zip(*(columns[rank] for rank in ranks), strict=True):
        steps = [step(cell, rank) for cell, rank in zip(cells, ranks, strict=True)]
        lineages.append(tuple(one for one in steps if one.written.lower() not in MISSING))
    return lineages


def _from_outline(names: Sequence[str], numbers: Sequence[str]) -> list[Lineage]:
    """Follow outline numbers like mothur's, where 0.1.2 is within 0.1."""
    steps = {number: _step(name) for number, name in zip(numbers, names, strict=True)}
    lineages = []
    for number in numbers:
        parts = number.split(".")
        above = (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
        lineages.append(tuple(steps.get(one, Step(one, "", "")) for one in above if one != "0"))
    return lineages


def _ranks_given(by_word: Mapping[str, Sequence[str]]) -> list[str] | None:
    """Return each taxon's own rank, from a column of words like genus or of Kraken's letters."""
    for word, cells in by_word.items():
        if word in vocabulary.RANK_FIELDS:
            known = {
                c: vocabulary.rank_called(c) or _LETTERS.get(c.lower(), "") for c in set(cells)
            }
            if any(known.values()):
                return [known[cell] for cell in cells]
    return None


def _ending_in(lineages: list[Lineage], names: Sequence[str], ranks: list[str]) -> list[Lineage]:
    """Give each step the rank of the row that has its name. NCBI's lineages vary in length."""
    owners = [lineage[-1].name if lineage else "" for lineage in lineages]
    rank_of = dict(zip(owners, ranks, strict=True))
    rank_of.update(zip(names, ranks, strict=True))
    ranked = []
    for lineage, name, rank in zip(lineages, names, ranks, strict=True):
        steps = [Step(s.written, s.name, s.rank or rank_of.get(s.name, "")) for s in lineage]
        if not steps or steps[-1].rank != rank:
            steps.append(Step(name, name, rank))
        ranked.append(tuple(steps))
    return ranked


def _with_ranks(lineages: list[Lineage]) -> list[Lineage]:
    """Give a rank to each step that has no prefix: by its position, or else level_1 and so on."""
    distinct = set(lineages)
    prefixed = Counter(
        (depth, step.rank) for one in distinct for depth, step in enumerate(one) if step.rank
    )
    if prefixed:
        # The likes of __ and Other stand for the rank that others have there. x__ has none.
        ranks = {depth: rank for (depth, rank), _ in reversed(prefixed.most_common())}
    else:
        ranks = _ranks_by_position(distinct)
    ranked = {}
    for lineage in distinct:
        steps = []
        for depth, step in enumerate(lineage):
            is_open = not step.rank and not (prefixed and step.name)
            steps.append(Step(step.written, step.name, ranks.get(depth, "")) if is_open else step)
        ranked[lineage] = tuple(steps)
    return [ranked[lineage] for lineage in lineages]


def _ranks_by_position(lineages: set[Lineage]) -> dict[int, str]:
    deepest = max(map(len, lineages), default=0)
    places = [(depth, step.name) for one in lineages for depth, step in enumerate(one)]
    kingdoms = [depth for depth, name in places if name.lower() in vocabulary.KINGDOMS]
    families = Counter(depth for depth, name in places if name.endswith("aceae"))
    genera = Counter(depth for depth, name in places if vocabulary.is_genus(name))
    if kingdoms:
        top = min(kingdoms)  # Root may stand above.
        is_usual = not families or families.most_common(1)[0][0] == top + _FAMILY
        is_usual = is_usual and (not genera or genera.most_common(1)[0][0] > top + _FAMILY)
        if is_usual and deepest - top <= len(_BY_POSITION):
            return dict(enumerate(_BY_POSITION, top))
    return {depth: f"level_{depth + 1}" for depth in range(deepest)}


def in_order(ranks: set[str]) -> list[str]:
    """Return these ranks from the highest to the lowest."""
    levels = sorted(ranks - {*RANKS, ""}, key=lambda level: int(level.removeprefix("level_")))
    return [rank for rank in RANKS if rank in ranks] + levels


def by_rank(lineages: Sequence[Lineage]) -> dict[str, list[str]]:
    """Return each taxon's name at each rank that any of them has."""
    known = [{step.rank: step.name for step in lineage if step.name} for lineage in lineages]
    ranks = in_order({rank for names in known for rank in names})
    return {rank: [names.get(rank, "") for names in known] for rank in ranks}


def most_specific(taxonomy: Mapping[str, Sequence[str]], taxon: int) -> str:
    """Return a taxon's name at the deepest rank that is known, or "" if none is."""
    known = {rank: names[taxon] for rank, names in taxonomy.items() if names[taxon]}
    if not known:
        return ""
    rank, name = known.popitem()
    if rank == "species" and name.islower() and " " not in name and "genus" in known:
        return f"{known['genus']} {name}"  # DADA2 and Greengenes give the epithet alone.
    return name
