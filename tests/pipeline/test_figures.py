"""Mean scores beside those of a separate NumPy implementation, and of the authors' R script."""

import numpy as np
import pytest

import sweep
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.simulate import simulate
from sweep.study.load import load

STUDY = """
networks = 1000
detail = 0
[scenarios.quiet]
measurement.noise = 0.001
[scenarios.noisy]
measurement.noise = 0.1
[scenarios.alike]
hosts.interaction_sd = 0
[scenarios.capacity]
hosts = { interaction_sd = 0, capacity_sd = 0.25 }
[scenarios.cohort]
hosts.count = 3000
[scenarios.rich]
community = { species = 30, density = 0.16667 }
"""


@pytest.fixture(scope="module")
def summaries(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    (folder / "variations.toml").write_text(STUDY)
    found = {}
    for n, study in enumerate(["pinto-base", folder / "variations.toml"]):
        results = sweep.run(study, folder / f"{n}.zarr", client=client, progress=False)
        summary = sweep.summarize(results).compute().squeeze("estimator")
        found |= {label: summary.sel(scenario=label) for label in summary.scenario.values}
    return found


@pytest.mark.parametrize(
    ("scenario", "time", "rule", "networks", "f1", "sensitivity", "specificity"),
    [
        ("base", np.inf, "either", 3000, 0.342, 0.225, 0.993),
        ("script", 175, "either", 1000, 0.381, 0.258, 0.983),
        ("base", np.inf, "strongest", 3000, 0.330, 0.218, 0.987),
        ("base", np.inf, "strict", 3000, 0.075, 0.054, 0.878),
        ("quiet", np.inf, "either", 3000, 0.419, 0.284, 0.991),
        ("noisy", np.inf, "either", 3000, 0.051, 0.029, 0.998),
        ("alike", np.inf, "either", 3000, 0.001, 0.001, 0.998),
        ("capacity", np.inf, "either", 3000, 0.493, 0.354, 0.975),
        ("cohort", np.inf, "either", 1000, 0.688, 0.564, 0.975),
        ("rich", np.inf, "either", 1000, 0.331, 0.203, 0.995),
    ],
)
def test_means_agree(summaries, scenario, time, rule, networks, f1, sensitivity, specificity):
    ours = summaries[scenario].sel(time=time, rule=rule)
    assert ours.n == 1000
    for score, expected in {
        "f1": f1,
        "sensitivity": sensitivity,
        "specificity": specificity,
    }.items():
        error_of_difference = float(ours[f"{score}_se"]) * np.sqrt(1 + 1000 / networks)
        assert float(ours[score]) == pytest.approx(expected, abs=3 * error_of_difference + 0.0005)


def test_the_authors_script_agrees(summaries):
    ours = summaries["script"].sel(time=175, rule="either")
    assert float(ours.f1) == pytest.approx(0.366, abs=3 * np.hypot(0.010, float(ours.f1_se)))


@pytest.mark.parametrize("estimator", ["partial-pearson", "spearman"])
def test_a_tighter_tolerance_moves_scores_far_less_than_their_error(write, estimator):
    study = load(
        write(f"estimators = '{estimator}'\nmeasurement.noise = 0\ninference.test = 'analytic'")
    )
    settings, f1 = study.scenarios[0].settings, []
    for rtol in (1e-6, 1e-9):
        simulation = simulate(settings, 0, range(500), (20.0, 175.0), rtol=rtol)
        abundance = observe(simulation, settings)["abundance"]
        results = assess(simulation, abundance, settings, study.estimators[0]).results
        f1.append(results["f1"][..., 0])
    error = f1[0].std(axis=0) / np.sqrt(500)
    assert (np.abs(f1[0].mean(axis=0) - f1[1].mean(axis=0)) < error / 4).all()


BERRY_WIDDER = """
extends = "berry-widder-standard"
networks = 300
estimators = ["spearman", "pearson"]
detail = 0
inference.test = "analytic"
[scenarios.base]
[scenarios.few]
hosts.count = 25
[scenarios.many]
hosts.count = 200
[scenarios.relative]
measurement.scale = "relative"
[scenarios.varied]
hosts.capacity_sd = 0.3
[scenarios.habitats]
hosts.specialists = 0.3
"""


def test_berry_and_widders_means_agree(run):
    summary = sweep.summarize(run(BERRY_WIDDER)).sel(rule="strongest").squeeze("time").compute()
    for (scenario, estimator), figures in {
        ("base", "spearman"): (0.524, 0.561, 0.981),
        ("base", "pearson"): (0.476, 0.405, 0.990),
        ("few", "spearman"): (0.259, 0.159, 0.998),
        ("many", "spearman"): (0.477, 0.690, 0.960),
        ("relative", "spearman"): (0.245, 0.514, 0.907),
        ("varied", "spearman"): (0.496, 0.403, 0.993),
        ("habitats", "spearman"): (0.135, 0.600, 0.769),
    }.items():
        ours = summary.sel(scenario=scenario, estimator=estimator)
        for score, expected in zip(("f1", "sensitivity", "specificity"), figures, strict=True):
            margin = 3 * np.sqrt(2) * float(ours[f"{score}_se"]) + 0.0005
            assert float(ours[score]) == pytest.approx(expected, abs=margin), (scenario, score)
