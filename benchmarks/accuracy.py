"""The tables of the study `estimator-benchmark`, with the chance level, times, and outside data.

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
from sweep.catalog.estimators import estimator_record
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
    guess = upper + upper.T
    return {"association": guess, "edge": guess != 0}


def print_table(title: str, rows: dict[str, dict[str, float]], digits: int) -> None:
    """Print a Markdown table with a row for each estimator. NaN is an empty cell."""
    columns = list(next(iter(rows.values())))
    print(f"{title}\n\n| Estimator | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for label, row in rows.items():
        cells = ["" if np.isnan(value) else f"{value:,.{digits}f}" for value in row.values()]
        print(f"| `{label}` | {' | '.join(cells)} |")
    print()


def on_beem(folder: Path, method, scale: str) -> dict[str, float]:
    """Return an estimator's scores on BEEM's table. They are NaN if it does not apply."""
    table = pd.read_csv(folder / "demo.n500_p20_eq1.counts.txt", sep="\t", index_col=0).T
    arcs = pd.read_csv(folder / "demo.n500_p20_eq1.truth.txt", sep="\t").dropna()
    truth = arcs.pivot(index="target_taxon", columns="source_taxon", values="value")
    truth = truth.loc[table.columns, table.columns].to_numpy() * (1 - np.eye(table.shape[1]))
    values = table.to_numpy()
    if scale == "counts":
        shares = values / values.sum(axis=1, keepdims=True)
        values = np.random.default_rng(0).multinomial(10_000, shares)
    if estimator_record(method.estimator).unmet_need(*values.shape, scale, "auto"):
        return dict.fromkeys(["f1", "directed_f1", "auprc"], np.nan)
    tables = [Samples(values.astype(np.float32), scale)]
    found = infer_networks(tables, method.estimator, DEFAULTS.inference, np.random.default_rng)
    scores = scored(found, truth[None], DEFAULTS, estimator_record(method.estimator), ())
    _, strongest, _, directed = scores["f1"][0]
    return {"f1": strongest, "directed_f1": directed, "auprc": scores["auprc"][0]}


def main(store: str, folder: str = "") -> None:
    labels = [method.label for method in load(STUDY).estimators]
    changes = {"estimators": [*labels, chance]}
    study = load(STUDY, changes)
    results = sweep.run(STUDY, store, set=changes).squeeze("time")
    summary = sweep.summarize(results).compute()
    strongest = summary.sel(rule="strongest")
    use_one_core()
    timed = next(scenario for scenario in study.scenarios if scenario.label == "varied-counts")
    abundance = results.abundance.sel(scenario=timed.label)[:4, :200].to_numpy()
    tables = [Samples(values, "counts") for values in abundance]
    scales = ["absolute", "counts"] if folder else []

    accuracy, costs = {"f1": {}, "auprc": {}}, {}
    for method in study.estimators:
        means = strongest.sel(estimator=method.label).drop_sel(scenario="no-arcs")
        beem = {f"BEEM, {scale}": on_beem(Path(folder), method, scale) for scale in scales}
        for score, rows in accuracy.items():
            rows[method.label] = means[score].to_series().to_dict()
            rows[method.label] |= {column: scores[score] for column, scores in beem.items()}
        false = results.fp.sel(scenario="no-arcs", estimator=method.label, rule="either").mean()
        arguments = method.estimator, timed.settings.inference, np.random.default_rng
        seconds = best_seconds({"": partial(infer_networks, tables, *arguments)}, 2)[""]
        costs[method.label] = {
            "False edges when nothing interacts": float(false),
            "Time for one table (ms)": seconds / len(tables) * 1e3,
        }
    print_table("Mean F1", accuracy["f1"], 2)
    print_table("Mean area under the precision-recall curve", accuracy["auprc"], 2)
    print_table("False edges and time", costs, 1)

    print(f"Largest standard error of F1: {float(strongest.f1_se.max()):.3f}")
    directed = summary.sel(estimator="steady-state", rule="directed")
    print(directed[["f1", "f1_se", "precision", "sensitivity"]].reset_coords(drop=True).to_pandas())
    steady_state = study.estimators[labels.index("steady-state")]
    for scale in scales:
        f1 = on_beem(Path(folder), steady_state, scale)["directed_f1"]
        print(f"Outside data, {scale}: steady-state's directed F1 is {f1:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
