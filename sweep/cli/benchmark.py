"""What `benchmark` prints."""

import sys
from collections.abc import Sequence
from typing import Any

from sweep.catalog.estimators import ESTIMATORS
from sweep.cli.surveys import describe_reading
from sweep.cli.text import print_json, progress_line
from sweep.errors import InputError
from sweep.formats.tables.table import Table
from sweep.study.load import load
from sweep.survey import remake
from sweep.survey.benchmark import Benchmark
from sweep.survey.choices import SurveyChoices, choose_estimator


def estimators_to_run(asked: Sequence[str], choices: SurveyChoices) -> list[str]:
    """Return the names of the estimators that were asked for, after checking them.

    If none was, they are the table's default and then those of the shipped benchmark.
    """
    if asked:
        return [choose_estimator(name).name for name in dict.fromkeys(asked)]
    shipped = [method.label for method in load("estimator-benchmark").estimators]
    shipped.sort(key=lambda name: "permutation" in ESTIMATORS[name].tests)  # The slowest go last.
    return list(dict.fromkeys([choices.estimator.name, *shipped]))


def introduction(
    table: Table, choices: SurveyChoices, benchmark: Benchmark, tables: int
) -> list[str]:
    """Return the lines that say how the table was read, and how it is remade."""
    samples, taxa = benchmark.values.shape
    planted = len(benchmark.remade("shuffled", 0).planted)
    people = len(benchmark.remade("repeated", 0).values) // remake.VISITS
    return [
        *describe_reading(table, choices),
        f"Its {taxa:,} taxa to test, in {samples:,} samples, are remade {tables} time(s) in each "
        f"of three ways, with {planted} pair(s) planted at a correlation of {remake.CORRELATION}:",
        "  shuffled: each taxon is shuffled over all samples.",
        f"  habitats: each is shuffled within {len(set(benchmark.habitats))} habitat(s), which "
        "the estimators are not told.",
        f"  repeated: {people:,} shuffled people give {remake.VISITS} samples each.",
        "Each cell has the false edges a table, and then the share of planted pairs found.",
    ]


def print_outcomes(
    benchmark: Benchmark, estimators: list[str], workers: int | None, as_json: bool
) -> None:
    """Run each estimator and print its row at once, since some of them take minutes."""
    out = sys.stderr if as_json else sys.stdout
    width = max(map(len, ["estimator", *estimators]))
    print(f"\n{'estimator':{width}}", *(f"{design:>16}" for design in remake.DESIGNS), file=out)
    rows: list[dict[str, Any]] = []
    for name in estimators:
        try:
            with progress_line() as progress:
                outcomes = benchmark.outcomes(name, workers, progress)
        except InputError as error:
            reason = str(error).partition(";")[0]  # Without the remedy.
            rows.append({"estimator": name, "does_not_apply": reason})
            cells = [f" {reason}"]
        else:
            rows.append({"estimator": name} | {key: vars(one) for key, one in outcomes.items()})
            cells = [
                f"{outcome.false_edges:10,.1f} {outcome.planted_found:5.0%}"
                for outcome in outcomes.values()
            ]
        print(f"{name:{width}}", *cells, file=out, flush=True)
    if as_json:
        print_json(rows)
