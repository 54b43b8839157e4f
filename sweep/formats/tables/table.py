"""A table of abundances that has been read and checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.errors import InputError

MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Table:
    """The abundances of taxa in samples, with the taxonomy and the samples' metadata.

    Making one checks that every sample and taxon has a name of its own, and every value is finite.
    """

    source: str  # Messages call the table by this, which is usually its path.
    format: str
    samples: Sequence[str]
    taxa: Sequence[str]
    values: Floats  # (sample, taxon)
    notes: Sequence[str] = ()  # They say what was done in reading it.
    warnings: Sequence[str] = ()  # They say what was open to doubt.
    # Under "columns" and "rows", this has the role of each label that is not plainly of abundances.
    roles: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # These two have a cell of text for each taxon or sample, which is "" where it is not known.
    taxonomy: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By rank, highest first.
    metadata: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Of the samples.

    def __post_init__(self) -> None:
        self._check_names("sample", self.samples)
        self._check_names("taxon", self.taxa)
        if not np.isfinite(self.values).all():
            raise InputError(
                f"{self.place(~np.isfinite(self.values))} is missing or infinite; write 0 if the "
                "taxon was not seen, or remove the sample"
            )

    def _check_names(self, kind: str, names: Sequence[str]) -> None:
        if len(names) < 2:
            raise InputError(
                f"{self.source} has {len(self.samples)} sample(s) and {len(self.taxa)} taxa, "
                "and needs several of each; check that it is a table of abundances"
            )
        commonest, count = Counter(names).most_common(1)[0]
        if count > 1 or "" in names:
            bad_name = commonest if count > 1 else ""
            numbers = [str(n) for n, name in enumerate(names, 1) if name == bad_name]
            fault = f"{bad_name!r} is the name of" if bad_name else "there is no name for"
            raise InputError(
                f"{self.source}: {fault} {kind} number {' and '.join(numbers[:3])}; give each "
                f"{kind} a name of its own, or add such {kind} rows or columns together"
            )

    def place(self, flags: Flags) -> str:
        """Describe the first value that is flagged, as the start of an error message."""
        sample, taxon = divmod(int(flags.argmax()), flags.shape[1])
        return (
            f"{self.source}: the value {self.values[sample, taxon]:g} of taxon "
            f"{self.taxa[taxon]!r} in sample {self.samples[sample]!r}"
        )

    @cached_property
    def scale(self) -> str:
        """What the values seem to be: "counts", "relative" abundances or "absolute" ones.

        Counts are whole numbers. Relative abundances add up to the same total in every sample, or
        to no more than 1 or 100%.
        """
        if self.values.min() < 0:
            return "absolute"
        if (self.values == self.values.round()).all():
            return "counts"
        totals = self.values.sum(axis=1)
        totals = totals[totals != 0]
        most = totals.max()
        # Shares that were rounded can add up to a little more than the whole.
        is_capped = most < 1.15 or (95 < most < 110 and np.median(totals) > 80)
        # Equal totals show nothing if the samples hardly differ at all.
        is_equal = np.ptp(totals) < 0.02 * most and np.ptp(self.values, axis=0).max() > 0.05 * most
        return "relative" if is_capped or is_equal else "absolute"


def require_few_cells(source: object, rows: int, columns: int) -> None:
    """Refuse a table that is over the limit of cells, before any memory is spent on it."""
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has about {rows:,} × {columns:,} cells, over the limit of {MAX_CELLS:,}; "
            "remove the rarest taxa first"
        )
