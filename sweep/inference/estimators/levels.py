"""Species' levels in each host, free of the host's total, and the trends that sequencing leaves.

Reads and shares do not show how much a host holds in all. A species' level is its reads over the
host's size, which is the median ratio of the host's species to their usual abundances. A host's
depth is its total number of reads. Dividing cannot bring back a species that went unseen, so levels
can still rise with depth and size. This finds the species for which they may, so that the rank
estimators can take those trends out.

Arrays are (species, host), unless a docstring says otherwise.
"""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.compositions import size_factors
from sweep.inference.ranks import ranks

_FEWEST_HOSTS = 8  # With fewer, no trend is fitted.
_HOSTS_PER_TERM = 10
_HIGHEST_DEGREE = 3
_FEW_READS = 4  # A species with fewer is barely seen.
_MOST_READS = 1e30  # Shares are never turned into more, which could overflow.
_DOMINANT_SHARE = 0.03  # A species is dominant if it has so much of the reads, on average.


@dataclass(frozen=True)
class Trend:
    """A trend that some species may follow only because of how they were measured."""

    species: Flags  # Whether each species may follow it.
    terms: Floats  # (host, term): the predictors that describe it.


@dataclass(frozen=True)
class Levels:
    """The (species, host) levels of a table, and the trends that should be taken out of them."""

    values: Floats
    trends: list[Trend]


def levels(table: Floats, scale: str) -> Levels:
    """Return the levels of a (host, species) table. Absolute abundances are levels already."""
    if scale == "absolute":
        return Levels(np.ascontiguousarray(table.T), [])
    reads = np.maximum(table.T, 0)
    if scale != "counts":
        # Shares reveal their depth only by the smallest of them, which is taken to be one read.
        smallest = np.where(reads > 0, reads, np.inf).min(axis=0)
        reads = reads / np.maximum(smallest, reads.max(axis=0) / _MOST_READS)
    size, depth = size_factors(reads), reads.sum(axis=0)

    # Faint species go unseen together in a shallow sample, or in one that a few others fill. The
    # rest must keep their trend with size, or those few would seem to exclude each other.
    follows_size = _are_faint(reads, scale)
    # Dominant species can be what makes a sample deep, so they must keep their trend with depth.
    is_minor = (reads / np.maximum(depth, 1)).mean(axis=1) < _DOMINANT_SHARE
    follows_depth = is_minor & (scale == "counts")
    trends = [
        Trend(follows_size & follows_depth, _polynomial_terms([size, depth])),
        Trend(follows_size & ~follows_depth, _polynomial_terms([size])),
        Trend(~follows_size & follows_depth, _polynomial_terms([depth])),
    ]
    return Levels(reads / size, [trend for trend in trends if trend.species.any()])


def _are_faint(reads: Floats, scale: str) -> Flags:
    """Return whether each species is sometimes unseen, and often seen in only a few reads."""
    hosts = reads.shape[1]
    seen = (reads > 0).sum(axis=1)
    barely_seen = ((reads > 0) & (reads < _FEW_READS)).sum(axis=1)
    # A host's smallest share looks like one read whatever it is, so shares need more zeros.
    is_sometimes_unseen = seen < (hosts if scale == "counts" else 0.98 * hosts)
    return np.asarray(is_sometimes_unseen & (barely_seen > min(0.1, hosts**-0.5) * seen))


def _polynomial_terms(causes: list[Floats]) -> Floats:
    """Return the (host, term) powers of each cause's ranks, to a degree that the hosts can bear."""
    hosts = len(causes[0])
    if hosts < _FEWEST_HOSTS:
        return np.empty((hosts, 0))
    degree = min(max(hosts // _HOSTS_PER_TERM // len(causes), 1), _HIGHEST_DEGREE)
    centred = [quantiles(cause) - 0.5 for cause in causes]
    return np.column_stack([cause**power for cause in centred for power in range(1, degree + 1)])


def quantiles(values: Floats) -> Floats:
    """Return ranks along the last axis, scaled to lie between 0 and 1.

    Values are first rounded to the seven digits of float32, though not limited to its range. So
    those that differ only by rounding errors stay tied.
    """
    fractions, exponents = np.frexp(values)
    rounded = np.ldexp(fractions.astype(np.float32).astype(float), exponents)
    return np.asarray(ranks(rounded) / (values.shape[-1] + 1))
