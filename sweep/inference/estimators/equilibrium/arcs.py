"""Tests of the arcs into one species, which hold up to outliers, sizes and the search itself."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.equilibrium.background import Background
from sweep.inference.estimators.equilibrium.equations import FEWEST_HOSTS, Community
from sweep.inference.estimators.equilibrium.exclusions import chance_of_so_few_meetings
from sweep.inference.estimators.equilibrium.references import References, Sizes
from sweep.inference.estimators.equilibrium.scores import deviate, normal_scores, score_test

_HOSTS_PER_COVARIATE = 5
_MOST_OVERLOOKED = 3  # Partners that ranks may propose beside those of least squares.
_SHARE_OF_ABSENCES = 0.1  # Of the level of the test of a harmful arc.


@dataclass(frozen=True)
class Support:
    """For the arcs into one species, by partner. NaN is where there is no test."""

    p_value: Floats
    evidence: Floats


@dataclass(frozen=True)
class _Trial:
    """All that the test of one arc needs, over the hosts in which it can be made."""

    profiles: Floats  # The whole table.
    hosts: Indices
    size: Floats
    response: Floats
    partner: Floats
    weight: Floats
    covariates: Floats

    def z(self, given: list[int]) -> float:
        """The arc's signed z, if these other partners act on the species too."""
        others = self.profiles[given][:, self.hosts] / self.size
        return score_test(self.response, self.partner, others, self.weight, self.covariates)


@dataclass(frozen=True)
class _Step:
    """One partner's entry into a model that is built up from none."""

    partner: int
    z: float
    luck: float  # The p-value of the model so far, allowing for the search.


class Arcs:
    """The tests of one table."""

    def __init__(
        self, profiles: Floats, scale: str, community: Community, background: Background
    ) -> None:
        self._profiles, self._scale = profiles, scale
        self._community, self._background = community, background
        self._present = profiles > 0
        self._references = References(community)

    def into(self, species: int) -> Support:
        """Test each proposed partner. Any other gets p = 1, and evidence under 1."""
        equation = self._community.equations[species]
        hints = self._hints(species)
        p_value = np.where(np.isnan(hints), np.nan, 1.0)
        evidence = hints / (1 + hints)

        proposed = [*equation.chosen.tolist(), *self._overlooked(species, hints)]
        trials = self._trials(species, proposed)
        steps = _build_up(trials, len(self._profiles) - 1)

        for n, step in enumerate(steps):
            # An arc must stand beside all the others, and be part of a model that is no fluke.
            others = [other.partner for other in steps if other is not step]
            z = step.z if step is steps[-1] else trials[step.partner].z(others)
            luck = min(later.luck for later in steps[n:])
            slope = equation.slopes[step.partner]
            chance = 1.0
            if z * slope > 0:
                chance = max(_p_value(z), luck)
            if slope < 0:
                chance = self._with_absences(species, step.partner, chance)
            p_value[step.partner] = chance
            evidence[step.partner] = max(deviate(chance), evidence[step.partner])
        return Support(p_value, evidence)

    def _with_absences(self, species: int, partner: int, chance: float) -> float:
        """Harm also shows in the hosts that have lost the species. Either test may find it.

        The two share the level, by a weighted Bonferroni correction.
        """
        apart = chance_of_so_few_meetings(self._present, species, partner, self._background)
        return min(chance / (1 - _SHARE_OF_ABSENCES), apart / _SHARE_OF_ABSENCES, 1.0)

    def _hints(self, species: int) -> Floats:
        """A rough |z| for each partner, from its rank correlation with the equation's residual."""
        equation = self._community.equations[species]
        scores = normal_scores(equation.residual / np.sqrt(equation.variance))
        partners = self._background.scores[:, self._present[species]]
        spread = np.maximum(partners.std(axis=1), 1e-6) * math.sqrt(len(scores))
        hints = equation.credibility * abs(partners @ scores) / spread
        hints[np.isnan(equation.slopes)] = np.nan
        return np.asarray(hints)

    def _overlooked(self, species: int, hints: Floats) -> list[int]:
        """Outliers can hide a partner from least squares. These would pass the BIC by ranks."""
        equation = self._community.equations[species]
        price = math.log(len(equation.residual)) + 2 * math.log(len(hints) - 1)
        strong = np.setdiff1d(np.flatnonzero(hints**2 > price), equation.chosen)
        return list(strong[np.argsort(-hints[strong])][:_MOST_OVERLOOKED].tolist())

    def _trials(self, species: int, proposed: list[int]) -> dict[int, _Trial]:
        """The trial of each proposed partner that can be tested."""
        if self._scale != "absolute":
            # Two species must be left, to give the hosts' sizes.
            proposed = proposed[: max(len(self._profiles) - 3, 0)]
        if not proposed:
            return {}
        sizes = self._references.sizes([species, *proposed], np.flatnonzero(self._present[species]))
        trials = {}
        for partner in proposed:
            if trial := self._trial(species, partner, sizes):
                trials[partner] = trial
        return trials

    def _trial(self, species: int, partner: int, sizes: Sizes) -> _Trial | None:
        """Gives None if too few hosts have the other species that their sizes need."""
        hosts = np.flatnonzero(self._present[species])
        weight = 1 / self._community.equations[species].variance
        partner_level = self._profiles[partner, hosts]
        if self._scale == "absolute":
            size = np.ones(len(hosts))
        else:
            size = sizes.of_species
            partner_level = np.where(partner_level > 0, partner_level / sizes.of_partner, 0)
        is_usable = ~np.isnan(size) & ~np.isnan(partner_level)
        if is_usable.sum() < FEWEST_HOSTS:
            return None
        hosts, size = hosts[is_usable], size[is_usable]

        # With few hosts only the first of these are used, or no freedom would be left.
        traits = [
            np.nan_to_num(sizes.of_species[is_usable]),
            self._background.richness(species, partner)[hosts],
            self._background.totals(species, partner)[hosts],
        ]
        axes = self._background.axes(species, partner)[:, hosts]
        covariates = np.vstack([*map(normal_scores, traits), axes])
        return _Trial(
            profiles=self._profiles,
            hosts=hosts,
            size=size,
            response=self._profiles[species, hosts] / size,
            partner=_fenced(partner_level[is_usable]),
            weight=weight[is_usable],
            covariates=covariates[: len(hosts) // _HOSTS_PER_COVARIATE],
        )


def _fenced(abundance: Floats) -> Floats:
    """Cap a partner's blooms at Tukey's fence, so that no one host decides the test."""
    seen = np.sort(abundance[abundance > 0])
    if not len(seen):
        return abundance
    lower, upper = seen[len(seen) // 4], seen[3 * len(seen) // 4]
    return np.asarray(np.minimum(abundance, upper + 1.5 * (upper - lower)))


def _build_up(trials: dict[int, _Trial], candidates: int) -> list[_Step]:
    """Enter the partners one by one, the best supported first."""
    steps: list[_Step] = []
    waiting = list(trials)
    while waiting:
        entered = [step.partner for step in steps]
        zs = [trials[partner].z(entered) for partner in waiting]
        best = int(np.argmax(np.abs(zs)))
        luck = _luck([*(step.z for step in steps), zs[best]], candidates)
        steps.append(_Step(waiting.pop(best), zs[best], luck))
    return steps


def _luck(zs: list[float], candidates: int) -> float:
    """The p-value of a whole model, from the z with which each partner entered it.

    Among many candidates, some fit together by luck, and each then looks certain beside the others.
    So Fisher's combination of the steps is multiplied by the number of ways to choose the partners
    after the first. The choice of that one is paid for in the correction over all pairs.
    """
    surprise = -sum(math.log(_p_value(z)) for z in zs)
    combined = special.gammaincc(len(zs), surprise)
    ways = special.comb(candidates - 1, len(zs) - 1)
    return float(min(combined * ways, 1))


def _p_value(z: float) -> float:
    """The two-sided p-value of a standard normal deviate."""
    return float(2 * special.ndtr(-abs(z)))
