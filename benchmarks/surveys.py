"""Reading users' tables, and the whole of `sweep infer`, beside pandas, biom-format and SciPy."""

from functools import partial
from pathlib import Path

import biom
import h5py
import numpy as np
import pandas as pd
from timing import SEED, command, python, row, scratch_folder, use_one_core

import sweep
from sweep.formats.tables.files import read_table

SIZES = [(200, 100), (2000, 1000)]  # Taxa and samples.
SPEARMAN = """
import numpy as np, pandas as pd
from scipy import stats
counts = pd.read_csv("{}", index_col=0)
p = stats.spearmanr(counts.div(counts.sum(axis=1), axis=0)).pvalue
stats.false_discovery_control(p[np.triu_indices(len(p), 1)])
"""


def counts(taxa, samples):
    """Return a table of counts in which each taxon goes with one other."""
    rng = np.random.default_rng(SEED)
    logs = rng.normal(size=(samples, taxa))
    logs[:, 1::2] += 0.7 * logs[:, ::2]
    levels = np.exp(logs + rng.normal(size=taxa)) * (rng.random((samples, taxa)) < 0.9)
    reads = rng.lognormal(11, 0.5, samples).astype(int)
    table = rng.multinomial(reads, levels / levels.sum(axis=1, keepdims=True))
    return pd.DataFrame(table).add_prefix("OTU").rename("S{}".format)


def to_biom(frame, path):
    with h5py.File(path, "w") as file:
        biom.Table(frame.T.to_numpy(), frame.columns, frame.index).to_hdf5(file, "a benchmark")


def to_fractions(frame, path):
    frame.div(frame.sum(axis=1), axis=0).T.to_csv(path, sep="\t", float_format="%.5g")


# By name: its suffix, how to write it, and the peer that reads it.
FORMATS = {
    "CSV of counts": (".csv", pd.DataFrame.to_csv, "pandas", partial(pd.read_csv, index_col=0)),
    "TSV of fractions": (".tsv", to_fractions, "pandas", partial(pd.read_table, index_col=0)),
    "Parquet": (".parquet", pd.DataFrame.to_parquet, "pandas with pyarrow", pd.read_parquet),
    "BIOM": (
        ".biom",
        to_biom,
        "biom-format",
        lambda path: biom.load_table(path).to_dataframe(True),
    ),
    "Excel": (
        ".xlsx",
        pd.DataFrame.to_excel,
        "pandas with calamine",
        partial(pd.read_excel, index_col=0, engine="calamine"),
    ),
}


def labels(sizes):
    return "; ".join(f"{taxa} taxa × {samples}" for taxa, samples in sizes)


def main():
    for name, (suffix, write, peer, read) in FORMATS.items():
        sizes = [SIZES[0], (2000, 100)] if name == "Excel" else SIZES
        files = [Path(f"{taxa}{suffix}") for taxa, _ in sizes]
        for size, file in zip(sizes, files, strict=True):
            write(counts(*size), file)
        contests = [(partial(read_table, file), partial(read, file)) for file in files]
        row(f"Reading {name}", labels(sizes), peer, python=contests)
    files = [f"{taxa}.csv" for taxa, _ in SIZES]
    row(
        "`infer` on a file, with its defaults",
        labels(SIZES),
        "pandas, SciPy",
        command=[(command("infer", f), python(SPEARMAN.format(f))) for f in files],
        python=[(partial(sweep.infer, f), partial(exec, SPEARMAN.format(f), {})) for f in files],
    )


if __name__ == "__main__":
    use_one_core()
    with scratch_folder():
        main()
