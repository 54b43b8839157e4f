"""What `infer` prints and writes."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweep.analysis.wording import as_csv
from sweep.catalog.estimators import record
from sweep.catalog.values import show
from sweep.cli.text import print_columns
from sweep.errors import InputError
from sweep.inference.spread import Report
from sweep.survey.choices import WORDS, Choices
from sweep.survey.inference import Inferred
from sweep.tables.table import Table

SUFFIXES = (".csv", ".tsv", ".graphml", ".html")
_SHOWN = 10


def check_output(out: Path, inputs: list[Path]) -> None:
    from sweep.store.location import make_folder

    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}")
    if out.is_dir() or (out.exists() and any(p.exists() and out.samefile(p) for p in inputs)):
        raise InputError(f"--out {out} is a folder or one of the files to read; give another name")
    make_folder(out.parent)


def as_read(table: Table, choices: Choices) -> str:
    kind = "neither counts nor fractions" if choices.is_guess else WORDS[choices.scale]
    samples, taxa = (
        f"{len(names):,} {what} ({names[0][:24]}, {names[1][:24]}, ...)"
        for names, what in ((table.samples, "samples"), (table.taxa, "taxa"))
    )
    return (
        f"Read {Path(table.source).name} ({table.format}): {samples} and {taxa}. The values are "
        f"{kind}, and total {table.values.sum():,.10g}."
    )


@contextmanager
def reporting() -> Iterator[Report]:
    """On a terminal one line is rewritten. Elsewhere there is one every few seconds."""
    is_terminal, start = sys.stderr.isatty(), time.monotonic()
    last = 0.0

    def report(what: str, done: int, total: int) -> None:
        nonlocal last
        if (elapsed := time.monotonic() - start) - last > (0.2 if is_terminal else 5):
            last, line = elapsed, f"{what}: {done:,} of {total:,}, after {elapsed:.0f} s"
            print(
                f"\r{line}\x1b[K" if is_terminal else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )

    try:
        yield report
    finally:
        print("\r\x1b[K" * bool(is_terminal and last), end="", file=sys.stderr)


def _lines(result: Inferred) -> list[str]:
    about, settings = result.summary(), result.choices.settings
    how = f"Estimator: {show(result.choices.estimator.plain()).strip(chr(34))}"
    if record(result.choices.estimator).tests:
        how += f", with its {about['test']} test"
    if "stability" not in result.edges:
        how += f"; correction {settings.correction} at {settings.level:g}"
    groups = ", ".join(f"{name} ({count})" for name, count in [*about["groups"].items()][:12])
    groups += ", ..." * (len(about["groups"]) > 12)
    found = f"Found {about['edges']:,} edge(s) among {about['taxa_tested']:,} taxa"
    return [
        as_read(result.table, result.choices),
        *result.notes,
        f"{how}; prevalence of at least {settings.min_prevalence:.0%}; seed {result.seed}.",
        *[f"Tested within {len(about['groups'])} group(s): {groups}" + "." * (groups[-1:] == ")")]
        * bool(groups),
        f"{found}, in {about['samples_used']:,} samples.",
        *(f"Warning: {caution}" for caution in result.cautions),
    ]


def report(result: Inferred, out: Path | None, as_json: bool) -> None:
    edges, lines = result.edges, _lines(result)
    if out:
        _write(result, lines, out)
    print(*lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(result.summary(), indent=2, allow_nan=False))
    elif out:
        print(f"Wrote {out}.")
    elif len(edges["source"]):
        best = zip(*(column[:_SHOWN] for column in edges.values()), strict=True)
        cells = ([c[:40] if isinstance(c, str) else f"{c:.3g}" for c in row] for row in best)
        print()
        print_columns([list(edges), *cells], left=2)
        print("--out FILE.csv writes them all.")


def _write(result: Inferred, lines: list[str], out: Path) -> None:
    import pandas as pd

    edges, suffix = pd.DataFrame(result.edges), out.suffix.lower()
    if suffix == ".graphml":
        import networkx as nx

        graph = nx.DiGraph() if result.is_directed else nx.Graph()
        # XML cannot hold control characters. Cytoscape labels a node by its `name`.
        names = {name: re.sub(r"[\x00-\x1f]", " ", name) for name in result.taxa}
        graph.add_nodes_from((name, {"name": name}) for name in names.values())
        for edge in edges.dropna(axis=1, how="all").to_dict("records"):
            graph.add_edge(names[edge.pop("source")], names[edge.pop("target")], **edge)
        nx.write_graphml(graph, out)
    elif suffix == ".html":
        from sweep.views.survey import page

        title, signed = Path(result.table.source).name, record(result.choices.estimator).signed
        out.write_text(page(title, lines, edges, result.is_directed, signed), encoding="utf-8")
    else:
        out.write_text(as_csv(edges, separator="\t" if suffix == ".tsv" else ","), encoding="utf-8")
