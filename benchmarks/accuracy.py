"""The table of the study `estimator-benchmark`, with the chance level, times, and outside data.

Usage: benchmarks/run accuracy STORE [FOLDER]

FOLDER has demo.n500_p20_eq1.counts.txt and .truth.txt, from the data of CSB5/BEEM-static.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_seconds, use_one_core

import sweep
from sweep.catalog.estimators import record
from sweep.inference.entry import infer_networks
from sweep.inference.samples import Samples
from sweep.pipeline.score import scored
from sweep.study.load import load
from sweep.study.settings import DEFAULTS

STUDY = "estimator-benchmark"


@sweep.estimator("chance", "1")
def chance(table, generator):
    """The best F1 of a blind guess is from calling every pair, each with a coin's sign."""
    upper = np.triu(generator.normal(size=(table.shape[1],) * 2))
    return upper + upper.T


def cell(f1: float, auprc: float) -> str:
    return "" if np.isnan(f1) else f"{f1:.2f} ({auprc:.2f})"


def outside(folder: Path, method, scale: str) -> tuple[str, float]:
    """Its cell, and its F1 with directions."""
    table = pd.read_csv(folder / "demo.n500_p20_eq1.counts.txt", sep="\t", index_col=0).T
    arcs = pd.read_csv(folder / "demo.n500_p20_eq1.truth.txt", sep="\t").dropna()
    truth = arcs.pivot(index="target_taxon", columns="source_taxon", values="value")
    truth = truth.loc[table.columns, table.columns].to_numpy() * (1 - np.eye(table.shape[1]))
    values = table.to_numpy()
    if scale == "counts":
        shares = values / values.sum(axis=1, keepdims=True)
        values = np.random.default_rng(0).multinomial(10_000, shares)
    if record(method.estimator).unmet_need(*values.shape, scale, "auto"):
        return "", np.nan
    tables = [Samples(values.astype(np.float32), scale)]
    found = infer_networks(tables, method.estimator, DEFAULTS.inference, np.random.default_rng)
    scores = scored(found, truth[None], DEFAULTS, record(method.estimator), ())
    return cell(scores["f1"][0, 1], scores["auprc"][0]), scores["f1"][0, 3]


def main(store: str, folder: str = "") -> None:
    labels = [method.label for method in load(STUDY).estimators]
    changes = {"estimators": [*labels, chance]}
    results, study = sweep.run(STUDY, store, set=changes).squeeze("time"), load(STUDY, changes)
    summary = sweep.summarize(results).compute()
    strongest = summary.sel(rule="strongest")
    use_one_core()
    timed = next(scenario for scenario in study.scenarios if scenario.label == "varied-counts")
    abundance = results.abundance.sel(scenario=timed.label)[:4, :200].to_numpy()
    tables = [Samples(values, "counts") for values in abundance]

    for method in study.estimators:
        own = strongest.sel(estimator=method.label)
        cells = list(map(cell, own.f1.values[:-1], own.auprc.values[:-1]))
        false = results.fp.sel(scenario="no-arcs", estimator=method.label, rule="either").mean()
        cells.append("" if false.isnull() else f"{float(false):.1f}")
        cells += [outside(Path(folder), method, s)[0] for s in ("absolute", "counts") if folder]
        arguments = method.estimator, timed.settings.inference, np.random.default_rng
        run = partial(infer_networks, tables, *arguments)
        seconds = best_seconds({"": run}, 2)[""]
        cells.append(f"{seconds / len(tables) * 1e3:.0f}")
        print(f"| `{method.label}` | {' | '.join(cells)} |", flush=True)

    print(f"Largest standard error of F1: {float(strongest.f1_se.max()):.3f}")
    directed = summary.sel(estimator="steady-state", rule="directed")
    print(directed[["f1", "f1_se", "precision", "sensitivity"]].reset_coords(drop=True).to_pandas())
    for scale in ("absolute", "counts") if folder else ():
        f1 = outside(Path(folder), study.estimators[labels.index("steady-state")], scale)[1]
        print(f"Outside data, {scale}: steady-state's directed F1 is {f1:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
