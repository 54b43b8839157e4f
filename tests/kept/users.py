"""The user's estimator and the outside program of users.toml.

Run as a script under a released version, in an empty folder, this makes that version's store.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import sweep


def strong_pairs(table, cut):
    r = np.corrcoef(table.T)
    return {"association": r, "edge": abs(r) > cut}


def add_outside_scores(store):
    """Score the strongest rank correlation of each table as its one edge."""
    command = [sys.executable, "-m", "sweep"]
    subprocess.run([*command, "export", store, "tables"], check=True)
    Path("answers").mkdir(exist_ok=True)
    for path in Path("tables").glob("*.tsv"):
        r = pd.read_csv(path, sep="\t", index_col=0).corr("spearman")
        pairs = r.where(np.tri(len(r), k=-1, dtype=bool)).stack()
        source, target = pairs.abs().idxmax()
        edge = f"{source},{target},{pairs[source, target]:.4f}"
        Path("answers", f"{path.stem}.csv").write_text(f"source,target,weight\n{edge}\n")
    subprocess.run(
        [*command, "score", store, "--estimator", "theirs", "--from", "answers"], check=True
    )


if __name__ == "__main__":
    sweep.estimator("strong-pairs", version="1")(strong_pairs)
    sweep.run(Path(__file__).with_suffix(".toml"), "users.zarr")
    add_outside_scores("users.zarr")
