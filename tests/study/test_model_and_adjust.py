"""`dynamics.model` and `inference.adjust` behave like any other setting."""

import json
from pathlib import Path

import numpy as np
import pytest

import sweep
from sweep.study.cautions import cautions
from sweep.study.design import Design
from sweep.study.load import load
from sweep.study.overrides import parse_overrides
from sweep.study.settings import DEFAULTS
from sweep.study.study import Study
from sweep.study.template import write_new

VARIED = """
networks = 2
hosts = { count = 60, specialists = 0.4 }
[vary]
dynamics.model = ["glv"]
inference.adjust = [[], ["habitat"]]
[claims.adjusting-helps]
of = { inference.adjust = ["habitat"] }
minus = { inference.adjust = [] }
above = 0
[figures.adjusted]
x = "inference.adjust"
baseline = { inference.adjust = "[]" }
"""
LABELS = [
    "dynamics.model=glv, inference.adjust=[]",
    'dynamics.model=glv, inference.adjust=["habitat"]',
]


def test_a_new_study_shows_both_at_their_defaults():
    write_new(Path("new.toml"), None)
    lines = [line.partition("#")[0].strip() for line in Path("new.toml").read_text().splitlines()]
    assert {'model = "glv"', "adjust = []"} <= set(lines)
    assert load("new.toml").scenarios[0].settings == DEFAULTS


@pytest.mark.parametrize("typed", ["habitat", "[habitat]", '["Habitat", "habitat"]'])
def test_set_takes_them_however_they_are_typed(write, typed):
    overrides = parse_overrides([f"inference.adjust={typed}", "dynamics.model=GLV"])
    settings = load(write(""), overrides).scenarios[0].settings
    assert settings.differences(DEFAULTS) == {"inference.adjust": ["habitat"]}
    assert settings.key != DEFAULTS.key


def test_set_can_undo_an_adjustment(write):
    study = load(write("inference.adjust = ['habitat']"), parse_overrides(["inference.adjust=[]"]))
    assert study.scenarios[0].settings.key == DEFAULTS.key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dynamics.model = 'gvl'", "did you mean glv"),
        ("dynamics.model = { name = 'glv', order = 2 }", "not an option of glv"),
        ("inference.adjust = ['habitats']", "did you mean habitat"),
        ("inference.adjust = true", "choose from habitat"),
    ],
)
def test_a_mistake_in_either_is_explained(write, text, message):
    with pytest.raises(sweep.InputError, match=message):
        load(write(text))


def test_they_can_be_varied_claimed_about_and_plotted(write):
    study = load(write(VARIED))
    assert [scenario.label for scenario in study.scenarios] == LABELS
    (case,) = study.claims[0].cases
    assert [cell.scenarios for cell in case.cells] == [(LABELS[1],), (LABELS[0],)]
    assert Design(study)["inference_adjust"].title == "Adjusted for"
    assert Study.from_json(json.loads(json.dumps(study.to_json()))) == study


def test_they_become_coordinates(run):
    results = run(VARIED)
    assert results.dynamics_model.values.tolist() == ["glv", "glv"]
    assert results.inference_adjust.values.tolist() == ["[]", '["habitat"]']
    assert sweep.cube(results).f1.sizes["inference_adjust"] == 2


def test_with_one_habitat_adjusting_really_has_no_effect(run):
    results = run("networks = 2\n[vary]\ninference.adjust = [[], ['habitat']]")
    plain, adjusted = results.p_value.values
    assert np.isfinite(plain).any()
    np.testing.assert_array_equal(adjusted, plain)


def test_a_stored_study_without_them_gets_their_defaults(write):
    study = load(write(""))
    stored = study.to_json()
    del stored["settings"]["dynamics.model"], stored["settings"]["inference.adjust"]
    assert Study.from_json(stored) == study


@pytest.mark.parametrize(
    ("text", "is_cautioned"),
    [
        ("inference.adjust = ['habitat']", True),
        ("[vary]\ninference.adjust = [[], ['habitat']]", True),
        ("inference.adjust = ['habitat']\n[vary]\nhosts.specialists = [0, 0.4]", True),
        ("inference.adjust = ['habitat']\nhosts.specialists = 0.4", False),
        ("", False),
    ],
)
def test_adjusting_for_a_single_habitat_gets_a_caution(write, text, is_cautioned):
    said = " ".join(cautions(load(write(text))))
    assert ('inference.adjust = ["habitat"] has no effect' in said) == is_cautioned
