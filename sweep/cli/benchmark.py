"""What `benchmark` prints."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from sweep.catalog.estimators import ESTIMATORS
from sweep.cli.surveys import as_read, reporting
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.study.load import load
from sweep.survey import remake
from sweep.survey.benchmark import Benchmark
from sweep.survey.choices import Choices, choose_estimator


def names_to_run(asked: Sequence[str], choices: Choices) -> list[str]:
    """Check those asked for. By default give the shipped benchmark's, the table's default first."""
    if asked:
        return [choose_estimator(name).name for name in dict.fromkeys(asked)]
    shipped = [method.label for method in load("estimator-benchmark").estimators]
    shipped.sort(key=lambda name: "permutation" in ESTIMATORS[name].tests)  # Those take longest.
    return list(dict.fromkeys([choices.estimator.name, *shipped]))


def introduction(table: Table, choices: Choices, benchmark: Benchmark, tables: int) -> list[str]:
    samples, taxa = benchmark.values.shape
    planted, repeated = (
        len(benchmark.remade("shuffled", 0).planted),
        benchmark.remade("repeated", 0),
    )
    return [
        as_read(table, choices),
        *table.notes,
        *(f"Warning: {warning}" for warning in table.warnings),
        f"Its {taxa:,} taxa to test, in {samples:,} samples, are remade {tables} time(s) in each "
        f"of three ways, with {planted} pair(s) planted at a correlation of {remake.CORRELATION}:",
        "  shuffled: each taxon is shuffled over all samples.",
        f"  habitats: each is shuffled within {len(set(benchmark.habitats))} habitat(s), which "
        "the estimators are not told.",
        f"  repeated: {len(repeated.values) // remake.VISITS:,} shuffled people give "
        f"{remake.VISITS} samples each.",
        "Each cell has the false edges a table, and then the share of planted pairs found.",
    ]


def print_outcomes(
    benchmark: Benchmark, names: list[str], workers: int | None, as_json: bool
) -> None:
    """Print each row as it is finished, since some estimators take minutes."""
    out, width = sys.stderr if as_json else sys.stdout, max(map(len, ["estimator", *names]))
    print(f"\n{'estimator':{width}}", *(f"{design:>16}" for design in remake.DESIGNS), file=out)
    rows: list[dict[str, Any]] = []
    for name in names:
        try:
            with reporting() as report:
                outcomes = benchmark.outcomes(name, workers, report)
        except InputError as error:
            rows.append({"estimator": name, "does_not_apply": str(error).partition(";")[0]})
            cells = [f" {rows[-1]['does_not_apply']}"]
        else:
            rows.append({"estimator": name} | {d: vars(one) for d, one in outcomes.items()})
            cells = [f"{o.false_edges:10,.1f} {o.planted_found:5.0%}" for o in outcomes.values()]
        print(f"{name:{width}}", *cells, file=out, flush=True)
    if as_json:
        print(json.dumps(rows, indent=2, allow_nan=False))
