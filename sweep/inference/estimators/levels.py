"""Species' levels in each host, free of its total, and the trends that depth leaves in them.

Arrays are (species, host).
"""

from dataclasses import dataclass

import numpy as np

from sweep.arrays import Flags, Floats
from sweep.inference.estimators.compositions import sizes
from sweep.inference.ranks import ranks

_HOSTS_A_TERM, _HIGHEST_DEGREE = 10, 3
_FEW_READS, _MOST_READS = 4, 1e30
_DOMINANT = 0.03  # A species' mean share of the reads.


@dataclass(frozen=True)
class Trend:
    """Some species, and the (host, term) columns that they follow for reasons of measurement."""

    species: Flags
    terms: Floats


@dataclass(frozen=True)
class Levels:
    values: Floats
    trends: list[Trend]


def levels(table: Floats, scale: str) -> Levels:
    """Divide a (host, species) table by its hosts' sizes, unless its amounts are absolute."""
    if scale == "absolute":
        return Levels(np.ascontiguousarray(table.T), [])
    reads = np.maximum(table.T, 0)
    if scale != "counts":  # Shares show their depth by their smallest, which is taken for one read.
        smallest = np.where(reads > 0, reads, np.inf).min(axis=0)
        reads = reads / np.maximum(smallest, reads.max(axis=0) / _MOST_READS)
    size, depth = sizes(reads), reads.sum(axis=0)

    # Faint species go unseen together in a shallow sample, or in one that a few others fill. The
    # rest must keep their trend with its size, or those few would seem to exclude each other.
    follows_size = _are_faint(reads, scale)
    # Dominant species can be what makes a sample deep, so they must keep their trend with depth.
    is_minor = (reads / np.maximum(depth, 1)).mean(axis=1) < _DOMINANT
    follows_depth = is_minor & (scale == "counts")
    trends = [
        Trend(follows_size & follows_depth, _smooth_terms([size, depth])),
        Trend(follows_size & ~follows_depth, _smooth_terms([size])),
        Trend(~follows_size & follows_depth, _smooth_terms([depth])),
    ]
    return Levels(reads / size, [trend for trend in trends if trend.species.any()])


def _are_faint(reads: Floats, scale: str) -> Flags:
    """Find the species that are sometimes unseen, and often seen in only a few reads."""
    hosts, seen = reads.shape[1], (reads > 0).sum(axis=1)
    barely_seen = ((reads > 0) & (reads < _FEW_READS)).sum(axis=1)
    # A smallest share looks faint, whatever it is.
    most_seen = hosts if scale == "counts" else 0.98 * hosts
    return np.asarray((barely_seen > min(0.1, hosts**-0.5) * seen) & (seen < most_seen))


def _smooth_terms(causes: list[Floats]) -> Floats:
    """Give a polynomial in the ranks of each cause, of a degree that the hosts can afford."""
    hosts = len(causes[0])
    if hosts < 8:
        return np.empty((hosts, 0))
    degree = min(max(hosts // _HOSTS_A_TERM // len(causes), 1), _HIGHEST_DEGREE)
    places = [quantiles(cause) - 0.5 for cause in causes]
    return np.column_stack([place**power for place in places for power in range(1, degree + 1)])


def quantiles(values: Floats) -> Floats:
    """Give ranks between 0 and 1, by float32's precision, so that rounding breaks no ties."""
    fractions, powers = np.frexp(values)
    rounded = np.ldexp(fractions.astype(np.float32).astype(float), powers)
    return np.asarray(ranks(rounded) / (values.shape[-1] + 1))
