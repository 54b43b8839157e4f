"""What `infer` prints and writes."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sweep.analysis.wording import as_csv
from sweep.catalog.estimators import estimator_record
from sweep.catalog.values import unquoted
from sweep.cli.surveys import describe_table
from sweep.cli.text import print_columns, print_json
from sweep.errors import InputError
from sweep.inference.estimators.inflation import MANY_SPECIES
from sweep.survey.result import SurveyNetwork

_SUFFIXES = (".csv", ".tsv", ".graphml", ".html")
_EDGES_SHOWN = 10
_GROUPS_SHOWN = 12


def prepare_output(out: Path, inputs: list[Path]) -> None:
    """Check a file to write and make its folder, so that a mistake shows before the work."""
    from sweep.store.location import make_output_folder

    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--out {out} must end in one of {', '.join(_SUFFIXES)}")
    if out.is_dir() or (out.exists() and any(p.exists() and out.samefile(p) for p in inputs)):
        raise InputError(f"--out {out} is a folder or one of the files to read; give another name")
    make_output_folder(out.parent)


def report_network(result: SurveyNetwork, outs: Sequence[Path], as_json: bool) -> None:
    """Write the network to these files, and print what was done and found."""
    edges, lines = result.edges, _describe(result)
    for out in outs:
        _write(result, lines, out)
    print(*lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(result.summary())
    elif outs:
        print(f"Wrote {', '.join(map(str, outs))}.")
    elif len(edges["source"]):
        best = zip(*(column[:_EDGES_SHOWN] for column in edges.values()), strict=True)
        rows = (
            [cell[:40] if isinstance(cell, str) else f"{cell:.3g}" for cell in edge]
            for edge in best
        )
        print()
        print_columns([list(edges), *rows], left=2)
        print("--out FILE.csv writes them all.")


def _describe(result: SurveyNetwork) -> list[str]:
    """Return the lines that say what was read, how it was tested and what was found."""
    summary, settings = result.summary(), result.choices.settings
    estimator = estimator_record(result.choices.estimator)
    method = f"Estimator: {unquoted(result.choices.estimator.plain())}"
    if estimator.tests:
        method += f", with its {summary['test']} test"
    if estimator.assumes and "stability" not in result.edges:
        method += f"; correction {settings.correction} at {settings.level:g}"
    lines = [
        describe_table(result.table, result.choices),
        *result.notes,
        f"{method}; prevalence of at least {settings.min_prevalence:.0%}; seed {result.seed}.",
        f"Error control: {result.error_control}",
    ]
    if summary["groups"]:
        groups = [f"{name} ({count})" for name, count in summary["groups"].items()]
        listed = ", ".join(groups[:_GROUPS_SHOWN])
        ending = "." if len(groups) <= _GROUPS_SHOWN else ", ..."
        lines.append(f"Tested within {len(groups)} group(s): {listed}{ending}")
    found = (
        f"Found {summary['edges']:,} edge(s) among {summary['taxa_tested']:,} taxa, in "
        f"{summary['samples_used']:,} samples."
    )
    if result.structure:
        lines.append(_describe_structure(summary))
        found += (
            f" With no allowance for structure there would be {summary['edges_unadjusted']:,} "
            f"(--estimator {estimator.unadjusted})."
        )
    lines.append(found)
    if summary.get("gradients") and (pairs := result.explained_away(3)):
        listed = "; ".join(f"{one[:40]} with {other[:40]} ({r:.2f})" for one, other, r in pairs)
        lines.append(
            f"The best supported of those that it sets aside: {listed}. A guild of taxa "
            "that truly go together looks like a gradient too."
        )
    return [*lines, *(f"Warning: {caution}" for caution in result.cautions)]


def _describe_structure(summary: dict[str, Any]) -> str:
    """Return a line on the gradients and repeated samples that were found and allowed for."""
    gradients = "No gradient, as from habitats or batches, was found."
    if summary["gradients"]:
        gradients = (
            f"{summary['gradients']} gradient(s), as from habitats, people or depth, explain "
            f"{summary['gradients_share']:.0%} of the variation, and are removed."
        )
    repeats = "No sign of repeated samples was found."
    if summary["inflation"] >= 1.05:
        repeats = (
            f"Correlations vary {summary['inflation']:.1f} times as much as among independent "
            f"samples, so the {summary['samples_used']:,} count as about "
            f"{summary['effective_samples']:,}."
        )
    line = f"Hidden structure: {gradients} {repeats}"
    if summary["taxa_tested"] < MANY_SPECIES:
        line += " Among so few taxa some can go unseen; give what you know with --group."
    return line


def _write(result: SurveyNetwork, lines: list[str], out: Path) -> None:
    """Write the network in the format that the file's suffix names."""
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
        from sweep.plotting.survey import network_page

        is_signed = estimator_record(result.choices.estimator).signed
        title = Path(result.table.source).name
        html = network_page(title, lines, edges, result.is_directed, is_signed)
        out.write_text(html, encoding="utf-8")
    else:
        out.write_text(as_csv(edges, separator="\t" if suffix == ".tsv" else ","), encoding="utf-8")
