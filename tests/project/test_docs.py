"""The docs' study files and Python run, and their references and links are current."""

import re
import runpy
from functools import partial

import numpy as np
import pytest
from manual import ROOT, examples, pages

import sweep
from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.measures import MEASURES
from sweep.catalog.plots import PLOTS
from sweep.catalog.variables import VARIABLES
from sweep.study.load import load
from sweep.study.study import FIELDS


def test_the_example_studies_load(write):
    texts = examples("README.md", "toml") + examples("docs/studies.md", "toml")
    texts += examples("docs/claims.md", "toml") + examples("docs/analyses.md", "toml")
    assert [len(load(write(text)).scenarios) for text in texts] == [9, 9, 8, 6, 2]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_python_examples_run():
    names = {}
    for code in (
        examples("docs/python.md", "python")
        + examples("docs/store.md", "python")
        + examples("docs/surveys.md", "python")
    ):
        exec(code, names)
    assert names["x"].shape == (2, 300, 10)
    assert names["path"].shape == (200, 300, 10)
    assert names["detail"].abundance.shape == (200, 2, 300, 10)


def test_the_example_of_the_analyses_runs(run):
    run(*examples("docs/analyses.md", "toml"), "results/shapes.zarr")
    names = {}
    exec(*examples("docs/analyses.md", "python"), names)
    assert sweep.keystones(names["ds"], [0.5], pool=True).accuracy.min() > 0.5


def test_the_examples_of_extending_run(monkeypatch, client):
    monkeypatch.setattr("sweep.catalog.plugins._defined", {})
    monkeypatch.setattr(sweep, "run", partial(sweep.run, client=client))
    exec("".join(examples("docs/extending.md", "python")), names := {})
    assert names["ds"].f1.sel(estimator="shrunk", rule="either").mean() > 0.1
    assert not np.triu(sweep.open("results/one-way.zarr").interaction).any()


@pytest.mark.parametrize("page", pages(ROOT), ids=lambda page: f"{page.parent.name}/{page.name}")
def test_the_references_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert runpy.run_path(ROOT / "scripts/references.py")["renewed"](text) == text
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        other = page.parent / target if target else page
        assert other.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", other.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_score_for_claims_is_documented():
    text = "".join(
        (ROOT / f"docs/{page}.md").read_text() for page in ("claims", "analyses", "store")
    )
    assert [name for name in MEASURES if f"`{name}`" not in text] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("studies", FIELDS),
        ("store", VARIABLES),
        ("python", sweep.__all__),
        ("figures", PLOTS),
        ("inference", ESTIMATORS),
    ],
)
def test_every_name_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if not re.search(rf"`(sweep\.)?{name}\b", text)] == []
