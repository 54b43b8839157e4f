"""A table of abundances that has been read and checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sweep.arrays import Floats
from sweep.errors import InputError

MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Table:
    source: str  # The file, for messages.
    format: str
    samples: Sequence[str]
    taxa: Sequence[str]
    values: Floats  # (sample, taxon)
    notes: Sequence[str] = field(default_factory=list)  # What was done in reading it.
    warnings: Sequence[str] = field(default_factory=list)  # Where that was open to doubt.
    # For "columns" and "rows", the role of each label that is not plainly of abundances.
    roles: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # These three have a cell of text for each taxon or sample, which is "" where it is not known.
    taxonomy: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By rank, highest first.
    taxon_metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)
    metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of the samples.

    def __post_init__(self) -> None:
        for kind, names in (("sample", self.samples), ("taxon", self.taxa)):
            if len(names) < 2:
                raise InputError(
                    f"{self.source} has {len(self.samples)} sample(s) and {len(self.taxa)} taxa, "
                    "and needs several of each; check that it is a table of abundances"
                )
            name, count = Counter(names).most_common(1)[0]
            if count > 1 or "" in names:
                places = [
                    n + 1 for n, other in enumerate(names) if other == (name if count > 1 else "")
                ]
                fault = f"{name!r} is the name of" if count > 1 and name else "there is no name for"
                raise InputError(
                    f"{self.source}: {fault} {kind} number {' and '.join(map(str, places[:3]))}; "
                    f"give each {kind} a name of its own, or add such {kind} rows or columns "
                    "together"
                )
        if not np.isfinite(self.values).all():
            raise InputError(
                f"{self.place(~np.isfinite(self.values))} is missing or infinite; write 0 if the "
                "taxon was not seen, or remove the sample"
            )

    def place(self, flags: np.ndarray) -> str:
        """The first of these cells."""
        sample, taxon = divmod(int(flags.argmax()), flags.shape[1])
        value, names = self.values[sample, taxon], (self.taxa[taxon], self.samples[sample])
        return "{}: the value {:g} of taxon {!r} in sample {!r}".format(self.source, value, *names)

    @cached_property
    def scale(self) -> str:
        """Counts are whole. Shares add up to one total, or to no more than 1 or 100%."""
        totals = self.values.sum(axis=1)
        totals = totals[totals != 0]
        if not totals.size or (self.values == self.values.round()).all():
            return "counts" if self.values.min() >= 0 else "absolute"
        most = totals.max()
        is_capped = most < 1.15 or (95 < most < 110 and np.median(totals) > 80)  # Some are rounded.
        is_even = np.ptp(totals) < 0.02 * most and np.ptp(self.values, axis=0).max() > 0.05 * most
        return "relative" if self.values.min() >= 0 and (is_capped or is_even) else "absolute"


def require_small(source: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has about {rows:,} × {columns:,} cells, over the limit of {MAX_CELLS:,}; "
            "remove the rarest taxa first"
        )
