from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import sweep
from sweep.study.load import load

M = [[-1, 0.2, -0.4], [0.3, -0.5, 0], [-0.1, -0.6, -2]]
RATES = [0.5, 0.25, 1]
GLV = "taxon\tAa\tBb\tCc\nAa\t-1\t0.2\t-0.4\nBb\t0.3\t-0.5\t0\nCc\t-0.1\t-0.6\t-2\n"
GROWTH = "taxon\tgrowth\tnote\nCc\t1\tx\nAa\t0.5\ty\nBb\t0.25\tz\n"
OURS = ",Aa,Bb\nAa,0,-0.7\nBb,0.5,0\n"


def test_the_usual_form_follows_its_own_equation_and_lives_on_in_the_store(write, client):
    write(GLV, "data/M.tsv"), write(GROWTH, "data/r.tsv")
    study = write(
        "networks = 2\ntimes = [3]\nhosts = { count = 20, interaction_sd = 0, initial_sd = 1 }\n"
        'community.matrix = { file = "M.tsv", growth = "r.tsv" }',
        "data/study.toml",
    )
    results = sweep.run(study, "store.zarr", client=client, progress=False)
    assert results.species_name.values.tolist() == ["Aa", "Bb", "Cc"]
    (recipe,) = results.attrs["study"]["recipes"]
    assert (recipe["files"]["M.tsv"], recipe["files"]["r.tsv"]) == (GLV, GROWTH)

    write(GLV.replace("0.3", "0.31"), "data/M.tsv")
    with pytest.raises(sweep.InputError, match=r"community\.matrix is .* in the store"):
        sweep.run(study, "store.zarr", client=client, progress=False)
    Path("data/M.tsv").unlink()
    one = sweep.replay("store.zarr", network=1)
    path = solve_ivp(
        lambda _, x: x * (RATES + np.dot(M, x)), (0, 3), one.initial[7], rtol=1e-10, atol=1e-12
    )
    np.testing.assert_allclose(one.state[0, 7], path.y[:, -1], rtol=1e-5)
    assert sweep.plot("store.zarr", "scatter").chart.panels[0].x.title == "Abundance of Aa"


@pytest.mark.parametrize(
    "text",
    [
        OURS,
        '"Aa" "Bb"\n"Aa" 0 -0.7\n"Bb" 0.5 0\n',
        "\ufeffMy matrix;;\r\n;;\r\nspecies;bb;AA\r\nAa;-0,7;0\r\n\r\nBb;0;0,5\r\n",
        "# fitted\n#OTU ID\tAa\tBb\t\nAa\t0\t-7e-1\t\nBb\t.5\t0\t\n",
    ],
)
def test_our_form_as_people_save_it(write, settings, text):
    write(text, "m.csv")
    community = settings('community.matrix = "m.csv"').community
    assert (community.matrix, community.names) == (((0, -0.7), (0.5, 0)), ("Aa", "Bb"))


def test_growth_may_be_a_column_and_files_may_be_varied(write):
    write("x,r,Aa,Bb\nAa,0.5,-1,0.2\nBb,2,-1,-4", "glv.csv"), write(OURS, "ours.csv")
    study = load(write('[vary]\ncommunity.matrix = ["glv.csv", "ours.csv"]'))
    assert study.scenarios[0].label == "community.matrix=glv.csv"
    community = study.scenarios[0].settings.community
    assert (community.matrix, community.capacity) == (((0, 0.4), (-0.5, 0)), (0.5, 0.5))
    assert load(write(""), {"community.matrix": Path("ours.csv")}).scenarios[0].settings == (
        study.scenarios[1].settings
    )


@pytest.mark.parametrize(
    ("matrix", "growth", "more", "message"),
    [
        (GLV, None, "", "line 2: Aa has -1 on the diagonal, which must be 0. If this is M"),
        (GLV, GROWTH.replace("0.25", "-0.25"), "", "r.tsv, line 4: Bb grows at -0.25"),
        (GLV, GROWTH.replace("Cc\t1\tx\n", ""), "", "has no growth rate for Cc"),
        (GLV.replace("-2", "0"), GROWTH, "", "line 4: Cc has 0 on the diagonal"),
        (
            GLV.replace("0.3", ""),
            GROWTH,
            "",
            "line 3: '' under 'Aa' for 'Bb' must be a finite number",
        ),
        (GLV.replace("\tBb", "\tDd"), GROWTH, "", "the column 'Dd' has no row"),
        (GLV.replace("Bb\t0.3", "Aa\t0.3"), GROWTH, "", "'Aa' is empty or repeated"),
        ("0\t1\n2\t0\n", None, "", "must have the species' names"),
        (GLV, GROWTH, "community.growth = 2", "is set by the matrix's file, M.tsv"),
        (None, None, "", "M.tsv cannot be read"),
    ],
)
def test_a_mistake_is_named_with_its_place(write, matrix, growth, more, message):
    for text, name in ((matrix, "M.tsv"), (growth, "r.tsv")):
        if text:
            write(text, name)
    given = '{ file = "M.tsv", growth = "r.tsv" }' if growth else '"M.tsv"'
    with pytest.raises(sweep.InputError, match=message):
        load(write(f"community.matrix = {given}\n{more}"))
