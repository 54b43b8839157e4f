import json
import math
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweep import InputError
from sweep.catalog.estimators import ESTIMATORS, Estimator
from sweep.catalog.values import Option, number
from sweep.study.distributions import Distribution
from sweep.study.load import load
from sweep.study.overrides import parse_overrides
from sweep.study.settings import DEFAULTS
from sweep.study.study import FIELDS, Study

EVERY_DEFAULT = """
seed = 0
networks = 1000
times = ["equilibrium"]
estimators = ["partial-pearson"]
analyses = []
[community]
species = 10
topology = "random"
density = 0.25
strength = { bimodal = [0.25, 0.1], limits = [-0.5, 0.5] }
scaling = "absolute"
growth = { uniform = [0.05, 0.1] }
capacity = { uniform = [0, 1] }
initial = { uniform = [0, 1] }
[hosts]
count = 300
interaction_sd = 0.25
growth_sd = 0
capacity_sd = 0
initial_sd = 0
occupancy = 1
specialists = 0
[dynamics]
extinct_below = 0.001
on_extinction = "redraw"
process_noise = 0
sampling_window = 0
[measurement]
noise = 0.01
relative_noise = 0
scale = "absolute"
reads = 10000
[inference]
test = "auto"
correction = "bh"
level = 0.05
min_prevalence = 0
[scoring]
min_strength = 0
pairs = "all"
"""
GRID = """
[scenarios.plain]
[scenarios.dense]
community.arcs_per_species = 3
[vary]
hosts.count = [30, 100]
[axes.size]
values = [0.5, 0.8]
community.species = [20, 12]
community.capacity = [1, { normal = [1, 1], limits = [0, inf] }]
"""


def test_an_empty_study_is_every_default(write):
    empty = load(write(""))
    assert empty == load(write(EVERY_DEFAULT))
    assert [(s.label, s.settings) for s in empty.scenarios] == [("base", DEFAULTS)]


def test_named_scenarios_and_axes_are_crossed(write):
    study = load(write(GRID))
    assert len(study.scenarios) == 8
    assert study.axes == ("hosts.count", "size")
    last = study.scenarios[-1]
    assert last.label == "dense, hosts.count=100, size=0.8"
    community = last.settings.community
    assert (community.species, community.density, community.arcs) == (12, None, 36)
    assert community.capacity == Distribution("normal", (1, 1), (0, math.inf))


def test_a_study_survives_strict_json(write):
    study = load(write("times = [3, 'equilibrium']\ndetail = 2\n" + GRID))
    assert Study.from_json(json.loads(json.dumps(study.to_json(), allow_nan=False))) == study


def test_extends_inherits_settings_and_four_keys_only(write):
    top = (
        "title = 'Parent'\nseed = 4\nnetworks = 7\ntimes = [1]\ndetail = 2\nestimators = 'pearson'"
    )
    write(f"{top}\nhosts.growth_sd = 1\ninference.test = 'analytic'\n{GRID}", "kin/parent.toml")
    write("extends = 'parent.toml'\nnetworks = 8", "kin/child.toml")
    study = load(write("extends = 'kin/child.toml'"))
    assert (study.seed, study.networks, study.times) == (4, 8, (1,))
    assert (study.title, study.detail, study.estimators[0].label) == ("", None, "pearson")
    assert [(s.label, s.settings.hosts.growth_sd) for s in study.scenarios] == [("base", 1)]
    assert load(write("extends = 'pinto-base'")).times == (175, math.inf)


def test_overrides_replace_a_distribution_or_the_arcs_whole(write):
    write(
        "[community]\nspecies = 5\narcs_per_species = 1\n"
        "growth = { normal = [1, 1], limits = [1, 2] }",
        "a.toml",
    )
    child = write(
        "extends = 'a.toml'\n[community]\nmatrix = [[0, 1], [0, 0]]\ngrowth = { uniform = [3, 4] }"
    )
    community = load(child).scenarios[0].settings.community
    assert (community.species, community.arcs, community.arcs_per_species) == (2, 1, None)
    assert community.growth == Distribution("uniform", (3, 4))
    community = load(child, {"community.density": 0.5}).scenarios[0].settings.community
    assert (community.species, community.arcs, community.matrix) == (5, 10, None)


def test_set_takes_toml_or_a_bare_word(write):
    typed = ["networks=50", "inference.correction = by", "times=[1, 'equilibrium']"]
    study = load(write(""), parse_overrides([*typed, "community.growth={uniform=[1,2]}"]))
    settings = study.scenarios[0].settings
    assert (study.networks, study.times, settings.inference.correction) == (50, (1, math.inf), "by")
    assert settings.community.growth == Distribution("uniform", (1, 2))
    assert parse_overrides(["estimators=pearson,kendall"]) == {"estimators": ["pearson", "kendall"]}
    bare = parse_overrides(["measurement.noise=.05", "times=[175,equilibrium]", "detail=all"])
    assert load(write("detail = 1"), bare) == load(
        write("times = [175, inf]\nmeasurement.noise = 0.05")
    )
    python = load(write(""), {"hosts": {"count": np.int64(40)}, "times": np.array([2.0, 1.0])})
    assert (python.scenarios[0].settings.hosts.count, python.times) == (40, (1, 2))


@pytest.mark.parametrize("key", ["hosts.count", "community.species", "community.density"])
def test_set_on_a_varied_key_is_refused(write, key):
    with pytest.raises(InputError, match=f"--set: {key} = .* varies it"):
        load(write(GRID), {key: 1})


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftimes = [5, 'equilibrium']\r\n\r\n[hosts]\r\ncount = 100\r\n",
        "Times = ['Equilibrium', 5.0]\n[HOSTS]\nCount = 1e2\n[Inference]\ncorrection = 'BH'",
        "times = [inf, 5]\n'hosts.count' = 100\ncommunity.growth = { Uniform = [0.05, 0.1] }",
        "times = [5, inf]\nhosts.count = 100\ncommunity.topology = { name = 'random' }",
    ],
)
def test_other_ways_of_writing_it_give_the_same_study(write, text):
    assert load(write(text)) == load(write("times = [5, 'equilibrium']\nhosts.count = 100"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hosts.cuont = 5", "hosts.cuont is not a setting; did you mean hosts.count?"),
        ("[host]\ncount = 5", "did you mean hosts.count?"),
        ("[hosts]\nnetworks = 5", "move networks above the first [table]"),
        ("[hosts]\nmeasurement.noise = 0.1", "put it under [measurement]"),
        ("[scenarios.a0.1]\nmeasurement.noise = 0.1", "needs quotes"),
        ("hosts.count = [30, 100]", "put the list under [vary]"),
        ("community = { matrix = [[0, 1], [0, 0]], strength = 0.3 }", "no effect"),
        ("dynamics.perturbation = { start = 5 }", "a start and a duration"),
        ("times = [5]\ndynamics.sampling_window = 20", "before 0 at every sampling time"),
        ("times = [1e7]\ndynamics.process_noise = 0.1", "allows times up to"),
        ("hosts.interaction_sd = [[0, 1], [1, 0]]", "2 rows for 10 species"),
        ("community = { matrix = [[0, 1], [-2, 0]], reciprocal = 'tied' }", "differs in size"),
        ("[claims.a]\nof = { rule = 'strict' }", "where the result lies"),
        ("[claims.a]\nabove = 1\nbelow = 0", "where the result lies"),
        ("[claims.a]\nabove = 0\nof = { scenario = 'bsae' }", "did you mean base?"),
        ("[claims.a]\nabove = 0\nof = { time = 3 }", "of.time = 3 is not in this study"),
        ("[claims.a]\nabove = 0\nof = { hosts.count = 3 }", "not a dimension of this study"),
        ("[claims.a]\nabove = 0\nof = { score = 'auprc', rule = 'strict' }", "auprc has no rule"),
        ("[claims.a]\nabove = 0\nminus = { scenario = 'base' }", "with itself"),
        ("[claims.a]\nabove = 0\nminus = { rule = ['strict', 'either'] }", "one baseline"),
        ("[claims.a]\nabvoe = 0", "did you mean above?"),
        ("hosts = 5", "hosts is a table"),
        ("hosts.count = -3", "hosts.count = -3 must be a whole number from 1 to 1,000,000; the"),
        ("hosts.count = true", "must be a whole number"),
        ("measurement.noise = '0,1'", "without quotes"),
        ("measurement.noise = nan", "must be a number"),
        ("inference.correction = 'bonferoni'", "did you mean bonferroni?"),
        ("estimators = ['pearsn']", "did you mean pearson?"),
        ("estimators = [{ name = 'pearson', stars = 1 }]", "not an option of pearson"),
        ("estimators = ['pearson', 'pearson']", "label of its own"),
        ("estimators = ['kendall']\ninference.test = 'analytic'", "it has no analytic test"),
        ("estimators = ['sparcc']", 'it needs measurement.scale = "counts"'),
        ("measurement.scale = 'relative'", 'it needs measurement.scale = "absolute"'),
        ("hosts.count = 10", "more hosts than species"),
        ("times = []", "must not be empty"),
        ("times = [1, 1.0]", "a time twice"),
        ("times = [-1]", "numbers from 0"),
        ("community.growth = 0", "must always be positive"),
        ("community.capacity = { normal = [5, 1] }", "add limits = [0, inf]"),
        ("community.capacity = { beta = [1, 1], rescale = [0, 1] }", "must always be positive"),
        ("community.initial = { uniform = [-1, 1] }", "must always be not negative"),
        ("community.growth = [1, 2]", "has 2 values for 10 species"),
        ("community.strength = { uniform = [1, 0] }", "wrong order"),
        ("community.strength = { normal = [0, 1], limits = [50, 60] }", "almost nothing"),
        ("community.strength = { gauss = [0, 1] }", "not part of a distribution"),
        ("community.matrix = [[1, 0], [0, 0]]", "0 on the diagonal"),
        ("community.matrix = [[0, 1], [0]]", "must be square"),
        ("community = { matrix = [[0, 1], [0, 0]], species = 3 }", "does not fit the 2×2 matrix"),
        ("community.matrix = [[0, 1], [0, 0]]\n[vary]\ncommunity.strength = [1, 2]", "no effect"),
        ("community = { density = 0.1, arcs_per_species = 2 }", "clashes with community.density"),
        ("community.arcs_per_species = 10", "use at most 9"),
        ("[vary]\nhosts.count = 30", "must be a list"),
        ("[vary]\nhosts.count = [30, 30.0]", "has 30 twice"),
        ("[vary]\nhosts.count = [30, 0]", "[vary]: hosts.count = 0 must"),
        ("[vary]\nseed = [1, 2]", "cannot differ between scenarios"),
        ("[scenarios.a]\nhosts.count = 50\n[vary]\nhosts.count = [30]", "already varied"),
        ("[scenarios.a]\nhosts.cuont = 1", "[scenarios.a]: hosts.cuont"),
        ("[[scenarios]]\nname = 'a'", "must be tables"),
        ("[axes.a]\nhosts.count = [30]", "must list the axis's labels"),
        ("[axes.a]\nvalues = [1, 2]\nhosts.count = [30]", "as long as values"),
        ("[axes.time]\nvalues = [1]\nhosts.count = [30]", "already use the name time"),
        (
            "[axes.a]\nvalues = [1]\nhosts.count = [30]\n"
            "[axes.A]\nvalues = [1]\nhosts.growth_sd = [1]",
            "already use the name A",
        ),
        ("extends = 'pinto-bsae'", "did you mean pinto-base?"),
        ("extends = 'study.toml'", "makes a loop"),
        ("seed = 1\nnetworks = = 3", "line 2"),
        ("seed = 1\ntimes = [3", "line 2"),
        ("hosts.count = 1000000000", "1,000,000"),
        ("hosts.count = 1000000\ncommunity.species = 1000", "over the limit"),
        (
            f"[vary]\nhosts.count = {[*range(20, 1020)]}\nscoring.min_strength = {[*range(999)]}",
            "limits",
        ),
        ("hosts.occupancy = 80", "from 0 to 1; write 0.8 for 80%"),
        ("hosts.occupancy = { normal = [0.5, 0.1] }", "add limits"),
        ("hosts.occupancy = [0.5, 1]", "has 2 values for 10 species"),
        ("community.topology = { name = 'random', reciprocity = 2 }", "from 0 to 1"),
        ("measurement.reads = 0.5", "must be a whole number"),
        ("inference.test = 'permutation'", "it has no permutation test"),
        ("analyses = ['graphs']", "did you mean graph"),
        ("analyses = 'graph'\n[axes.degree]\nvalues = [1]", "already use the name degree"),
        ("[claims.a]\nof.score = 'r2'\nabove = 0", 'add analyses = ["graph"]'),
    ],
)
def test_a_mistake_is_explained(write, text, message):
    with pytest.raises(InputError) as refusal:
        load(write(text))
    assert message in str(refusal.value)
    assert "study.toml" in str(refusal.value)


def test_mistakes_come_all_at_once_and_each_once(write):
    write("hosts.growth_sd = -1", "parent.toml")
    text = "extends = 'parent.toml'\nnetworks = 0\ncommunity.growth = [1]\nhosts.cuont = 1\n"
    with pytest.raises(InputError) as refusal:
        load(write(text + "[vary]\nhosts.count = [30, 40, 50]"), {"seed": "x"})
    lines = str(refusal.value).splitlines()
    assert len(lines) == 5
    assert sum("parent.toml: hosts.growth_sd = -1" in line for line in lines) == 1


def test_a_file_in_another_encoding_is_named(tmp_path):
    (tmp_path / "old.toml").write_bytes("seed = 1\ntitle = 'Erdös'".encode("cp1252"))
    with pytest.raises(InputError, match="line 2 is not UTF-8"):
        load("old.toml")


def test_an_estimator_checks_its_own_options(write, monkeypatch):
    options = {"stars": Option(0.05, number(0, 1))}
    record = Estimator("", "", analytic=("", ""), options=options)
    monkeypatch.setitem(ESTIMATORS, "lasso", record)
    study = load(
        write("estimators = ['lasso', { name = 'lasso', label = 'strict', stars = 0.02 }]")
    )
    assert [dict(m.estimator.options) for m in study.estimators] == [
        {"stars": 0.05},
        {"stars": 0.02},
    ]
    with pytest.raises(InputError, match="sets stars, which must be a number from 0 to 1"):
        load(write("estimators = [{ name = 'lasso', stars = 2 }]"))


anything = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda parts: (
        st.lists(parts, max_size=3)
        | st.dictionaries(
            st.sampled_from(["uniform", "lognormal", "limits", "name", "label"]), parts
        )
    ),
    max_leaves=6,
)


@given(anything)
def test_any_value_for_any_setting_is_taken_or_refused_in_words(value):
    for key in FIELDS:
        with suppress(InputError):
            study = load("pinto-base", {key: value})
            assert (
                Study.from_json(json.loads(json.dumps(study.to_json(), allow_nan=False))) == study
            )


def test_checking_a_study_loads_no_numerical_library():
    code = "import sys, sweep.cli.main, sweep.study.load as s\n"
    code += "s.load('pinto-base'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "dask", "zarr"} & set(loaded)


def test_a_file_that_is_too_large_is_refused(write):
    with pytest.raises(InputError, match="over the limit of 32 MiB"):
        load(write("#" * (32 * 2**20 + 1)))


def test_a_longitudinal_estimator_is_judged_by_the_studys_times(write, monkeypatch):
    record = Estimator("", function="unused:unused", longitudinal=True)
    monkeypatch.setitem(ESTIMATORS, "over-time", record)
    assert load(write("estimators = 'over-time'\ntimes = [1, 2]")).objections() == {}
    with pytest.raises(InputError, match="it needs at least two finite times"):
        load(write("estimators = 'over-time'"))
