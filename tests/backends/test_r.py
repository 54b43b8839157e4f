"""The round trip through real R, with the docs' script. It also checks our StARS against huge's."""

import re
import subprocess
from pathlib import Path

import numpy as np
from servers import installed

import sweep

STUDY = """
extends = "berry-widder-standard"
networks = 12
estimators = ["neighbourhood", "glasso"]
community.species = 40
hosts.count = 200
measurement.scale = "counts"
"""


def test_the_script_of_the_docs_agrees_with_our_estimators(run, command):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    script = re.search(r"(?s)```r\n(.*?)```", page)[1]
    run(STUDY)
    command("export", "store.zarr", "tables")
    for ours, theirs in {"neighbourhood": "mb", "glasso": "glasso"}.items():
        text = script if theirs == "glasso" else _for_mb(script)
        Path("infer.R").write_text(text)
        subprocess.run([installed("r-huge", "Rscript"), "infer.R"], check=True)
        command("score", "store.zarr", "--estimator", f"huge-{theirs}", "--from", "networks")

        results = sweep.open("store.zarr").load()
        one, other = (results.edge.sel(estimator=e).to_numpy() for e in (ours, f"huge-{theirs}"))
        # Their subsamples differ, and so now and then does the penalty, by one step.
        same = (one == other).all(axis=(0, 2, 3, 4))
        shared = np.count_nonzero((one == other) & (one != 0)) / np.count_nonzero(
            abs(one) + abs(other)
        )
        print(f"{theirs}: {same.sum()} of {len(same)} identical; {shared:.2f} of edges shared")
        assert same.sum() >= 4
        assert shared > 0.75


def _for_mb(script):
    weights = "beta <- as.matrix(fit$beta[[best$opt.index]])\n"
    weights += "weights <- ifelse(abs(beta) >= abs(t(beta)), beta, t(beta))"
    return re.sub(r"weights <- -cov2cor.*", lambda _: weights, script.replace('"glasso"', '"mb"'))
