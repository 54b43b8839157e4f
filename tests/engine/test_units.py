"""Settings that are abundances, beside capacities in other units."""

import pytest

import sweep
from sweep.engine.units import check_units
from sweep.study.files import shipped
from sweep.study.load import load

KEEP = "networks = 20\ndynamics.on_extinction = 'keep'\n"


@pytest.fixture(autouse=True)
def _hear_warnings(caplog):
    caplog.set_level("WARNING")  # A local cluster turns pytest's handler down with Dask's own.


@pytest.mark.parametrize(
    "capacity",
    [
        "0.0011",
        "{ uniform = [0, 0.001] }",
        "{ lognormal = [-8, 1] }",
        "{ beta = [1, 1], rescale = [1e-6, 0.003] }",
        f"{[1e-4] * 6 + [1] * 4}",
    ],
)
def test_a_threshold_that_would_take_most_species_is_refused(run, tmp_path, capacity):
    text = KEEP + f"[scenarios.fine]\n[scenarios.tiny]\ncommunity.capacity = {capacity}"
    with pytest.raises(sweep.InputError, match=r"scenario tiny: dynamics\.extinct_below = 0\.001"):
        run(text)
    assert not (tmp_path / "store.zarr").exists()


def test_in_matching_units_the_scores_are_those_of_capacities_near_one(run, caplog):
    def f1(unit):
        changes = {"community.capacity": {"uniform": [0, unit]}, "measurement.noise": unit / 100}
        changes |= {"dynamics.extinct_below": unit / 1000, "community.scaling": "per-capacity"}
        return float(run(KEEP, f"{unit}.zarr", **changes).f1.mean())

    assert f1(2**-12) == pytest.approx(f1(1), abs=0.02)
    assert "abundance" not in caplog.text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("community.capacity = { uniform = [0, 0.01] }", "count as extinct"),
        ("community.capacity = 0.0021", "capacities are under 20 times"),
        ("times = [5]\ncommunity.initial = { uniform = [0, 0.0005] }", "initial abundances"),
        ("community.capacity = 1e-4\ndynamics.extinct_below = 0", "measurement.noise = 0.01"),
    ],
)
def test_lesser_harm_is_named(write, caplog, text, said):
    check_units(load(write(text)), "study.toml")
    assert said in caplog.text


def test_no_shipped_study_is_in_doubt(caplog):
    for name in shipped():
        check_units(load(name), name)
    assert caplog.text == ""
