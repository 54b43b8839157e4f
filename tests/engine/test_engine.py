import subprocess
import sys

import numpy as np
import pytest
import zarr
from scipy import stats
from stores import assert_same_bits

import sweep
from sweep.catalog.variables import variables
from sweep.engine.backlog import Backlog
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.study.load import load

STUDY = """
networks = 70
times = [20, "equilibrium"]
estimators = ["partial-pearson", "pearson", "spearman"]
inference.test = "analytic"
hosts = { count = 1200, growth_sd = 0.1, capacity_sd = 0.1, initial_sd = 0.1 }
[scenarios.base]
[scenarios.exact]
measurement.noise = 0
scoring = { min_strength = 0.2, pairs = "tested" }
[scenarios.wild]
hosts = { count = 40, interaction_sd = 1 }
"""


def test_one_worker_and_two_store_the_same_bits(run, command):
    run(STUDY)
    command("run", "study.toml", "--workers", "1")
    assert_same_bits("store.zarr", "results/study.zarr")


def test_results_do_not_depend_on_what_else_the_study_holds(run):
    whole = run(STUDY).sel(scenario="exact", time=20, estimator="spearman", network=range(9))
    text = STUDY.replace("[scenarios.base]\n", "").partition("[scenarios.wild]")[0]
    part = run(text, "part.zarr", networks=9, times=20, estimators="spearman").squeeze()
    for name in variables(()):
        np.testing.assert_array_equal(whole[name], part[name])


def test_scenarios_that_share_a_simulation_share_its_blocks(write):
    plan = Plan(load(write(STUDY)), Location.of("store.zarr"))
    assert [(block.networks, len(block.jobs)) for block in plan.blocks] == [
        (range(64), 2),
        (range(64, 70), 2),
        (range(70), 1),
    ]


def tasks_of(plan, seconds):
    """Take all of a plan's tasks for two threads, as if each block took these seconds."""
    backlog, tasks = Backlog(plan), []
    while task := backlog.take(threads=2):
        tasks.append(task)
        for block in task:
            backlog.succeeded(block, seconds)
    assert [block for task in tasks for block in task] == list(plan.blocks)
    return tasks


def test_tasks_span_scenarios_that_are_quick_and_not_those_that_are_slow(write):
    study = load(write(f"networks = 2\nvary.hosts.count = {list(range(1000, 1512))}"))
    plan = Plan(study, Location.of("store.zarr"))
    quick = tasks_of(plan, seconds=0.005)
    assert len(quick) < 50
    assert len(quick[0]) == len(quick[-1]) == 1
    assert len({block.kind for block in quick[1]}) > 40
    assert len(tasks_of(plan, seconds=1)) == 512


def test_a_scenario_that_has_not_been_timed_adds_one_block_to_a_task(write):
    study = load(write("networks = 10_240\nvary.hosts.count = [300, 301, 302]"))
    tasks = tasks_of(Plan(study, Location.of("store.zarr")), seconds=0.001)
    seen = set()
    for task in tasks:
        untimed = [block.kind for block in task if block.kind not in seen]
        assert len(untimed) == len(set(untimed))
        seen.update(untimed)
    assert len(seen) == 3 < max(map(len, tasks))


def test_many_small_scenarios_give_what_each_gives_alone(run):
    text = "networks = 2\ncommunity.species = 4\nvary.hosts.count = "
    together = run(text + str(list(range(20, 140)))).load()
    assert (together.status == 1).all()
    for count in (20, 77, 139):
        alone = run(text + str([count]), f"{count}.zarr").drop_vars("hosts_count").load()
        same = together.sel(scenario=alone.scenario, host=alone.host).drop_vars("hosts_count")
        assert same.equals(alone)


@pytest.mark.parametrize("scenario", ["base", "exact", "wild"])
def test_replay_gives_the_stored_bits_and_the_hosts_behind_them(run, scenario):
    results = run(STUDY)
    one = sweep.replay("store.zarr", scenario=scenario, network=65)
    stored = results.sel(scenario=scenario, network=65, host=one.host)
    assert one.differs_from_store == []
    for name in variables(()):
        np.testing.assert_array_equal(one[name], stored[name])
    assert (np.sign(one.alpha) == np.sign(one.interaction)).all()
    states = sweep.integrate(one.growth, one.capacity, one.alpha, one.initial, one.time)
    np.testing.assert_allclose(one.state, states, rtol=6e-6)
    assert np.abs(one.abundance - one.state).max() < (1e-6 if scenario == "exact" else 0.010001)
    table = one.abundance.values[0].astype(float)
    pairs = np.triu_indices(10, 1)
    expected = stats.spearmanr(table).statistic[pairs]
    np.testing.assert_allclose(one.association.values[0, 2][pairs], expected, atol=1e-12)


def test_replay_gives_trajectories_and_reports_a_difference(run):
    stored = run(STUDY).f1.sel(scenario="wild", network=3, time=20).load()
    path = sweep.replay("store.zarr", "wild", 3, times=np.arange(0, 41.0))
    assert path.state.shape == (41, 40, 10)
    np.testing.assert_array_equal(path.state[0], path.initial.where(path.initial >= 0.001, 0))
    np.testing.assert_array_equal(path.f1.sel(time=20), stored)
    zarr.open_array("store.zarr/mcc", mode="r+")[2, 3] = 7.0
    with pytest.warns(RuntimeWarning, match="differs from the store in mcc"):
        sweep.replay("store.zarr", "wild", 3)
    with pytest.raises(sweep.InputError, match="did you mean wild"):
        sweep.replay("store.zarr", "wilde", 3)
    with pytest.raises(sweep.InputError, match="from 0 to 69"):
        sweep.replay("store.zarr", "wild", 70)


def test_scoring_settings(run):
    text = "networks = 30\nmeasurement.noise = 0\n[vary]\nscoring.pairs = ['all', 'tested']\n"
    results = run(text + "scoring.min_strength = [0, 0.3]").sel(rule="either").squeeze().load()
    scored = results.tp + results.fp + results.fn + results.tn
    tested = results.association.count(["species", "partner"]) / 2
    assert (tested < 45).any()
    assert (scored == tested.where(results.scoring_pairs == "tested", 45)).all()
    strong = np.abs(results.interaction[1].values) >= 0.3
    missed = (strong | strong.mT) & (results.edge[1].values == 0)
    np.testing.assert_array_equal(results.fn[1], missed.sum(axis=(1, 2)) / 2)


def test_what_does_not_apply_or_is_not_found_is_nan_and_says_why(run, command):
    text = "networks = 2\n[scenarios.base]\n[scenarios.few]\nhosts.count = 10\n"
    results = run(
        text + "[scenarios.hopeless]\ncommunity.capacity = " + str([1e-4] + [1] * 9)
    ).load()
    assert results.status[:, :, 0].values.tolist() == [[1, 1], [2, 2], [3, 3]]
    assert results.attempts[2].values.tolist() == [100, 100]
    for name in ("tp", "f1", "edge"):
        assert results[name][1:].isnull().all()
    assert results.abundance[1].count() == 2 * 10 * 10
    assert sweep.replay("store.zarr", "hopeless").differs_from_store == []
    for words in (command("summary", "store.zarr").stdout, command("plan", "study.toml").stdout):
        assert "partial-pearson does not apply to few: it needs more hosts than species" in words


@pytest.mark.parametrize(
    "wrapper",
    ["{}", "import asyncio\nasync def cell():\n    {}\nasyncio.run(cell())"],
    ids=["script with no main guard", "inside an event loop, as in a notebook"],
)
def test_run_from_python(write, wrapper):
    call = "print(sweep.run('pinto-base', set={'networks': 3}).status.sum().values)"
    start = "import os, sweep\nbefore = dict(os.environ)\nprint('start')\n"
    script = write(f"{start}{wrapper.format(call)}\nprint(before == os.environ)", "script.py")
    output = subprocess.check_output([sys.executable, script], text=True, timeout=120)
    assert output.split() == ["start", "6", "True"]
