import re
from pathlib import Path

import pytest

import sweep
from sweep.catalog.variables import VARIABLES
from sweep.study.load import load
from sweep.study.study import FIELDS

ROOT = Path(__file__).parents[1]


def examples(page, language):
    found = re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())
    assert found
    return found


def test_the_example_studies_load(write):
    texts = examples("README.md", "toml") + examples("docs/studies.md", "toml")
    texts += examples("docs/claims.md", "toml")
    assert [len(load(write(text)).scenarios) for text in texts] == [9, 9, 8, 6]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_python_examples_run():
    names = {}
    for code in examples("docs/python.md", "python") + examples("docs/store.md", "python"):
        exec(code, names)
    assert names["x"].shape == (2, 300, 10)
    assert names["path"].shape == (200, 300, 10)
    assert names["detail"].abundance.shape == (200, 2, 300, 10)


@pytest.mark.parametrize(
    ("page", "names"), [("studies", FIELDS), ("store", VARIABLES), ("python", sweep.__all__)]
)
def test_every_name_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if not re.search(rf"`(sweep\.)?{name}\b", text)] == []
