"""A store can lack a score that the code knows, and a new score needs only its record."""

import subprocess
import sys

import pytest

import sweep

STUDY = """
networks = 4
[scenarios.base]
[scenarios.noisy]
measurement.noise = 0.1
[claims.positive]
of.score = "SCORE"
above = -1
"""
# It runs in a process of its own, because the tables of measures are made on import.
NEW_SCORE = """
import sys
from dataclasses import replace

import sweep
from sweep.catalog import variables
from sweep.catalog.variables import VARIABLES

like = sys.argv[1]
VARIABLES["novel"] = replace(VARIABLES[like], about="A new score")
variables.SCORES += ("novel",)

from sweep.catalog.measures import MEASURES
from sweep.cli.overview import print_summary
from sweep.cli.results import print_networks

# The store is older than the score.
print_summary("store.zarr", csv=True)
print_networks("store.zarr", csv=False)

results = sweep.open("store.zarr")
results["novel"] = results[like]
for case in results.attrs["study"]["claims"][0]["cases"]:
    case["cells"][0]["score"] = "novel"

assert MEASURES["novel"].title == "A new score"
assert sweep.summarize(results).novel_median.equals(sweep.summarize(results)[f"{like}_median"])
assert sweep.compare(results, "novel").difference.equals(sweep.compare(results, like).difference)
assert sweep.claims(results).n.tolist() == [4, 4]
"""


@pytest.mark.parametrize("like", ["f1", "auprc"], ids=["with rule", "without rule"])
def test_a_new_score_is_summarized_compared_and_claimed(run, like):
    run(STUDY.replace("SCORE", like))
    printed = subprocess.check_output([sys.executable, "-c", NEW_SCORE, like], text=True)
    assert "mcc_median" in printed
    assert "novel" not in printed


def test_a_score_that_the_results_lack_is_left_out_or_explained(run):
    older = run(STUDY.replace("SCORE", "f1")).drop_vars("mcc")
    assert [name for name in sweep.summarize(older) if name.startswith("mcc")] == []
    assert sweep.claims(older).verdict.tolist() == ["holds", "holds"]
    with pytest.raises(sweep.InputError, match=r"lack mcc.*older than the score"):
        sweep.compare(older, "mcc")
    with pytest.raises(sweep.InputError, match="lack f1"):
        sweep.claims(older.drop_vars("f1"))
