"""`sweep infer` on 2000 taxa by 1000 samples: time on all cores and on one, and peak memory.

Usage: benchmarks/run survey [ESTIMATOR...]

The peer reads the file with pandas, and takes SciPy's Spearman correlations and their correction.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PEER = """
import sys, numpy as np, pandas as pd
from scipy import stats
p = stats.spearmanr(pd.read_csv(sys.argv[1], index_col=0)).pvalue
q = stats.false_discovery_control(p[np.triu_indices(len(p), 1)])
print('{"edges": %d}' % (q <= 0.05).sum())
"""


def write_table(path: Path, samples: int = 1000, taxa: int = 2000) -> None:
    """A thousand pairs go together."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(samples, taxa))
    logs[:, 1::2] += 0.7 * logs[:, ::2]
    levels = np.exp(logs + rng.normal(size=taxa)) * (rng.random((samples, taxa)) < 0.9)
    reads = rng.lognormal(11, 0.5, samples).astype(int)
    counts = rng.multinomial(reads, levels / levels.sum(axis=1, keepdims=True))
    pd.DataFrame(counts).add_prefix("OTU").to_csv(path)


def run(*line: str) -> tuple[float, float, int]:
    """Seconds, peak MiB, and edges."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *line], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    edges = json.load(process.stdout)["edges"]
    return time.perf_counter() - start, os.wait4(process.pid, 0)[2].ru_maxrss / 1024, edges


def main(*estimators: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "table.csv"))
        print(
            "pandas and SciPy: {:.1f} s, {:.0f} MiB, {:,} edges".format(*run("-c", PEER, str(path)))
        )
        for name in estimators or ("normalised-spearman", "glasso", "sparcc", "steady-state"):
            line = ("-m", "sweep", "infer", str(path), "--json", "--estimator", name)
            print(
                "{}: {:.1f} s, {:.0f} MiB, {:,} edges".format(name, *run(*line)), end="", flush=True
            )
            print(f"; on one core {run(*line, '--workers', '1')[0]:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
