"""Tests of the arcs into one species, from the partners that its regression proposed.

A plain t test would find false arcs in several ways, and each has a remedy here:

- Two species may bloom in the same few hosts. So the test is on normal scores, and the partner's
  highest abundances are capped.
- Both are divided by a host's size, whose error they would share. So each has its own estimate.
- Both may follow depth, richness or habitat. So those are covariates.
- Among many candidates, some fit by luck. So the whole model must be significant too, allowing for
  the search that found it.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from sweep.arrays import Floats, Indices
from sweep.inference.estimators.equilibrium.background import Background
from sweep.inference.estimators.equilibrium.equations import FEWEST_HOSTS, FittedCommunity
from sweep.inference.estimators.equilibrium.exclusions import chance_of_so_few_meetings
from sweep.inference.estimators.equilibrium.rank_test import normal_scores, score_test, z_of_p_value
from sweep.inference.estimators.equilibrium.references import References
from sweep.inference.estimators.stepwise import bic_penalty

_HOSTS_PER_COVARIATE = 5
_MOST_OVERLOOKED = 3  # Ranks may propose so many partners beside those of least squares.
_SHARE_FOR_ABSENCES = 0.1  # A harmful arc's test of absences gets this share of the level.


@dataclass(frozen=True)
class _ArcTest:
    """The data for the test of one arc, over the hosts in which it can be made."""

    profiles: Floats  # The whole table, with all of its hosts.
    hosts: Indices
    size: Floats
    response: Floats  # The species' abundance, over the size.
    partner: Floats  # The partner's abundance, over the other estimate of the size.
    weight: Floats
    covariates: Floats  # (covariate, host)

    def z(self, given: list[int]) -> float:
        """Return the arc's signed z-score, if the `given` partners act on the species too."""
        others = self.profiles[given][:, self.hosts] / self.size
        return score_test(self.response, self.partner, others, self.weight, self.covariates)


@dataclass(frozen=True)
class _Step:
    """One partner's entry into a model that is built up from no partners."""

    partner: int
    z: float  # Given the partners that entered before it.
    model_p_value: float  # Of the model so far, allowing for the search.


class TestedArcs:
    """The tests of the arcs in one table."""

    def __init__(
        self, profiles: Floats, scale: str, community: FittedCommunity, background: Background
    ) -> None:
        self._profiles = profiles
        self._scale = scale
        self._equations = community.equations
        self._background = background
        self._present = profiles > 0
        self._references = References(community)

    def into(self, species: int) -> tuple[Floats, Floats]:
        """Return the p-value and the evidence, a z-score, of each partner's arc into this species.

        Only proposed partners are tested. Any other gets a p-value of 1, and evidence below 1 that
        ranks it by its rough z. Both are NaN for a partner that has no slope.
        """
        equation = self._equations[species]
        rough_z = self._rough_z(species)
        p_values = np.where(np.isnan(rough_z), np.nan, 1.0)
        evidence = rough_z / (1 + rough_z)

        proposed = equation.chosen.tolist() + self._overlooked(species, rough_z)
        tests = self._prepare_tests(species, proposed)
        steps = _enter_one_by_one(tests, candidates=len(self._profiles) - 1)

        for n, step in enumerate(steps):
            # An arc must be significant beside all the others, which is how the last one entered.
            others = [other.partner for other in steps if other is not step]
            z = step.z if step is steps[-1] else tests[step.partner].z(others)
            slope = equation.slopes[step.partner]
            p_value = 1.0
            if z * slope > 0:  # Ranks and least squares agree on its sign.
                # It must also be part of some model that is significant as a whole.
                p_value = max(_p_value(z), min(later.model_p_value for later in steps[n:]))
            if slope < 0:
                p_value = self._with_absences(species, step.partner, p_value)
            p_values[step.partner] = p_value
            evidence[step.partner] = max(z_of_p_value(p_value), evidence[step.partner])
        return p_values, evidence

    def _with_absences(self, species: int, partner: int, p_value: float) -> float:
        """Combine a harmful arc's p-value with that of the two species meeting too seldom.

        Harm also shows in the hosts that have lost the species, so either test may find the arc.
        The two share the level of significance, by a weighted Bonferroni correction.
        """
        absences = chance_of_so_few_meetings(self._present, species, partner, self._background)
        return min(p_value / (1 - _SHARE_FOR_ABSENCES), absences / _SHARE_FOR_ABSENCES, 1.0)

    def _rough_z(self, species: int) -> Floats:
        """Return a rough |z| for each partner, from its rank correlation with the residual."""
        equation = self._equations[species]
        scores = normal_scores(equation.residual / np.sqrt(equation.variance))
        partners = self._background.scores[:, self._present[species]]
        standard_error = np.maximum(partners.std(axis=1), 1e-6) * math.sqrt(len(scores))
        z = equation.credibility * abs(partners @ scores) / standard_error
        return np.where(np.isnan(equation.slopes), np.nan, z)

    def _overlooked(self, species: int, rough_z: Floats) -> list[int]:
        """Return partners that the BIC accepts on ranks, but outliers hid from least squares."""
        equation = self._equations[species]
        penalty = bic_penalty(len(equation.residual), len(rough_z) - 1)
        strong = np.setdiff1d(np.flatnonzero(rough_z**2 > penalty), equation.chosen)
        return list(strong[np.argsort(-rough_z[strong])][:_MOST_OVERLOOKED].tolist())

    def _prepare_tests(self, species: int, proposed: list[int]) -> dict[int, _ArcTest]:
        """Return the test of each proposed partner that can be tested."""
        if self._scale != "absolute":
            # Two other species must be left, to give the two estimates of the hosts' sizes.
            proposed = proposed[: max(len(self._profiles) - 3, 0)]
        if not proposed:
            return {}
        hosts = np.flatnonzero(self._present[species])
        sizes = self._references.sizes([species, *proposed], hosts)
        tests = {
            partner: self._prepare_test(species, partner, hosts, *sizes) for partner in proposed
        }
        return {partner: test for partner, test in tests.items() if test is not None}

    def _prepare_test(
        self, species: int, partner: int, hosts: Indices, species_size: Floats, partner_size: Floats
    ) -> _ArcTest | None:
        """Return the test of one arc, or None if too few of the hosts have the sizes it needs."""
        partner_level = self._profiles[partner, hosts]
        if self._scale == "absolute":
            size = np.ones(len(hosts))
        else:
            size = species_size
            partner_level = np.where(partner_level > 0, partner_level / partner_size, 0)
        is_usable = ~np.isnan(size) & ~np.isnan(partner_level)
        if is_usable.sum() < FEWEST_HOSTS:
            return None
        hosts, size = hosts[is_usable], size[is_usable]

        # With few hosts only the first covariates are used, or no degrees of freedom would be left.
        covariates = np.vstack(
            [
                normal_scores(np.nan_to_num(species_size[is_usable])),
                normal_scores(self._background.richness(species, partner)[hosts]),
                normal_scores(self._background.totals(species, partner)[hosts]),
                self._background.axes(species, partner)[:, hosts],
            ]
        )
        return _ArcTest(
            profiles=self._profiles,
            hosts=hosts,
            size=size,
            response=self._profiles[species, hosts] / size,
            partner=_cap_blooms(partner_level[is_usable]),
            weight=1 / self._equations[species].variance[is_usable],
            covariates=covariates[: len(hosts) // _HOSTS_PER_COVARIATE],
        )


def _cap_blooms(abundance: Floats) -> Floats:
    """Cap abundances at Tukey's upper fence of those above 0, so that no host decides a test."""
    seen = np.sort(abundance[abundance > 0])
    if not len(seen):
        return abundance
    lower, upper = seen[len(seen) // 4], seen[3 * len(seen) // 4]  # The quartiles.
    return np.asarray(np.minimum(abundance, upper + 1.5 * (upper - lower)))


def _enter_one_by_one(tests: dict[int, _ArcTest], candidates: int) -> list[_Step]:
    """Build a model from these partners, always adding the one that is then best supported."""
    steps: list[_Step] = []
    waiting = list(tests)
    while waiting:
        entered = [step.partner for step in steps]
        z_scores = [tests[partner].z(entered) for partner in waiting]
        best = int(np.argmax(np.abs(z_scores)))
        model_p_value = _model_p_value([step.z for step in steps] + [z_scores[best]], candidates)
        steps.append(_Step(waiting.pop(best), z_scores[best], model_p_value))
    return steps


def _model_p_value(z_scores: list[float], candidates: int) -> float:
    """Return the p-value of a whole model, from the z-score with which each partner entered it.

    Among many candidates, some fit together by luck, and each then looks certain beside the others.
    So Fisher's combination of the steps is multiplied by the number of ways to choose the partners
    after the first. The choice of the first is paid for in the correction over all pairs.
    """
    log_product = sum(math.log(_p_value(z)) for z in z_scores)
    combined = special.gammaincc(len(z_scores), -log_product)
    ways = special.comb(candidates - 1, len(z_scores) - 1)
    return float(min(combined * ways, 1))


def _p_value(z: float) -> float:
    """Return the two-sided p-value of a z-score."""
    return float(2 * special.ndtr(-abs(z)))
