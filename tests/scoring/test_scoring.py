import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from sweep.catalog.variables import RULES
from sweep.scoring import scores
from sweep.scoring.comparison import Comparison
from sweep.scoring.confusion import confusion

# Pinto et al. 2022, Table 1: the verdicts for a negative, an insignificant and a positive edge.
TABLE_1 = {
    (0, 0): "fp tn fp",
    (1, 1): "fp fn tp",
    (-1, -1): "tp fn fp",
    (1, 0): "fp fn tp",
    (0, 1): "fp fn tp",
    (-1, 0): "tp fn fp",
    (0, -1): "tp fn fp",
    (1, -1): "tp fn tp",
    (-1, 1): "tp fn tp",
}
OTHER_RULES = [
    ("strongest", (2, -1), "fp fn tp"),
    ("strongest", (1, -2), "tp fn fp"),
    ("strongest", (1, -1), "tp fn tp"),
    ("strongest", (0, -1), "tp fn fp"),
    ("strongest", (0, 0), "fp tn fp"),
    ("strict", (1, 2), "fp fn tp"),
    ("strict", (-1, -2), "tp fn fp"),
    ("strict", (1, 0), "fp fn fp"),
    ("strict", (1, -1), "fp fn fp"),
    ("directed", (1, 1), "fp+fp fn+fn tp+tp"),
    ("directed", (0, 1), "fp+fp fn+tn tp+fp"),
    ("directed", (1, -1), "tp+fp fn+fn tp+fp"),
    ("directed", (0, 0), "fp+fp tn+tn fp+fp"),
]


@pytest.mark.parametrize(
    ("rule", "arcs", "verdicts"), [*(("either", *row) for row in TABLE_1.items()), *OTHER_RULES]
)
def test_every_verdict(rule, arcs, verdicts):
    strength = np.array([[0, arcs[0]], [arcs[1], 0]]) / 4
    for sign, verdict in zip((-1, 0, 1), verdicts.split(), strict=True):
        counts = confusion(strength, np.array([[0, sign], [sign, 0]]), np.ones((2, 2), bool))
        found = [
            name for name, by_rule in counts.items() for _ in range(by_rule[RULES.index(rule)])
        ]
        assert "+".join(found) == verdict


def symmetric(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_counts_sum_to_the_pairs_scored(seed, species):
    strength, edge, scored = np.random.default_rng(seed).integers(-1, 2, (3, species, species))
    scored = symmetric(scored) != 0
    pairs = scored.sum() // 2
    total = sum(confusion(strength, symmetric(edge), scored).values())
    assert total.tolist() == [pairs, pairs, pairs, 2 * pairs]


def test_scores_against_scikit_learn():
    counts = np.array([700_000, 300_000, 1_100_000, 2_900_000])  # Their product overflows.
    truth, called = [1, 0, 1, 0], [1, 1, 0, 0]
    for ours, theirs, options in [
        (scores.f1, metrics.f1_score, {}),
        (scores.precision, metrics.precision_score, {}),
        (scores.sensitivity, metrics.recall_score, {}),
        (scores.specificity, metrics.recall_score, {"pos_label": 0}),
        (scores.mcc, metrics.matthews_corrcoef, {}),
    ]:
        assert ours(*counts) == pytest.approx(
            theirs(truth, called, sample_weight=counts, **options)
        )
        assert np.isnan(ours(*np.zeros(4, int)))


@given(st.integers(0, 10**6))
def test_average_precision_against_scikit_learn(seed):
    rng, pairs = np.random.default_rng(seed), np.triu_indices(9, 1)
    strength = rng.integers(-1, 2, (9, 9)) * (rng.random((9, 9)) < 0.5)
    evidence = np.where(rng.random((9, 9)) < 0.2, np.nan, rng.random((9, 9)).round(1))
    linked = ((strength != 0) | (strength.T != 0))[pairs]

    def average_precision(strength, scored):
        comparison = Comparison(strength, scored, evidence, evidence, np.zeros((9, 9)))
        return scores.average_precision(comparison)

    for scored in (np.ones((9, 9), bool), ~np.isnan(evidence)):
        kept = scored[pairs]
        ranked = np.nan_to_num(evidence[pairs], nan=-1)
        expected = metrics.average_precision_score(linked[kept], ranked[kept])
        assert average_precision(strength, scored) == pytest.approx(expected)
    assert np.isnan(average_precision(0 * strength, scored))


def test_an_edge_with_no_sign_is_right_on_any_pair_with_an_arc():
    strength, edge = np.array([[0, -1, 0], [0, 0, 0], [0, 0, 0]]), 1 - np.eye(3)
    counts = confusion(strength, edge, np.ones((3, 3), bool), signed=False)
    assert counts["tp"].tolist() == [1, 1, 1, 1]
    assert counts["fp"].tolist() == [2, 2, 2, 5]
