"""The false edges of the two rank estimators for surveys, where nothing is associated.

Usage: benchmarks/run false_edges [TABLES]

Samples are independent here. What makes these hard is that a total is shared by few taxa, or
filled by one. `sweep benchmark` has the tables with habitats and repeated people.
"""

import itertools
import sys

import numpy as np
import pandas as pd
from scipy import special

import sweep

KINDS = ("even", "skewed", "sparse", "shallow", "dominated")
TAXA, SAMPLES = (4, 6, 10, 20, 50, 150), (15, 60, 300, 2000)


def table(kind, taxa, samples, form, rng):
    usual = rng.normal(0, 0.3 if kind == "even" else 1.5, taxa)
    logs = rng.normal(usual, rng.uniform(0.7, 1.4, taxa), (samples, taxa))
    if kind == "sparse":
        logs[:, 1:][rng.random((samples, taxa - 1)) > rng.uniform(0.2, 1, taxa - 1)] = -np.inf
    if kind == "dominated":  # The first taxon has about 95% of the reads.
        logs[:, 0] += np.log(19) + special.logsumexp(usual[1:] + 0.5) - usual[0]
    reads = rng.lognormal(6 if kind == "shallow" else 10, 0.7, samples).astype(int) + 20
    counts = rng.multinomial(reads, special.softmax(logs, axis=1))
    return pd.DataFrame(counts if form == "counts" else counts / reads[:, None])


def main(tables="20"):
    rows = []
    for case in itertools.product(KINDS, TAXA, SAMPLES, ("counts", "fractions")):
        for seed in range(int(tables)):
            rng = np.random.default_rng([seed, len(rows)])
            found = sweep.infer(table(*case, rng), workers=1).attrs
            rows.append((*case, found["edges"], found.get("edges_unadjusted", 0)))
    names = ["kind", "taxa", "samples", "form"]
    edges = pd.DataFrame(rows, columns=[*names, "adjusted-ranks", "normalised-spearman"])
    for name, counts in edges.set_index(names).items():
        cases = counts.groupby(names).agg(any=lambda found: (found > 0).mean(), edges="mean")
        print(f"{name}: {cases['any'].mean():.1%} of the tables of {len(cases)} kinds got an edge.")
        print(cases.nlargest(6, "any"), end="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
