"""The default estimator among samples that share habitats and people, and `sweep benchmark`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats
from tables import awkward, edges, network

import sweep
from sweep.formats.tables.files import read_table
from sweep.inference.estimators.chance import moments_under_shuffling, two_sided_p_values
from sweep.inference.estimators.scores import Scores
from sweep.survey.benchmark import Benchmark
from sweep.survey.choices import choose
from sweep.survey.remake import remake

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="../shared/data has the real surveys")
PLANTED = {(n, n + 1): 1 for n in range(0, 20, 2)}


def cohort(seed, people, taxa=90, habitats=1, visits=1, steadiness=1.0, dominant=False):
    """Counts with many zeros, in which the first ten pairs of taxa correlate by 0.7."""
    rng = np.random.default_rng(seed)

    def draw(count):
        normal = rng.normal(size=(count, taxa))
        normal[:, 1:20:2] = 0.7 * normal[:, 0:20:2] + 0.51**0.5 * normal[:, 1:20:2]
        return normal

    person = np.repeat(np.arange(people), visits)
    normal = steadiness**0.5 * draw(people)[person] + (1 - steadiness) ** 0.5 * draw(len(person))
    normal += rng.normal(size=(habitats, taxa))[person % habitats] * (habitats > 1)
    absent_below = np.r_[np.full(20, -1.5), rng.uniform(-1, 1, taxa - 20)]
    levels = np.exp(1.5 * normal + rng.normal(size=taxa)) * (normal > absent_below)
    if dominant:
        levels[:, -1] = rng.lognormal(np.log(20 * levels.sum(axis=1).mean()), 0.5, len(levels))
    reads = rng.lognormal(10, 0.5, len(levels)).astype(int)
    return pd.DataFrame(rng.multinomial(reads, levels / levels.sum(axis=1, keepdims=True)))


def errors(results):
    """The mean number of false edges, and the share of planted pairs that were found."""
    found = [edges(result).items() for result in results]
    right = np.array([len(one & PLANTED.items()) for one in found])
    return np.mean([*map(len, found)] - right), right.mean() / len(PLANTED)


@pytest.mark.parametrize(
    ("design", "gradients", "inflation"),
    [
        ({"people": 200}, 0, 1),
        ({"people": 200, "dominant": True}, 0, 1),
        ({"people": 200, "habitats": 2}, 1, 1),
        ({"people": 400, "habitats": 6}, 5, 1),
        ({"people": 80, "visits": 5}, 0, 5),
        ({"people": 150, "visits": 5, "habitats": 3}, 2, 5),
        ({"people": 60, "visits": 10, "steadiness": 0.5}, 0, 1 + 9 * 0.5**2),
    ],
    ids=str,
)
def test_structure_is_measured_and_makes_no_edges(design, gradients, inflation):
    results = [sweep.infer(cohort(seed, **design)) for seed in range(6)]
    false, found = errors(results)
    assert false <= 2
    assert found >= 0.85
    typical = pd.DataFrame([result.attrs for result in results]).median(numeric_only=True)
    assert gradients <= typical.gradients <= gradients + 1
    assert typical.inflation == pytest.approx(inflation, rel=0.25)
    assert (typical.edges_unadjusted > 100) == (gradients > 0 or inflation > 1)


def test_a_few_taxa_that_mark_a_habitat_take_no_edges_from_the_planted_pairs():
    results = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        logs = rng.normal(size=(2000, 60))
        logs[:, 1:20:2] = 0.7 * logs[:, 0:20:2] + 0.51**0.5 * logs[:, 1:20:2]
        effects = np.r_[rng.choice([-0.25, 0.25], 59), 2]
        logs += np.outer(rng.choice([-1, 1], 2000), effects)
        results.append(sweep.infer(pd.DataFrame(np.exp(logs)), scale="absolute"))
    assert errors(results)[0] <= 1.5


@pytest.mark.parametrize(("members", "is_kept"), [(5, True), (25, False)])
def test_a_guild_is_kept_or_else_named(members, is_kept, command):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(300, 150))
    logs[:, :members] += 1.5 * rng.normal(size=(300, 1))
    pd.DataFrame(np.exp(logs)).add_prefix("ASV").to_csv("t.csv")
    said = command("infer", "t.csv", "--scale", "absolute", "--out", "e.csv").stdout
    assert (len(pd.read_csv("e.csv")) >= 10) == is_kept
    named = re.findall(r"ASV(\d+) with ASV(\d+) \(0.[67]", said)
    assert len(named) == (0 if is_kept else 3)
    assert all(int(taxon) < members for pair in named for taxon in pair)


@pytest.mark.parametrize("design", [{}, {"habitats": 5}, {"visits": 4}], ids=str)
def test_other_estimators_are_warned_of_structure(design):
    warnings = sweep.infer(cohort(0, 100, **design), "normalised-spearman").attrs["warnings"]
    assert any("not independent and alike" in warning for warning in warnings) == bool(design)


def test_taxa_that_are_steadier_than_the_rest_get_no_edges_for_it():
    steadiness = np.r_[np.full(20, 0.5), np.full(20, 0.95), np.full(50, 0.1)]
    results = [sweep.infer(cohort(seed, 80, visits=10, steadiness=steadiness)) for seed in range(6)]
    false, found = errors(results)
    assert false <= 3
    assert found >= 0.85


@pytest.mark.parametrize("taxa", [12, 30])
def test_repeated_people_are_noticed_among_few_taxa(taxa):
    frames = [cohort(seed, 80, 20 + taxa, visits=5).iloc[:, 20:] for seed in range(10)]
    results = [sweep.infer(frame).attrs for frame in frames]
    assert np.mean([one["edges"] for one in results]) <= 0.5
    assert np.mean([one["edges_unadjusted"] for one in results]) > 4


def test_a_dense_network_of_few_taxa_is_not_taken_for_structure():
    noise = np.random.default_rng(0).normal(size=(500, 10))
    result = sweep.infer(pd.DataFrame(np.exp(noise.cumsum(axis=1))), scale="absolute")
    assert result.attrs["inflation"] == 1
    assert result.attrs["edges"] == 45


@pytest.mark.parametrize("samples", [8, 15, 30])
def test_few_samples_seldom_give_an_edge(samples):
    frames = [cohort(seed, samples).iloc[:, 20:] for seed in range(40)]
    assert sum(sweep.infer(frame).attrs["edges"] > 0 for frame in frames) <= 4


@pytest.mark.parametrize("name", ["adjusted-ranks", "normalised-spearman"])
def test_taxa_that_hardly_vary_get_no_edges_from_the_error_in_sizes(name):
    rng, spread = np.random.default_rng(0), np.r_[np.full(8, 0.1), np.full(292, 1.5)]
    logs = rng.normal(3 * (spread < 1), spread, (200, 300))
    counts = rng.multinomial(100_000, special.softmax(logs, axis=1))
    assert sweep.infer(pd.DataFrame(counts), name).attrs["edges"] <= 1


def test_the_association_is_the_correlation_within_habitats():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(3000, 60))
    for first, correlation in ((0, 0.8), (2, 0.4), (4, -0.6)):
        normal[:, first + 1] *= (1 - correlation**2) ** 0.5
        normal[:, first + 1] += correlation * normal[:, first]
    logs = normal + np.outer(rng.normal(size=3000), rng.choice([-1, 1], 60))
    result = sweep.infer(pd.DataFrame(np.exp(logs)), scale="absolute")
    estimates = [result.association[n, n + 1] for n in (0, 2, 4, 6)]
    assert estimates == pytest.approx([0.8, 0.4, -0.6, 0], abs=0.04)
    assert result.attrs["gradients_share"] == pytest.approx(0.5, abs=0.03)
    assert abs(result.unadjusted[6, 7]) > 0.3


def test_with_no_structure_it_is_the_t_test_on_normal_scores():
    table = np.random.default_rng(1).lognormal(size=(100, 5))
    ours = network(table, "adjusted-ranks")
    expected = stats.pearsonr(*special.ndtri(stats.rankdata(table, axis=0) / 101).T[:2])
    assert ours.association[0, 1] == pytest.approx(expected.statistic)
    assert ours.p_value[0, 1] == pytest.approx(expected.pvalue)


def test_the_moments_are_those_of_all_shuffles_within_groups():
    table, groups = awkward(3, 9, 2) + np.eye(9, 2), [np.arange(4), np.arange(4, 9)]
    scores = Scores(table, "absolute", np.repeat([0, 1], [4, 5]), lambda quantiles: quantiles)
    ours = moments_under_shuffling(scores.values, scores, np.empty((9, 0)), np.zeros(2))

    def shuffles(some):
        a, b = scores.values[:, some]
        test = stats.permutation_test([a], b.dot, permutation_type="pairings", vectorized=False)
        return test.null_distribution

    null = np.add.outer(*map(shuffles, groups))
    assert ours.variance[0, 1] == pytest.approx(np.mean(null**2))
    assert ours.third_moment[0, 1] == pytest.approx(np.mean(null**3))


def test_the_p_values_of_sparse_taxa_are_close_to_those_of_shuffling():
    ratios = []
    for seed in range(12):
        pair = awkward(seed, 60, 2, counts=True)
        pair[:8, 1] = pair[:8, 0] = np.arange(1, 9)
        exact = network(pair, "spearman", permutations=400_000)
        scores = Scores(pair, "absolute", None, lambda quantiles: quantiles)
        chance = moments_under_shuffling(scores.values, scores, np.empty((60, 0)), np.zeros(2))
        if exact.p_value[0, 1] > 5e-5:
            ours = two_sided_p_values(exact.association, chance.variance, chance.third_moment)
            ratios.append(ours[0, 1] / exact.p_value[0, 1])
    assert len(ratios) > 5
    assert 0.6 < min(ratios) < max(ratios) < 3


@pytest.mark.parametrize("name", ["adjusted-ranks", "normalised-spearman"])
@pytest.mark.parametrize("scale", ["counts", "relative", "absolute"])
@pytest.mark.filterwarnings("error")
@given(
    table=arrays(
        float,
        st.tuples(st.integers(3, 40), st.integers(4, 16)),
        elements=st.sampled_from([0, 0, 1, 2, 900]),
    )
)
def test_any_table_gives_correlations_and_p_values(name, scale, table):
    found = network(table, name, scale=scale)
    assert not (abs(found.association) > 1).any()
    np.testing.assert_array_equal(np.isnan(found.association), np.isnan(found.p_value))


def test_the_order_of_samples_and_taxa_does_not_matter():
    frame = cohort(0, 90, habitats=3, visits=3)
    shuffled = frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    one, other = sweep.infer(frame), sweep.infer(shuffled)
    other = other.sel(species=one.species, partner=one.partner)
    np.testing.assert_allclose(one.p_value, other.p_value, rtol=1e-5)


def test_the_command_says_what_it_allowed_for_and_lists_edges_by_evidence(command):
    cohort(0, 150, habitats=3, visits=4).add_prefix("ASV").to_csv("t.csv")
    done = command("infer", "t.csv", "--out", "edges.csv", "--json")
    found = json.loads(done.stdout)
    plain = json.loads(
        command("infer", "t.csv", "--estimator", "normalised-spearman", "--json").stdout
    )
    assert found["edges_unadjusted"] == plain["edges"] > 1000
    assert f"there would be {plain['edges']:,} (--estimator normalised-spearman)" in done.stderr
    assert "Hidden structure: 2 gradient(s)" in done.stderr
    assert f"the 600 count as about {found['effective_samples']}" in done.stderr
    assert found["effective_samples"] == pytest.approx(150, rel=0.2)
    listed = pd.read_csv("edges.csv")
    assert listed.p_value.is_monotonic_increasing
    assert not listed.association.abs().is_monotonic_decreasing


def test_plain_co_occurrence_is_not_inflated_where_most_pairs_go_together():
    frame = cohort(0, 60, habitats=2)
    frame.iloc[::2, 20:70] = 0
    ours = sweep.infer(frame, "normalised-spearman").association.to_numpy()
    plain = frame.div(frame.sum(axis=1), axis=0).corr("spearman").to_numpy()
    strongest = np.unravel_index(np.nanargmax(abs(ours)), ours.shape)
    assert abs(ours[strongest]) < 0.9
    assert ours[strongest] == pytest.approx(plain[strongest], abs=0.2)


@pytest.mark.parametrize("design", ["shuffled", "habitats", "repeated"])
def test_a_remade_table_has_only_what_its_design_says(design):
    rng = np.random.default_rng(0)
    habitats = np.arange(2000) % 2
    real = (
        rng.lognormal(size=(2000, 1)) * rng.lognormal(0, 2, (2000, 40)) * 50.0 ** habitats[:, None]
    )
    remade = remake(real, "absolute", design, habitats, rng)
    values = remade.values[habitats == 0] if design == "habitats" else remade.values
    ranked = stats.spearmanr(values).statistic
    assert ranked[*remade.planted.T].mean() == pytest.approx(6 / np.pi * np.arcsin(0.35), abs=0.04)
    assert np.count_nonzero(abs(ranked) > 0.25) == 40 + 2 * 10
    if design == "repeated":
        assert np.log(values).reshape(400, 5, 40).std(axis=1, ddof=1).mean() < 0.55
    else:
        np.testing.assert_array_equal(np.sort(remade.values, axis=0), np.sort(real, axis=0))
    assert (np.median(remade.values[1::2] / remade.values[::2]) > 10) == (design == "habitats")


def test_the_benchmark_counts_false_edges_on_a_users_table(command):
    counts = cohort(0, 400, 50, habitats=3).add_prefix("ASV")
    counts.div(counts.sum(axis=1), axis=0).to_csv("t.csv")
    names = ["adjusted-ranks", "normalised-spearman", "sparcc"]
    done = command("benchmark", "t.csv", "--json", *(f"--estimator={name}" for name in names))
    adjusted, plain, sparcc = json.loads(done.stdout)
    for design in ("shuffled", "habitats", "repeated"):
        assert adjusted[design]["false_edges"] <= 3
        assert adjusted[design]["planted_found"] >= 0.7
        assert (plain[design]["false_edges"] > 50) == (design != "shuffled")
    assert "needs counts" in sparcc["does_not_apply"]
    assert "did you mean" in command("benchmark", "t.csv", "--estimator=sparc", status=2).stderr


@needs_data
@pytest.mark.parametrize("file", ["surveys/schubert.shared.gz", "formats/HMP2_taxonomy.tsv"])
def test_the_default_meets_its_target_on_real_tables_remade(file):
    table = read_table(DATA / file)
    benchmark = Benchmark(table, choose(table, None, None, {}), None, tables=5, seed=1)
    for outcome in benchmark.outcomes("adjusted-ranks", None, lambda *_: None).values():
        assert outcome.false_edges <= 3
        assert outcome.planted_found >= 0.7


@needs_data
def test_schuberts_edges_are_between_relatives_and_near_a_plain_correlation():
    result = sweep.infer(DATA / "surveys/schubert.shared.gz", min_prevalence=0.1)
    lineage = pd.read_table(DATA / "surveys/schubert.cons.taxonomy.gz", index_col=0).Taxonomy
    family = lineage.str.replace(r"\(\d+\)", "", regex=True).str.split(";").str[4]
    tested = result.species[result.association.notnull().any("partner")]
    result = result.sel(species=tested.values, partner=tested.values)
    found = edges(result)
    assert 30 < len(found) < 200
    assert np.mean([family[a] == family[b] for a, b in found]) > 0.6
    assert found["Otu0016", "Otu0035"] == 1
    for pair, plain in {("Otu0016", "Otu0035"): 0.84, ("Otu0027", "Otu0031"): 0.44}.items():
        assert result.unadjusted.loc[pair] == pytest.approx(plain, abs=0.15)
