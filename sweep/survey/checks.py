"""Berry and Widder's Box 1, checked against a table; and why a network may be empty."""

from collections.abc import Iterator, Sequence

import numpy as np

from sweep.arrays import Flags, Floats, Indices
from sweep.catalog.estimators import record
from sweep.inference.estimators.adjusted import adjusted_ranks
from sweep.inference.networks import Networks
from sweep.inference.ranks import ranks
from sweep.inference.structure import Structure
from sweep.survey.choices import DEFAULT, LEAST_SIMILARITY, WORDS, Choices, similarity

ENOUGH_SAMPLES = 25
# Of an axis's variance: a normal curve has 0.64 between its halves, and an even spread 0.75.
_APART = 0.82
_FEWEST_TAXA, _ENOUGH_TAXA = 12, 100  # To look for hidden structure in.
_MUCH_SHARE, _MUCH_INFLATION = 0.1, 1.5


def cautions(
    values: Floats, samples: Sequence[str], groups: Sequence[Indices], choices: Choices
) -> Iterator[str]:
    """`values` are those of the samples and taxa that are used."""
    count, name = sum(map(len, groups)), choices.estimator.name
    if count < ENOUGH_SAMPLES:
        yield (
            f"Too few samples: with {count}, nearly all interactions will be missed. Berry and "
            f"Widder advise {ENOUGH_SAMPLES} at the least."
        )
    if values.shape[1] < 2:
        return
    if (alike := similarity(values != 0)) < LEAST_SIMILARITY:
        yield (
            f"Low site similarity: samples share {alike:.0%} of their taxa (Jaccard), and Berry "
            f"and Widder advise {LEAST_SIMILARITY:.0%}. Raise --min-prevalence."
        )
    for sign in mixed_habitats(values, samples, groups, choices.estimator_scale):
        if record(choices.estimator).unadjusted:
            yield f"{sign} {name} seeks to allow for that; --metadata and --group are surer."
        else:
            yield (
                f"{sign} Taxa that only share a habitat get edges. Test within each, with "
                f"--metadata and --group, or use {DEFAULT}."
            )
    basis = record(choices.estimator).basis
    if (
        choices.is_guess
        and choices.estimator_scale == "absolute"
        and basis in ("amounts", "scaled")
    ):
        yield (
            f"The values are taken for absolute abundances. If they come from reads, {name} may "
            "make false edges; say which they are, with --scale absolute or relative."
        )
    elif choices.scale != "absolute" and basis == "amounts":
        yield (
            f"{name} takes no account of a sample's total, so on {WORDS[choices.scale]} it makes "
            f"false edges. {DEFAULT} allows for the total."
        )
    elif choices.estimator_scale != "absolute" and basis == "logs" and (values == 0).mean() > 0.2:
        yield (
            f"{(values == 0).mean():.0%} of the values are 0, which {name} takes for small "
            "amounts. Taxa that are often 0 then get false edges with each other."
        )


def unheeded_structure(
    values: Floats, groups: Sequence[Indices], choices: Choices
) -> Iterator[str]:
    """Warn an estimator's user of what the default would have allowed for, if that is much."""
    if record(choices.estimator).unadjusted or values.shape[1] < _FEWEST_TAXA:
        return
    prevalent = np.argsort(-np.count_nonzero(values, axis=0), kind="stable")[:_ENOUGH_TAXA]
    scale = "relative" if choices.is_guess and values.min() >= 0 else choices.scale
    found = adjusted_ranks(values[:, prevalent], scale, groups)["structure"]
    assert isinstance(found, Structure)
    if found.share > _MUCH_SHARE or found.inflation > _MUCH_INFLATION:
        yield (
            f"The samples are not independent and alike: gradients explain {found.share:.0%} of "
            f"the variation, and the remaining correlations vary {found.inflation:.1f} times as "
            f"much as they should. {choices.estimator.name} does not measure that, so many of its "
            f"edges may be false. Use {DEFAULT}, or --group for habitats and people."
        )


def mixed_habitats(
    values: Floats, samples: Sequence[str], groups: Sequence[Indices], scale: str
) -> Iterator[str]:
    shares = values if scale == "absolute" else values / values.sum(axis=1, keepdims=True)
    if (side := _habitats(shares, groups)) is not None:
        one, other = (samples[int(n)] for n in (side.argmax(), side.argmin()))
        yield (
            f"Signs of mixed habitats: the samples fall into two sets, of {side.sum()} (like "
            f"{one}) and {(~side).sum()} (like {other})."
        )


def _habitats(values: Floats, groups: Sequence[Indices]) -> Flags | None:
    """Which side each sample is on, if the main axis of variation is strong and has a gap."""
    centred = np.zeros(values.shape)
    for group in groups:
        own = ranks(values[group].T).T / len(group)
        centred[group] = own - own.mean(axis=0)
    spread = np.linalg.norm(centred, axis=0)
    centred = centred[:, spread > 1e-9] / spread[spread > 1e-9]
    samples, taxa = centred.shape
    if samples < 8 or taxa < 4:
        return None
    axis, strength = _main_axis(centred)
    if strength < 1.5 * (1 + (taxa / samples) ** 0.5) ** 2:  # What chance alone would give.
        return None
    ordered, left = np.sort(axis), np.arange(1, samples)
    between = ordered.cumsum()[:-1] ** 2 * samples / (left * (samples - left))
    cut = between.argmax()
    if between[cut] < _APART or min(cut + 1, samples - cut - 1) < 3:
        return None
    return np.asarray(axis > ordered[cut])


def _main_axis(centred: Floats) -> tuple[Floats, float]:
    """And its variance. Power iteration soon finds one that stands out, and no other matters."""
    axis, strength = np.random.default_rng(0).normal(size=len(centred)), 0.0
    for _ in range(25):
        axis = centred @ (axis @ centred)
        axis /= (strength := float(np.linalg.norm(axis)))
    return axis, strength


def why_so_few(found: Networks, choices: Choices, samples: int, fewest: int) -> Iterator[str]:
    p, settings = found.p_value[~np.isnan(found.p_value)], choices.settings
    if undecided := int(found.undecided.sum()):
        yield (
            f"{undecided:,} pairs were undecided at the cap on permutations, and got no edge. "
            "Raise --max-permutations, or use --test analytic if the estimator has it."
        )
    if found.edge.any():
        return
    if choices.taxa.sum() < fewest:
        remedy = "Lower --min-prevalence." if settings.min_prevalence else "It takes more samples."
        yield (
            f"No edges, because only {choices.taxa.sum()} taxa vary and are common enough to test, "
            f"and {choices.estimator.name} needs {fewest}. {remedy}"
        )
    elif p.size:
        few = f" {samples} samples are too few for most to do so." * (samples < ENOUGH_SAMPLES)
        yield (
            f"No edges: the smallest p-value, {p.min():.2g}, is {np.nanmin(found.q_value):.2g} "
            f"once corrected, and an edge must reach {settings.level:g}.{few}"
        )
    elif np.isnan(found.association).all():
        yield (
            f"No edges: {choices.estimator.name} could test no pair. That happens if every sample "
            "has the same total, or if no taxon varies within a group."
        )
    else:
        yield f"No edges: {choices.estimator.name} selected none from these {samples} samples."
