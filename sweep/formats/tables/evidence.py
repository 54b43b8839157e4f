"""The role of each row or column, from its label, its type, its place and its values.

The same evidence serves rows and columns, so both are called lines here. A line holds abundances
until something shows otherwise. Where the evidence is weak, the user gets a warning either way.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.formats.delimited import simplified
from sweep.formats.tables import sums, vocabulary
from sweep.formats.tables.likeness import Likeness, likeness
from sweep.formats.tables.roles import ABUNDANCE, METADATA, SUMMARY, TAXONOMY, listed

# What people write in place of a number, as in 1 234, 12%, <5 and n.d.
_SPOILED_NUMBER = re.compile(r"[<>~≤]?[-\d\s,.'’]*[%*]?|n\.? ?d\.?|<.*|#.*", re.IGNORECASE)  # noqa: RUF001
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-.]\d\d?[-.]\d{4}")
_ENOUGH = 200  # So many cells of each line show its role.
_MOST_FIELDS = 12  # More lines of numbers than this, set apart from the rest, are data too.


def is_text(words: Sequence[str], numbers: int) -> bool:
    """Tell whether a line of these words and so many numbers is text, and not spoiled numbers."""
    proper = {
        word for word in set(words) if _DATE.match(word) or not _SPOILED_NUMBER.fullmatch(word)
    }
    if not numbers:
        return bool(proper)
    return len(proper) > 2 and len(words) > numbers


@dataclass
class Lines:
    """The rows or the columns of a table, while they are being given their roles."""

    axis: str  # "row" or "column".
    kind: str  # What most of them are: "samples" or "taxa".
    labels: Sequence[str]
    roles: list[str | None]  # None while nothing speaks against abundances.
    text: set[int] = field(default_factory=set)  # The lines of words.
    warnings: list[str] = field(default_factory=list)
    is_paired: bool = False  # Whether each came twice, as in S1_num and S1_frac.
    by_label_alone: list[int] = field(default_factory=list)  # Numbers labelled as descriptions.
    _warned: set[int] = field(default_factory=set)

    @property
    def undecided(self) -> list[int]:
        return [place for place, role in enumerate(self.roles) if role is None]

    @property
    def data(self) -> list[int]:
        return [place for place, role in enumerate(self.roles) if role in (None, ABUNDANCE)]

    @property
    def noun(self) -> str:
        return "a taxon" if self.kind == "taxa" else "a sample"

    @cached_property
    def _series(self) -> set[str]:
        """The shapes that many labels of numbers share. Beside lineages, PC1 to PC9 are no data."""
        labels = [label for place, label in enumerate(self.labels) if place not in self.text]
        some = vocabulary.some_of(labels)
        if self.kind == "taxa" and 4 * sum(map(vocabulary.is_lineage, some)) > len(some):
            return set()
        shapes = Counter(map(vocabulary.shape, some))
        return {shape for shape, count in shapes.items() if count > max(2, len(some) / 10)}

    @cached_property
    def named_like_data(self) -> list[bool]:
        """For each line, whether its label is one of a series like gut07, or plainly a taxon's."""
        return [self._is_like_data(label) for label in self.labels]

    def _is_like_data(self, label: str) -> bool:
        if vocabulary.shape(label) in self._series:
            return True
        if self.kind == "taxa":
            return vocabulary.is_taxon_id(label) or vocabulary.is_unassigned(label)
        return vocabulary.is_sample_id(label)

    def sounds_like_a_taxon(self, place: int) -> bool:
        return self.kind == "taxa" and vocabulary.is_latin(self.labels[place])

    def is_wall(self, place: int) -> bool:
        """Tell whether a line parts those on either side. Only a description in words does."""
        return place in self.text and self.roles[place] in (METADATA, TAXONOMY)

    def set_aside(self, places: Sequence[int], cause: str) -> None:
        """Take lines for metadata, and warn of it."""
        places = [place for place in places if place not in self._warned]
        for place in places:
            self.roles[place] = METADATA
        self._warn(places, f"is taken for metadata, since {cause}. If it is {self.noun}", ABUNDANCE)

    def doubt(self, places: Sequence[int], cause: str) -> None:
        """Leave lines as abundances, unless metadata is on both sides of them, and warn of it."""
        enclosed = [n for n in places if self.roles[n - 1 : n + 2] == [METADATA, None, METADATA]]
        self.set_aside(enclosed, f"{cause}, and it stands between metadata")
        self._warn(places, f"is read as {self.noun}, though {cause}. If it is none", METADATA)

    def _warn(self, places: Sequence[int], verdict: str, other_role: str) -> None:
        places = [place for place in places if place not in self._warned]
        self._warned.update(places)
        if labels := [self.labels[place] for place in places]:
            which = f"The {self.axis}" if len(labels) == 1 else f"Each of the {self.axis}s"
            option = f"{labels[0]}={other_role}"
            if re.search(r"[^\w=.-]", option):
                option = f'"{option}"'
            self.warnings.append(f"{which} {listed(labels)} {verdict}, add --role {option}.")


def by_labels(lines: Lines) -> None:
    """Give roles to the lines that have a known label, and to those that are text."""
    for place in lines.undecided:
        label = lines.labels[place]
        has_words = place in lines.text
        if lines.named_like_data[place] and not (has_words and vocabulary.is_unassigned(label)):
            continue
        if vocabulary.is_summary(label):
            lines.roles[place] = SUMMARY
        elif lines.kind == "taxa":
            if has_words or vocabulary.describes_samples(label):
                lines.roles[place] = METADATA
        elif vocabulary.is_taxonomy(label) or (has_words and label.lower() == "name"):
            lines.roles[place] = TAXONOMY
        elif has_words or vocabulary.describes_taxa(label):
            lines.roles[place] = METADATA
        is_described = lines.roles[place] in (METADATA, TAXONOMY)
        if is_described and not has_words and simplified(label) not in vocabulary.NEVER_SAMPLES:
            lines.by_label_alone.append(place)


@np.errstate(over="ignore", invalid="ignore")  # What overflows matches nothing, rightly.
def by_values(lines: Lines, numbers: Floats, crossing: list[int]) -> None:
    """Give roles by place and by arithmetic.

    `numbers` has a row for each line, and `crossing` are the places in it that hold data.
    """
    values = numbers[:, _some_seen(numbers, crossing)]
    is_gap = np.isnan(values)
    values = np.where(np.isfinite(values), values, 0)
    _weigh_labels(lines, values, is_gap)
    described = [
        n for n, role in enumerate(lines.roles) if role == METADATA and n not in lines.text
    ]
    _find_arithmetic(lines, values)
    before = lines.undecided
    if lines.kind == "taxa":
        _find_beside_lineages(lines, values)
    _find_cut_off(lines)
    _find_fractions_among_counts(lines, values)
    if lines.undecided != before or SUMMARY in lines.roles:  # Those may have hidden another.
        _find_arithmetic(lines, values)
    for place in described:
        if sums.summarises(values[place], values[lines.data]):
            lines.roles[place] = SUMMARY
    _doubt_the_odd(lines, values, np.asarray(np.isnan(numbers).all(axis=1)))
    if lines.kind == "taxa":
        _doubt_beside_latin(lines, values)


def _weigh_labels(lines: Lines, values: Floats, is_gap: Flags) -> None:
    """Take back the lines that only sound like descriptions, as a strain called PH does."""
    data = lines.data
    if not (lines.by_label_alone and data):
        return
    alike = [n for n in data if lines.named_like_data[n] or lines.sounds_like_a_taxon(n)]
    has_pattern = 2 * len(alike) > len(data)
    block = alike if has_pattern else data
    # A plain word stands out beside ASV1 or Blautia. Samples, such as controls, have any name.
    stands_out = has_pattern and lines.kind == "taxa"
    block_values, has_gaps = values[block], is_gap[block].any()

    taken_back, ambiguous = [], []
    for place in lines.by_label_alone:
        is_gappy = is_gap[place].all() or (is_gap[place].any() and not has_gaps)
        if is_gappy or _is_parted(lines, place, block):
            continue
        like = likeness(values[place], block_values)
        is_amid = block[0] < place < block[-1]
        if like is Likeness.TYPICAL:
            is_data, is_open = is_amid or not stands_out, True
        elif like is Likeness.POSSIBLE:
            is_data, is_open = is_amid and not stands_out, is_amid or not stands_out
        else:
            is_data, is_open = False, is_amid and not stands_out
        if is_data:
            lines.roles[place] = None
            taken_back.append(place)
        elif is_open and not sums.summarises(values[place], block_values):
            ambiguous.append(place)
    lines.doubt(taken_back, "its label is that of a description")
    lines.set_aside(ambiguous, "its label says so, though its place or its values leave a doubt")


def _some_seen(numbers: Floats, places: list[int]) -> list[int]:
    """Return some of these places, passing over those that are all 0, as most of mOTUs' are."""
    if len(places) <= _ENOUGH:
        return places
    is_seen = np.asarray((numbers > 0).any(axis=0))
    seen = [place for place in places if is_seen[place]] or places
    return seen[:: 1 + len(seen) // _ENOUGH]


def _odd(lines: Lines) -> list[int]:
    """Return the undecided lines at either edge that are not named like data."""
    found: list[int] = []
    for places in (lines.undecided, lines.undecided[::-1]):
        for place in places:
            if lines.named_like_data[place]:
                break
            found.append(place)
    return sorted(set(found))


def _find_arithmetic(lines: Lines, values: Floats) -> None:
    places = lines.undecided
    if len(places) < 2:
        return
    found = [total] if (total := sums.total_among(values[places])) is not None else []
    if not found:
        # Where ranks are stacked, Bacteria is in step with the total, and is still a taxon.
        odd = {place for place in _odd(lines) if not lines.sounds_like_a_taxon(place)}
        found = sums.summaries_at_edges(values[places], [place in odd for place in places])
    if not found and not lines.is_paired:
        found = sums.second_measures([lines.labels[n] for n in places], values[places])
        lines.is_paired = bool(found)
    for n in found:
        lines.roles[places[n]] = SUMMARY


def _find_beside_lineages(lines: Lines, values: Floats) -> None:
    """Where taxa are a block of lineages, as in QIIME 2's bar plots, the rest is metadata."""
    places = lines.undecided
    odd = _odd(lines)
    block = sorted(set(places) - set(odd))
    inner = [lines.labels[place] for place in block]
    some = [label for label in vocabulary.some_of(inner) if not vocabulary.is_unassigned(label)]
    if not odd or len(some) < 2 or sum(map(vocabulary.is_lineage, some)) < 0.9 * len(some):
        return
    if sum(map(lines.sounds_like_a_taxon, odd)) > max(2, len(inner)):  # Most have plain names.
        return
    roots = {re.split("[;|]", label)[0] for label in inner}
    are_many = len(odd) > max(_MOST_FIELDS, len(block))
    likely, unlikely = [], []
    for place in odd:
        label = lines.labels[place]
        if label in roots or label.lower() in vocabulary.KINGDOMS | vocabulary.PLAIN_TAXA:
            continue
        if _is_parted(lines, place, block):
            lines.roles[place] = METADATA
        elif are_many or _passes_for_a_taxon(lines, place, values[place], values[block]):
            unlikely.append(place)
        else:
            likely.append(place)
    lines.set_aside(likely, "the taxa are named by lineages and it is not")
    lines.doubt(unlikely, "other taxa are named by lineages and it is not")


def _passes_for_a_taxon(lines: Lines, place: int, line: Floats, data: Floats) -> bool:
    """Tell whether a plain name beside lineages is a taxon's. Metadata is seldom kept in rows."""
    if vocabulary.is_genus(lines.labels[place]):
        return True
    like = likeness(line, data)
    if lines.sounds_like_a_taxon(place):
        return like is not Likeness.UNLIKE
    return lines.axis == "row" and like is Likeness.TYPICAL


def _is_parted(lines: Lines, place: int, block: Sequence[int]) -> bool:
    """Tell whether a line of text stands between this line and the block."""
    between = range(place + 1, block[0]) if place < block[0] else range(block[-1] + 1, place)
    return any(map(lines.is_wall, between))


def _find_cut_off(lines: Lines) -> None:
    """A few lines of numbers among the descriptions, away from the data, describe too."""
    blocks: list[list[int]] = [[]]
    for place, role in enumerate(lines.roles):
        if role is None:
            blocks[-1].append(place)
        elif lines.is_wall(place):
            blocks.append([])
    main = max(blocks, key=len)
    apart = [place for block in blocks if block is not main for place in block]
    if len(apart) > min(_MOST_FIELDS, len(main) - 1):
        return
    apart = [place for place in apart if not lines.named_like_data[place]]
    apart = [place for place in apart if not lines.sounds_like_a_taxon(place)]
    shapes = {vocabulary.shape(lines.labels[place]) for place in main}
    apart = [place for place in apart if vocabulary.shape(lines.labels[place]) not in shapes]
    lines.set_aside(apart, f"other descriptions stand between it and the {lines.kind}")


def _find_fractions_among_counts(lines: Lines, values: Floats) -> None:
    places = lines.undecided
    seen = np.maximum(np.count_nonzero(values, axis=1), 1)
    broken = np.count_nonzero(values != values.round(), axis=1) / seen
    fractional = [place for place in places if broken[place] > 0.3]
    counts = np.count_nonzero((broken[places] <= 0.1) & values[places].any(axis=1))
    if not fractional or counts < max(3, len(fractional) / 2):
        return
    is_few = counts >= max(5, 3 * len(fractional))
    odd = [place for place in _odd(lines) if not lines.sounds_like_a_taxon(place)]
    if is_few and all(place in odd for place in fractional):
        lines.set_aside(fractional, "it has decimals and the rest are counts")
    elif values[fractional].sum(axis=1).max() < 101 < values[places].sum(axis=1).mean():
        lines.doubt(fractional, "it looks like shares and others are counts")


def _doubt_the_odd(lines: Lines, values: Floats, is_empty: Flags) -> None:
    """Warn of lines that may be no data, though nothing shows it."""
    odd, places = _odd(lines), lines.undecided
    unconfirmed = [place for place in odd if vocabulary.may_be_summary(lines.labels[place])]
    lines.doubt(unconfirmed, "its label is that of a summary")
    others = sorted(set(places) - set(odd))
    if not odd or len(others) < max(4, 2 * len(odd)):  # Where names are free, none stands out.
        return
    odd = [place for place in odd if place not in unconfirmed]
    lines.set_aside([n for n in odd if is_empty[n]], "it is empty and is not named like the others")
    odd = [place for place in odd if not (is_empty[place] or lines.sounds_like_a_taxon(place))]
    if lines.kind == "taxa":
        named = vocabulary.some_of([lines.labels[place] for place in others])
        if sum(map(vocabulary.is_taxon_id, named)) > 0.9 * len(named):
            lines.doubt(odd, "it is not named like the others")
            return
    # Controls and mock communities have odd names too, but their values are those of samples.
    unlike = [place for place in odd if _is_unlike(values[place], values[others])]
    lines.doubt(unlike, "neither its label nor its values are like the others'")


def _doubt_beside_latin(lines: Lines, values: Floats) -> None:
    """Warn of lines like crp that stand before or after taxa with Latin names."""
    places = [n for n in lines.undecided if not vocabulary.is_unassigned(lines.labels[n])]
    latin = [place for place in places if lines.sounds_like_a_taxon(place)]
    if len(latin) < 3 or 2 * len(latin) < len(places):
        return
    outside = [place for place in places if not latin[0] <= place <= latin[-1]]
    outside = [place for place in outside if not lines.named_like_data[place]]
    if len(outside) > _ENOUGH:  # So many are taxa with names of another kind.
        return
    unlike, odd, latin_values = [], [], values[latin]
    for place in outside:
        like = likeness(values[place], latin_values)
        if vocabulary.is_capitalised(lines.labels[place]):  # Not every genus sounds Latin.
            if values[place].any() and like is not Likeness.TYPICAL:
                odd.append(place)
        elif like is Likeness.UNLIKE:
            unlike.append(place)
        else:
            odd.append(place)
    lines.set_aside(unlike, "the taxa have Latin names and values of another kind")
    lines.doubt(odd, "the other taxa have Latin names")


def _is_unlike(line: Floats, others: Floats) -> bool:
    """Tell whether a line is never 0, and is far fuller, flatter or larger than the others."""
    if not line.all() or len(line) < 5:
        return False
    is_fuller = (others == 0).mean(axis=1).min() > 0.3
    is_flatter = (
        line.std() < 0.25 * line.mean() and np.median(others.std(axis=1)) > others.mean() / 2
    )
    return bool(is_fuller or is_flatter or line.sum() > 20 * others.sum(axis=1).max())
