"""What an estimator is given: groups, hosts over time, and the other parts of `Samples`."""

import math

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import stats
from tables import survey

import sweep
from sweep.catalog import plugins
from sweep.catalog.choices import Choice
from sweep.catalog.estimators import ESTIMATORS, Estimator
from sweep.inference.entry import infer_networks
from sweep.inference.samples import Samples
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.study.load import load
from sweep.study.settings import Inference

# Nothing interacts, and eight of the species live in only one of two habitats.
HABITATS = """
networks = 4
community = { species = 12, density = 0 }
hosts = { count = 60, specialists = 0.67, capacity_sd = 0.3 }
"""


@pytest.fixture(autouse=True)
def _forget_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_defined", {})


def infer_one(samples, estimator):
    choice = Choice.parse(estimator, ESTIMATORS)
    return infer_networks([samples], choice, Inference(), np.random.default_rng)


def no_edges(table):
    return np.zeros((table.shape[1], table.shape[1]))


def test_a_function_gets_each_part_that_it_asks_for_or_none():
    calls = []

    @sweep.estimator("curious", "1")
    def curious(table, scale, total, subject, time, covariates=None, groups=None):
        calls.append([table, scale, total, subject, time, covariates, groups])
        return no_edges(table)

    values, number = np.random.default_rng(0).random((8, 3)), np.arange(8)
    infer_one(Samples(values, "relative"), "curious")
    np.testing.assert_equal(calls.pop(), [values, "relative", None, None, None, None, None])

    groups = np.array([0, 1, 0, 1, 2, 0, 1, 2])
    known = {"total": 10.0 * number, "subject": number // 2, "time": number / 4}
    infer_one(Samples(values, covariates={"age": number + 20}, groups=groups, **known), "curious")
    kept = groups != 2  # That group is too small.
    expected = [part[kept] for part in known.values()]
    np.testing.assert_equal(
        calls, [[values[kept], "absolute", *expected, {"age": number[kept] + 20}, groups[kept]]]
    )


def test_a_function_keeps_options_that_are_named_like_those_parts():
    calls = []

    @sweep.estimator("old", "1")
    def old(table, time, total=100, groups=3):
        calls.append((len(table), time, total, groups))
        return no_edges(table)

    samples = Samples(np.random.default_rng(0).random((9, 3)), groups=np.arange(9) % 2)
    infer_one(samples, {"name": "old", "time": 7})
    assert calls == [(5, 7, 100, 3), (4, 7, 100, 3)]


def test_a_function_gets_the_groups_of_a_survey():
    calls = []

    @sweep.estimator("grouped", "1")
    def grouped(table, groups=None):
        calls.append(groups)
        return no_edges(table)

    frame = survey()
    sweep.infer(frame, grouped)
    sweep.infer(frame, grouped, groups=pd.Series(["skin", "gut"] * 40, frame.index)[::-1])
    np.testing.assert_equal(calls, [None, [0, 1] * 40])


def test_adjusting_for_habitat_removes_its_edges_in_a_sweep(run):
    @sweep.estimator("asks", "1")
    def asks(table, groups):
        frame = pd.DataFrame(table)
        if groups is not None:
            frame -= frame.groupby(groups).transform("mean")
        r = frame.corr().to_numpy()
        return {"association": r, "edge": abs(r) > 0.6}

    @sweep.estimator("unaware", "1")
    def unaware(table):
        test = stats.spearmanr(table)
        return {"association": test.statistic, "p_value": test.pvalue}

    text = HABITATS + "[vary]\ninference.adjust = [[], ['habitat']]"
    estimators = ["spearman", "partial-spearman", "normalised-spearman", asks, unaware]
    results = run(text, estimators=estimators).isel(time=0).load()
    false = results.fp.sel(rule="either").mean("network").drop_sel(estimator="partial-spearman")
    assert (false[0] > 20).all()
    assert (false[1] < 2).all()
    assert (results.status == 1).all()

    adjusted = results.isel(scenario=1, network=2)
    assert sweep.replay("store.zarr", adjusted.scenario.item(), 2).differs_from_store == []
    table = adjusted.abundance.to_pandas()
    same = sweep.infer(table, "partial-spearman", groups=table.index.to_series() % 2)
    stored = adjusted.p_value.sel(estimator="partial-spearman")
    np.testing.assert_allclose(same.p_value, stored, rtol=1e-6)


def measured(write, text, times=None):
    """Return a study of one scenario, its settings, its simulation and its abundances."""
    study = load(write(text))
    settings = study.scenarios[0].settings
    simulation = simulate(settings, study.seed, range(study.networks), times or study.times)
    return study, settings, simulation, observe(simulation, settings)["abundance"]


def test_habitats_are_combined_by_stouffers_method_without_the_hosts_left_out(write):
    text = "estimators = ['pearson']\ninference = { test = 'analytic', adjust = ['habitat'] }"
    study, settings, simulation, abundance = measured(write, text + HABITATS)
    abundance[1, 0, [0, 2, 7]] = np.nan
    results = assess(simulation, abundance, settings, study.estimators[0]).results

    for network in range(study.networks):
        table = pd.DataFrame(abundance[network, 0], dtype=float).dropna()
        habitats = [hosts for _, hosts in table.groupby(table.index % 2)]
        a, b = table.columns[table.all()][:2]  # These live in both habitats.
        tests = [stats.pearsonr(hosts[a], hosts[b]) for hosts in habitats]
        sizes = [len(hosts) for hosts in habitats]
        mean = np.average([test.statistic for test in tests], weights=sizes)
        one_sided = [stats.norm.sf(stats.norm.isf(p / 2) * np.sign(r * mean)) for r, p in tests]
        p_value = 2 * stats.combine_pvalues(one_sided, "stouffer", np.sqrt(sizes)).pvalue
        assert results["association"][network, 0, a, b] == pytest.approx(mean)
        assert results["p_value"][network, 0, a, b] == pytest.approx(min(p_value, 1))
        # Specialists of different habitats never meet, so they are not tested.
        first, second = (hosts.columns[~hosts.any()] for hosts in habitats)
        assert np.isnan(results["association"][network, 0][np.ix_(first, second)]).all()


@pytest.mark.parametrize("name", ["pearson", "partial-spearman", "adjusted-ranks", "glasso"])
def test_a_table_with_no_large_group_has_no_edges(name):
    found = infer_one(Samples(survey(samples=8).to_numpy(), groups=np.arange(8) // 2), name)
    assert np.isnan(found.association).all()
    assert not found.edge.any()


def test_an_estimator_needs_its_hosts_in_a_habitat(write):
    text = "estimators = ['partial-pearson', 'pearson']\ninference.adjust = ['habitat']" + HABITATS
    reasons = []
    for count in (24, 25):
        study = load(write(text), {"hosts.count": count})
        reasons.append(study.estimators[0].objection(study.scenarios[0].settings, study.times))
    assert reasons == [
        "it needs more hosts than species in a habitat; raise hosts.count above 24",
        None,
    ]


def lagged(table, subject, time):
    """Correlate each species' rate of change with its partners' abundances just before."""
    is_step = np.diff(subject) == 0
    rates = np.diff(table, axis=0)[is_step] / np.diff(time)[is_step, None]
    r = np.corrcoef(rates.T, table[:-1][is_step].T)[: table.shape[1], table.shape[1] :]
    return {"association": r, "edge": abs(r) > 0.5}


@pytest.fixture
def longitudinal(monkeypatch):
    """Add the estimator `lagged`, and return the start of a study that has it."""
    record = Estimator(
        "", function=f"{__name__}:lagged", assumes=None, directed=True, longitudinal=True
    )
    monkeypatch.setitem(ESTIMATORS, "lagged", record)
    return "networks = 2\nestimators = ['lagged', 'partial-pearson']\nhosts.count = 20\n"


def test_a_longitudinal_result_is_stored_at_the_last_finite_time(longitudinal, write):
    path = write(longitudinal + "times = [5, 10, 30, 'equilibrium']")
    # Only this process knows the estimator.
    in_process = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with Client(**in_process, n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        results = sweep.run(path, "store.zarr", client=client, progress=False).isel(scenario=0)
    ours = results.sel(estimator="lagged")
    assert (results.status == 1).all()
    assert ours.tp.notnull().any(["network", "rule"]).values.tolist() == [False, False, True, False]

    series = results.abundance[1, :3].to_numpy().astype(float)
    rates = np.diff(series, axis=0) / np.array([5, 20])[:, None, None]
    expected = stats.pearsonr(rates[..., 3].ravel(), series[:2, :, 4].ravel()).statistic
    assert ours.association[1, 2, 3, 4].to_numpy() == pytest.approx(expected, rel=1e-5)
    assert sweep.replay("store.zarr", network=1, times=[7, 30, 40]).differs_from_store == []


def test_a_series_has_the_studys_times_as_each_host_was_sampled(longitudinal, write, monkeypatch):
    calls = []

    def spy(table, subject, time, groups):
        calls.append((table, subject, time, groups))
        return no_edges(table)

    monkeypatch.setitem(globals(), "lagged", spy)
    text = longitudinal + "times = [5, 10]\ndynamics.sampling_window = 2\n"
    text += "hosts.specialists = 0.2\ninference.adjust = ['habitat']"
    study, settings, simulation, abundance = measured(write, text, times=(5.0, 7.0, 10.0, 12.0))
    abundance[0, 2, 1] = np.nan  # Host 1 is left out at time 10.
    method = study.estimators[0]
    results = assess(simulation, abundance, settings, method, study_times=study.times).results

    table, subject, time, groups = calls[0]
    assert subject[:5].tolist() == [0, 0, 1, 2, 2]
    np.testing.assert_array_equal(table[:5], abundance[0, [0, 2, 0, 0, 2], subject[:5]])
    np.testing.assert_array_equal(groups, subject % 2)
    assert 0 < abs(time[0] - 5) <= 1
    assert time[1] - time[0] == pytest.approx(5)
    assert np.isfinite(results["tp"][0, :, 0]).tolist() == [False, False, True, False]


def test_a_longitudinal_estimator_needs_two_finite_times(longitudinal, write):
    text = longitudinal + "times = [5, 'equilibrium']"
    study, settings, simulation, abundance = measured(write, text)
    series, single = study.estimators
    assert "two finite times" in series.objection(settings, study.times)
    assert assess(simulation, abundance, settings, series).results["status"].tolist() == [2, 2]
    assert series.result_times(settings, study.times) == ()
    assert series.result_times(settings, (5, 9, math.inf)) == (9,)
    assert single.result_times(settings, study.times) == study.times
