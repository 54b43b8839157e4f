"""The rows or the columns of a wide table, while they are being given their roles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sweep.formats.tables import vocabulary
from sweep.formats.tables.messages import short_list
from sweep.formats.tables.roles import ABUNDANCE, METADATA, TAXONOMY


@dataclass
class RowsOrColumns:
    """All the rows or all the columns of a table. Each is a "line", and is known by its index.

    A line holds abundances until something shows otherwise. Where the signs are weak, the user
    gets one warning about it, whichever way it is decided.
    """

    axis: str  # It is "row" or "column".
    kind: str  # It is "samples" or "taxa", whichever the lines of abundances are.
    labels: Sequence[str]
    roles: list[str | None]  # A role is None as long as nothing speaks against abundances.
    text: set[int] = field(default_factory=set)  # These lines hold text, not numbers.
    warnings: list[str] = field(default_factory=list)
    is_paired: bool = False  # It is true if each line came twice, as in S1_num and S1_frac.
    judged_by_label: list[int] = field(default_factory=list)  # These are numbers, so may be data.
    _warned: set[int] = field(default_factory=set)

    @property
    def undecided(self) -> list[int]:
        """The lines that have no role yet."""
        return [line for line, role in enumerate(self.roles) if role is None]

    @property
    def data(self) -> list[int]:
        """The lines that hold abundances, as far as is known."""
        return [line for line, role in enumerate(self.roles) if role in (None, ABUNDANCE)]

    @cached_property
    def is_named_like_data(self) -> list[bool]:
        """For each line, whether its label is one of a series like gut07, or is plainly an ID."""
        labels = [label for line, label in enumerate(self.labels) if line not in self.text]
        some = vocabulary.some_of(labels)
        counts = Counter(map(vocabulary.series_of, some))
        if self.kind == "taxa" and vocabulary.share_of(vocabulary.is_lineage, labels) > 0.25:
            counts.clear()  # Beside lineages, a series such as PC1 to PC9 is no data.

        def is_like_data(label: str) -> bool:
            if counts[vocabulary.series_of(label)] > max(2, len(some) / 10):
                return True
            if self.kind == "taxa":
                return vocabulary.is_taxon_id(label) or vocabulary.is_placeholder(label)
            return vocabulary.is_sample_id(label)

        return [is_like_data(label) for label in self.labels]

    def is_latin_taxon(self, line: int) -> bool:
        """Tell whether a line lies among the taxa and has a name that sounds like a taxon's."""
        return self.kind == "taxa" and vocabulary.is_latin(self.labels[line])

    def odd_at_edges(self) -> list[int]:
        """Return the undecided lines that stand before or after all those named like data."""
        undecided = self.undecided
        like_data = [line for line in undecided if self.is_named_like_data[line]]
        if not like_data:
            return undecided
        return [line for line in undecided if not like_data[0] <= line <= like_data[-1]]

    def is_divider(self, line: int) -> bool:
        """Tell whether a line is a description in words, which seldom stands amid abundances."""
        return line in self.text and self.roles[line] in (METADATA, TAXONOMY)

    def is_divided_from(self, line: int, block: Sequence[int]) -> bool:
        """Tell whether a description in words stands between a line and a sorted block of them."""
        between = range(line + 1, block[0]) if line < block[0] else range(block[-1] + 1, line)
        return any(map(self.is_divider, between))

    def set_aside(self, lines: Sequence[int], cause: str) -> None:
        """Take lines for metadata and warn of it, but skip any that has had a warning."""
        for line in set(lines) - self._warned:
            self.roles[line] = METADATA
        self._warn(lines, f"is taken for metadata, since {cause}. If it is {self._noun}", ABUNDANCE)

    def keep_with_doubt(self, lines: Sequence[int], cause: str) -> None:
        """Leave lines as abundances and warn of it. Any between two of metadata is set aside."""
        enclosed = [n for n in lines if self.roles[n - 1 : n + 2] == [METADATA, None, METADATA]]
        self.set_aside(enclosed, f"{cause}, and it stands between metadata")
        self._warn(lines, f"is read as {self._noun}, though {cause}. If it is none", METADATA)

    @property
    def _noun(self) -> str:
        return "a taxon" if self.kind == "taxa" else "a sample"

    def _warn(self, lines: Sequence[int], decision: str, other_role: str) -> None:
        labels = [self.labels[line] for line in lines if line not in self._warned]
        self._warned.update(lines)
        if labels:
            which = f"The {self.axis}" if len(labels) == 1 else f"Each of the {self.axis}s"
            option = f"{labels[0]}={other_role}"
            if re.search(r"[^\w=.-]", option):  # A shell would need it quoted.
                option = f'"{option}"'
            self.warnings.append(f"{which} {short_list(labels)} {decision}, add --role {option}.")
