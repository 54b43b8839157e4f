"""Cautions about a survey: what is doubtful in its table, and why its network may lack edges.

The first checks are those of Box 1 in Berry and Widder (2014). Throughout, `values` are the
(sample, taxon) abundances that are used, and `groups` holds the rows of each group's samples.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.catalog.estimators import estimator_record
from sweep.inference.estimators.adjusted import adjusted_ranks
from sweep.inference.networks import InferredNetworks
from sweep.inference.ranks import ranks
from sweep.inference.structure import Structure
from sweep.survey.choices import (
    DEFAULT_ESTIMATOR,
    LEAST_SIMILARITY,
    SCALE_WORDS,
    SurveyChoices,
    similarity,
)

_ENOUGH_SAMPLES = 25
# The share of an axis's variance that must lie between two sets of samples for them to be habitats.
# A normal curve has 0.64 between its halves, and an even spread has 0.75.
_LEAST_SEPARATION = 0.82
# Hidden structure is sought only among at least so many taxa, and among the most prevalent so many.
_FEWEST_TAXA, _MOST_TAXA = 12, 100
# It is worth a caution if gradients explain more than this share, or the inflation is above this.
_LARGE_SHARE, _LARGE_INFLATION = 0.1, 1.5


def table_cautions(
    values: Floats, samples: Sequence[str], groups: Sequence[Indices], choices: SurveyChoices
) -> Iterator[str]:
    """Yield a caution for each way in which the table is doubtful, or unfit for the estimator."""
    name, estimator = choices.estimator.name, estimator_record(choices.estimator)
    count = sum(map(len, groups))
    if count < _ENOUGH_SAMPLES:
        yield (
            f"Too few samples: with {count}, nearly all interactions will be missed. Berry and "
            f"Widder advise {_ENOUGH_SAMPLES} at the least."
        )
    if values.shape[1] < 2:
        return
    jaccard = similarity(values != 0)
    if jaccard < LEAST_SIMILARITY:
        yield (
            f"Low site similarity: samples share {jaccard:.0%} of their taxa (Jaccard), and Berry "
            f"and Widder advise {LEAST_SIMILARITY:.0%}. Raise --min-prevalence."
        )
    for signs in mixed_habitats(values, samples, groups, choices.estimator_scale):
        if estimator.unadjusted:
            yield f"{signs} {name} seeks to allow for that; --metadata and --group are surer."
        else:
            yield (
                f"{signs} Taxa that only share a habitat get edges. Test within each, with "
                f"--metadata and --group, or use {DEFAULT_ESTIMATOR}."
            )

    trusts_totals = choices.estimator_scale == "absolute"
    zeros = (values == 0).mean()
    if choices.is_guess and trusts_totals and estimator.basis in ("amounts", "scaled"):
        yield (
            f"The values are taken for absolute abundances. If they come from reads, {name} may "
            "make false edges; say which they are, with --scale absolute or relative."
        )
    elif choices.scale != "absolute" and estimator.basis == "amounts":
        yield (
            f"{name} takes no account of a sample's total, so on {SCALE_WORDS[choices.scale]} "
            f"it makes false edges. {DEFAULT_ESTIMATOR} allows for the total."
        )
    elif not trusts_totals and estimator.basis == "logs" and zeros > 0.2:
        yield (
            f"{zeros:.0%} of the values are 0, which {name} takes for small "
            "amounts. Taxa that are often 0 then get false edges with each other."
        )


def unheeded_structure(
    values: Floats, groups: Sequence[Indices], choices: SurveyChoices
) -> Iterator[str]:
    """Yield a caution if there is much hidden structure that the estimator does not allow for."""
    if estimator_record(choices.estimator).unadjusted or values.shape[1] < _FEWEST_TAXA:
        return
    prevalent = np.argsort(-np.count_nonzero(values, axis=0), kind="stable")[:_MOST_TAXA]
    table = values[np.ix_(np.concatenate(groups), prevalent)]
    group_numbers = np.repeat(range(len(groups)), [len(rows) for rows in groups])
    scale = "relative" if choices.is_guess and values.min() >= 0 else choices.scale
    structure = adjusted_ranks(table, scale, group_numbers)["structure"]
    assert isinstance(structure, Structure)
    if structure.share > _LARGE_SHARE or structure.inflation > _LARGE_INFLATION:
        yield (
            f"The samples are not independent and alike: gradients explain {structure.share:.0%} "
            f"of the variation, and the remaining correlations vary {structure.inflation:.1f} "
            f"times as much as they should. {choices.estimator.name} does not measure that, so "
            f"many of its edges may be false. Use {DEFAULT_ESTIMATOR}, "
            "or --group for habitats and people."
        )


def mixed_habitats(
    values: Floats, samples: Sequence[str], groups: Sequence[Indices], scale: str
) -> Iterator[str]:
    """Yield a caution if the samples fall into two sets that their groups do not explain."""
    if scale != "absolute":
        values = values / values.sum(axis=1, keepdims=True)
    in_first = _split_in_two(values, groups)
    if in_first is not None:
        one, other = samples[int(in_first.argmax())], samples[int(in_first.argmin())]
        yield (
            f"Signs of mixed habitats: the samples fall into two sets, of {in_first.sum()} (like "
            f"{one}) and {(~in_first).sum()} (like {other})."
        )


def _split_in_two(values: Floats, groups: Sequence[Indices]) -> Flags | None:
    """Flag the samples on one side of a gap in the main axis of variation.

    Return None unless that axis is stronger than chance and has such a gap.
    """
    centred = np.zeros(values.shape)
    for rows in groups:
        quantiles = ranks(values[rows].T).T / len(rows)
        centred[rows] = quantiles - quantiles.mean(axis=0)
    spread = np.linalg.norm(centred, axis=0)
    centred = centred[:, spread > 1e-9] / spread[spread > 1e-9]
    samples, taxa = centred.shape
    if samples < 8 or taxa < 4:
        return None
    axis, variance = _main_axis(centred)
    by_chance = (1 + (taxa / samples) ** 0.5) ** 2  # Marchenko and Pastur's edge.
    if variance < 1.5 * by_chance:
        return None

    # For a cut after each sample, the share of the axis's variance that lies between the two sets.
    ordered, below = np.sort(axis), np.arange(1, samples)
    separation = ordered.cumsum()[:-1] ** 2 * samples / (below * (samples - below))
    cut = separation.argmax()
    if separation[cut] < _LEAST_SEPARATION or min(below[cut], samples - below[cut]) < 3:
        return None
    return np.asarray(axis > ordered[cut])


def _main_axis(centred: Floats) -> tuple[Floats, float]:
    """Return the samples' first principal component, with length 1, and its variance.

    Power iteration soon finds one that stands out, and no other matters.
    """
    axis = np.random.default_rng(0).normal(size=len(centred))
    for _ in range(25):
        axis = centred @ (axis @ centred)
        variance = float(np.linalg.norm(axis))
        axis /= variance
    return axis, variance


def missing_edges(found: InferredNetworks, choices: SurveyChoices, samples: int) -> Iterator[str]:
    """Yield a caution if pairs were left undecided, and the reason if there are no edges at all."""
    if undecided := int(found.undecided.sum()):
        yield (
            f"{undecided:,} pairs were undecided at the cap on permutations, and got no edge. "
            "Raise --max-permutations, or use --test analytic if the estimator has it."
        )
    if found.edge.any():
        return
    name, settings = choices.estimator.name, choices.settings
    fewest = estimator_record(choices.estimator).fewest_species
    if choices.taxa.sum() < fewest:
        remedy = "Lower --min-prevalence." if settings.min_prevalence else "It takes more samples."
        yield (
            f"No edges, because only {choices.taxa.sum()} taxa vary and are common enough to test, "
            f"and {name} needs {fewest}. {remedy}"
        )
    elif not np.isnan(found.p_value).all():
        reason = (
            f"No edges: the smallest p-value, {np.nanmin(found.p_value):.2g}, is "
            f"{np.nanmin(found.q_value):.2g} once corrected, and an edge must reach "
            f"{settings.level:g}."
        )
        if samples < _ENOUGH_SAMPLES:
            reason += f" {samples} samples are too few for most to do so."
        yield reason
    elif np.isnan(found.association).all():
        yield (
            f"No edges: {name} could test no pair. That happens if every sample "
            "has the same total, or if no taxon varies within a group."
        )
    else:
        yield f"No edges: {name} selected none from these {samples} samples."
