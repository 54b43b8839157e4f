"""What `infer` prints and writes."""

import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sweep.analysis.wording import as_csv
from sweep.catalog.estimators import record
from sweep.catalog.values import show
from sweep.cli.text import print_columns
from sweep.errors import InputError
from sweep.formats.tables.metadata import own_groups, read_groups
from sweep.formats.tables.table import Table
from sweep.inference.estimators.inflation import MANY_SPECIES
from sweep.inference.spread import Report
from sweep.survey.choices import WORDS, Choices
from sweep.survey.groups import groups_of
from sweep.survey.inference import Inferred

SUFFIXES = (".csv", ".tsv", ".graphml", ".html")
_SHOWN = 10


def check_output(out: Path, inputs: list[Path]) -> None:
    from sweep.store.location import make_folder

    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}")
    if out.is_dir() or (out.exists() and any(p.exists() and out.samefile(p) for p in inputs)):
        raise InputError(f"--out {out} is a folder or one of the files to read; give another name")
    make_folder(out.parent)


def groups(table: Table, metadata: Path | None, columns: list[str] | None) -> list[str] | None:
    """Give each sample's group, from the file of metadata, or else from the table's own."""
    if metadata and not columns:
        raise InputError("--metadata goes with --group; give both")
    if not columns:
        return None
    if metadata:
        return groups_of(columns, lambda column: read_groups(metadata, column, table.samples))
    return groups_of(columns, lambda column: own_groups(table, column))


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
    if record(result.choices.estimator).assumes and "stability" not in result.edges:
        how += f"; correction {settings.correction} at {settings.level:g}"
    lines = [
        as_read(result.table, result.choices),
        *result.notes,
        f"{how}; prevalence of at least {settings.min_prevalence:.0%}; seed {result.seed}.",
        f"Error control: {result.error_control}",
    ]
    if about["groups"]:
        named = [f"{name} ({count})" for name, count in about["groups"].items()]
        ending = "." if len(named) <= 12 else ", ..."
        lines.append(f"Tested within {len(named)} group(s): {', '.join(named[:12])}{ending}")
    found = (
        f"Found {about['edges']:,} edge(s) among {about['taxa_tested']:,} taxa, in "
        f"{about['samples_used']:,} samples."
    )
    if result.structure:
        lines.append(_structure(about))
        found += (
            f" With no allowance for structure there would be {about['edges_unadjusted']:,} "
            f"(--estimator {record(result.choices.estimator).unadjusted})."
        )
    lines.append(found)
    if about.get("gradients") and (pairs := result.explained_away(3)):
        named = [f"{one[:40]} with {other[:40]} ({r:.2f})" for one, other, r in pairs]
        lines.append(
            f"The best supported of those that it sets aside: {'; '.join(named)}. A guild of taxa "
            "that truly go together looks like a gradient too."
        )
    return [*lines, *(f"Warning: {caution}" for caution in result.cautions)]


def _structure(about: dict[str, Any]) -> str:
    gradients = "No gradient, as from habitats or batches, was found."
    if about["gradients"]:
        gradients = (
            f"{about['gradients']} gradient(s), as from habitats, people or depth, explain "
            f"{about['gradients_share']:.0%} of the variation, and are removed."
        )
    count = "No sign of repeated samples was found."
    if about["inflation"] >= 1.05:
        count = (
            f"Correlations vary {about['inflation']:.1f} times as much as among independent "
            f"samples, so the {about['samples_used']:,} count as about "
            f"{about['effective_samples']:,}."
        )
    line = f"Hidden structure: {gradients} {count}"
    if about["taxa_tested"] < MANY_SPECIES:
        line += " Among so few taxa some can go unseen; give what you know with --group."
    return line


def report(result: Inferred, outs: Sequence[Path], as_json: bool) -> None:
    edges, lines = result.edges, _lines(result)
    for out in outs:
        _write(result, lines, out)
    print(*lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(result.summary(), indent=2, allow_nan=False))
    elif outs:
        print(f"Wrote {', '.join(map(str, outs))}.")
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
        graph.graph["error_control"] = result.error_control
        # XML cannot hold control characters. Cytoscape labels a node by its `name`.
        names = {name: re.sub(r"[\x00-\x1f]", " ", name) for name in result.taxa}
        graph.add_nodes_from((name, {"name": name}) for name in names.values())
        for edge in edges.dropna(axis=1, how="all").to_dict("records"):
            graph.add_edge(names[edge.pop("source")], names[edge.pop("target")], **edge)
        nx.write_graphml(graph, out)
    elif suffix == ".html":
        from sweep.plotting.survey import page

        title, signed = Path(result.table.source).name, record(result.choices.estimator).signed
        out.write_text(page(title, lines, edges, result.is_directed, signed), encoding="utf-8")
    else:
        out.write_text(as_csv(edges, separator="\t" if suffix == ".tsv" else ","), encoding="utf-8")
