"""Recovery by interaction type, comparisons, and claims."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import sweep
from sweep.study.files import shipped

STUDY = """
networks = 40
times = [30, "equilibrium"]
[scenarios.base]
[scenarios.noisy]
measurement.noise = 0.1
[vary]
hosts.count = [50, 300]
"""
CLAIMS = """
[claims.noise-hurts]
says = "=Noise lowers F1"
of = { scenario = "noisy", time = "equilibrium" }
minus = { scenario = "base" }
below = 0
[claims.noise-is-harmless]
of = { scenario = "noisy", hosts.count = 300, time = { mean = [30, inf] } }
minus = { scenario = "base" }
within = 0.02
[claims.knife-edge]
of = { scenario = "base", hosts_count = 300, time = inf }
above = MEAN
"""
TYPES = {
    "none": (0, 0),
    "mutualism": (1, 1),
    "competition": (-1, -1),
    "commensalism": (0, 1),
    "amensalism": (-1, 0),
    "exploitation": (-1, 1),
}


def test_recovery_counts_pairs_by_type_and_edge_without_the_large_arrays(run, command):
    whole = run("networks = 30").squeeze().load()
    lean = run("networks = 30\ndetail = 0", "lean.zarr").squeeze().load()
    rows, columns = np.triu_indices(10, 1)
    sign, edge = np.sign(whole.interaction.values), whole.edge.values[:, rows, columns]
    arcs = np.sort([sign[:, rows, columns], sign[:, columns, rows]], axis=0)
    table = pd.read_csv(io.StringIO(command("summary", "lean.zarr", "--recovery", "--csv").stdout))
    for (name, (low, high)), row in zip(TYPES.items(), table.itertuples(), strict=True):
        members = (arcs[0] == low) & (arcs[1] == high)
        expected = np.transpose([(members & (edge == value)).sum(axis=1) for value in (-1, 0, 1)])
        np.testing.assert_array_equal(lean.recovery.sel(interaction_type=name), expected)
        right = members & (edge != 0) & ((edge == low) | (edge == high))
        assert (row.interaction_type, row.pairs) == (name, members.sum())
        assert row.recovered == pytest.approx(right.sum() / members.sum())
    assert (table.recovered * table.pairs).sum() == pytest.approx(whole.tp.sel(rule="either").sum())


def test_compare_against_scipy(run):
    cube = sweep.cube(run(STUDY))
    compared = sweep.compare(cube, "precision", baseline="base")
    assert compared.difference.chunks
    place = {"hosts_count": 300, "time": np.inf, "estimator": "partial-pearson", "rule": "strict"}
    ours = compared.sel(place).sel(scenario="noisy").compute()
    base, noisy = cube.precision.sel(place).values
    assert np.isnan(noisy).any()
    paired = stats.ttest_rel(noisy, base, nan_policy="omit")
    welch = stats.ttest_ind(noisy, base, equal_var=False, nan_policy="omit")
    expected = {
        "difference": np.nanmean(noisy - base),
        "n": paired.df + 1,
        "p_value": paired.pvalue,
        **dict(zip(("low", "high"), paired.confidence_interval(), strict=True)),
        "unpaired_difference": np.nanmean(noisy) - np.nanmean(base),
        **dict(zip(("unpaired_low", "unpaired_high"), welch.confidence_interval(), strict=True)),
        "mann_whitney_p": stats.mannwhitneyu(noisy, base, nan_policy="omit").pvalue,
    }
    assert {name: float(ours[name]) for name in expected} == pytest.approx(expected)
    own = compared.sel(place).sel(scenario="base")
    assert [float(own[name]) for name in ("difference", "low", "high", "p_value")] == [0, 0, 0, 1]


def test_anova_and_tukeys_test_against_scipy(run):
    results = run(STUDY).sel(time=np.inf, rule="either").squeeze("estimator")
    groups = [row[~np.isnan(row)] for row in results.precision.values]
    assert len(set(map(len, groups))) > 1
    ours = sweep.compare(results, "precision", results.scenario.item(1)).compute()
    anova, tukey = stats.f_oneway(*groups), stats.tukey_hsd(*groups)
    assert (ours.anova_f, ours.anova_p) == pytest.approx(tuple(anova))
    low, high = tukey.confidence_interval()
    for name, expected in {"p": tukey.pvalue, "low": low, "high": high}.items():
        np.testing.assert_allclose(ours[f"tukey_{name}"], expected[:, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("baseline", "where"),
    [
        ("equilibrium", {"time": np.inf}),
        (30, {"time": 30}),
        ("strict", {"rule": "strict"}),
        ({"hosts_count": 50, "scenario": "base"}, {"hosts_count": 50, "scenario": "base"}),
    ],
)
def test_any_dimension_can_hold_the_baseline(run, baseline, where):
    cube = sweep.cube(run(STUDY))
    expected = (cube.f1 - cube.f1.sel(where, drop=True)).mean("network")
    np.testing.assert_allclose(sweep.compare(cube, "f1", baseline).difference, expected, atol=1e-12)


def test_a_wrong_baseline_or_score_is_explained(run):
    results = run(STUDY)
    for score, baseline, message in [
        ("f1", "base", "pass sweep.cube"),
        ("f1", "strcit", "did you mean strict"),
        ("f1", {"time": 4}, "choose from 30, equilibrium"),
        ("f1", {}, "labels nothing"),
        ("abundance", "strict", "not a score"),
        ("recall", "strict", "not a score"),
    ]:
        with pytest.raises(sweep.InputError, match=message):
            sweep.compare(results, score, baseline)


def test_verdicts_follow_the_interval_and_claims_can_change_freely(run, command):
    f1 = sweep.cube(run(STUDY)).f1.sel(rule="either", estimator="partial-pearson").load()
    mean = float(f1.sel(scenario="base", hosts_count=300, time=np.inf).mean())
    run(STUDY + CLAIMS.replace("MEAN", str(mean)))
    run("networks = 1", "silent.zarr")
    table = pd.read_csv(io.StringIO(command("claims", "silent.zarr", "store.zarr", "--csv").stdout))
    assert table.verdict.tolist() == ["holds", "holds", "contradicted", "unclear"]
    assert table.case[:2].tolist() == ["hosts_count=50", "hosts_count=300"]
    assert table.says[0] == "'=Noise lowers F1"
    effect = (f1.sel(scenario="noisy") - f1.sel(scenario="base")).sel(hosts_count=300)
    for row, values in ((1, effect.sel(time=np.inf)), (2, effect.mean("time"))):
        expected = [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]
        np.testing.assert_allclose(
            table.loc[row, ["measured", "low", "high"]].astype(float), expected
        )
    assert "noise-is-harmless (expected within 0.02)" in command("claims", "store.zarr").stdout


def test_claims_refuse_a_selection_that_would_overrule_their_labels(run):
    results = run(STUDY + CLAIMS.replace("MEAN", "0"), networks=3)
    for part in (results.sel(rule="strict"), sweep.cube(results), results[["f1"]], "store.zarr"):
        with pytest.raises(sweep.InputError, match="the whole of"):
            sweep.claims(part)


def test_a_claim_whose_time_was_set_away_is_unclear(run):
    table = sweep.claims(run(STUDY + CLAIMS.replace("MEAN", "0"), times=[5], networks=3))
    assert (set(table.verdict), set(table.n)) == ({"unclear"}, {0})


@pytest.mark.parametrize("name", shipped())
def test_a_small_run_of_each_shipped_study(client, name):
    results = sweep.run(name, set={"networks": 2}, client=client, progress=False)
    status = results.status.isel(estimator=0)
    assert (status == (3 if name == "berry-widder-high-density" else 1)).all()
    table = sweep.claims(results)
    assert table.claim.nunique() == len(results.attrs["study"]["claims"])
    assert (table.n == 2).sum() >= len(table) // 2
    last = results.scenario.values[-1]
    assert sweep.replay(f"results/{name}.zarr", last, 1).differs_from_store == []


def test_a_claim_whose_analysis_was_set_away_is_unclear(run):
    text = 'networks = 3\nanalyses = ["graph"]\n[claims.f1]\nabove = -1\n'
    text += '[claims.each]\nof.score = "degree_mismatch"\nabove = 0\n'
    text += '[claims.pooled]\nof = { score = "r2", feature = "degree" }\nabove = 0\n'
    table = sweep.claims(run(text, analyses=[]))
    assert table.n.tolist() == [3, 0, 0]
    assert table.verdict.tolist() == ["holds", "unclear", "unclear"]


@pytest.mark.filterwarnings("error")
def test_groups_with_no_spread_or_no_networks():
    f1 = [[[0.5] * 3, [0.5] * 3], [[0.5] * 3, [1] * 3], [[0.2, 0.5, 0.6], [np.nan] * 3]]
    results = xr.Dataset({"f1": (("time", "scenario", "network"), f1)}, {"scenario": ["base", "b"]})
    compared = sweep.compare(results.chunk()).sel(scenario="b").compute()
    np.testing.assert_array_equal(compared.anova_f, [0, np.inf, np.nan])
    for name in ("p_value", "anova_p", "tukey_p"):
        np.testing.assert_array_equal(compared[name], [1, 0, np.nan])
    np.testing.assert_array_equal(compared.tukey_low, [0, 0.5, np.nan])
