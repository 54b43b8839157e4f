"""Counting right and wrong edges under each rule. Matrices are (..., species, partner)."""

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.variables import RULES
from sweep.study.settings import Scoring


def scored_strength(truth: Floats, scoring: Scoring) -> Floats:
    """Return the true strengths, with 0 for the arcs that are too weak to count."""
    return np.where(np.abs(truth) < scoring.min_strength, 0, truth)


def scored_pairs(association: Floats, scoring: Scoring) -> Flags:
    """Flag the pairs that count: all of them, or those that were tested in either direction."""
    tested = ~np.isnan(association)
    return tested | tested.mT | (scoring.pairs == "all")


def undirected(edge: Array, association: Floats) -> Array:
    """Give each pair its stronger edge both ways, or if they tie, that above the diagonal."""
    size = np.where(edge != 0, np.abs(association), -1)
    above = np.triu(np.where(size >= size.mT, edge, edge.mT))
    return above + above.mT


def confusion(
    strength: Floats, edge: Array, scored: Flags, signed: bool = True, pairs: Array | None = None
) -> dict[str, Array]:
    """Count `tp`, `fp`, `fn` and `tn`, each (..., rule), over the pairs that are `scored`.

    An edge with no sign is right wherever there is an arc. Directed edges come with `pairs`,
    which are those that the undirected rules count.
    """
    if not signed:
        strength = np.abs(strength)
    rows, columns = np.triu_indices(strength.shape[-1], 1)
    there, back = strength[..., rows, columns], strength[..., columns, rows]
    sign = (edge if pairs is None else pairs)[..., rows, columns]
    sign_there, sign_back = edge[..., rows, columns], edge[..., columns, rows]
    scored = scored[..., rows, columns]

    fits, fits_back = there * sign > 0, back * sign > 0
    # Arcs of equal magnitude are both the strongest.
    fits_strongest = (fits & (abs(there) >= abs(back))) | (fits_back & (abs(back) >= abs(there)))
    linked = (there != 0) | (back != 0)
    counts = {
        "either": _count(sign, linked, fits | fits_back, scored),
        "strongest": _count(sign, linked, fits_strongest, scored),
        "strict": _count(sign, linked, fits & fits_back if signed else linked, scored),
        "directed": _count(sign_there, there != 0, there * sign_there > 0, scored)
        + _count(sign_back, back != 0, back * sign_back > 0, scored),
    }
    by_rule = np.stack([counts[rule] for rule in RULES], axis=-1)
    return dict(zip(("tp", "fp", "fn", "tn"), by_rule, strict=True))


def _count(sign: Array, linked: Flags, right: Flags, scored: Flags) -> Array:
    called, silent = scored & (sign != 0), scored & (sign == 0)
    cells = (called & right, called & ~right, silent & linked, silent & ~linked)
    return np.stack([cell.sum(axis=-1) for cell in cells])
