"""The `sweep` program, and its commands for studies and stores.

Each command imports what it needs, so that `sweep --help` is quick. Its docstring is its help.
"""

import logging
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli import survey_commands
from sweep.cli.options import (
    STUDY_HELP,
    Cluster,
    Command,
    Csv,
    Overrides,
    Scheduler,
    StoreArgument,
    StoreArguments,
    StoreOption,
    Tls,
    Workers,
    where_to_run,
)
from sweep.errors import InputError, SweepError

_INTERRUPTED = 130  # The exit status after Ctrl-C.

app = typer.Typer(
    help="Test microbial network inference on simulated communities with known interactions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
command = partial(app.command, cls=Command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("glv-sweep"))
        raise typer.Exit


@app.callback()
def _program_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show it and exit.")
    ] = False,
) -> None:
    """Declare the options that come before any command."""


@command("list")
def list_command() -> None:
    """List the shipped studies, estimators and topologies."""
    from sweep.cli.studies import print_catalog

    print_catalog()


@command("new")
def new_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The study file to write.")],
    source: Annotated[str | None, typer.Option("--from", metavar="STUDY", help=STUDY_HELP)] = None,
) -> None:
    """Write a commented study to start from, or a copy of another. It never replaces a file."""
    from sweep.study.template import write_new

    write_new(file, source)
    print(f"Wrote {file}. Edit it, check it with `sweep plan`, and then `sweep run` it.")


@command("plan")
def plan_command(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=STUDY_HELP)],
    store: StoreOption = None,
    overrides: Overrides = None,
) -> None:
    """Show a study's settings, scenarios and tasks, and what it will cost.

    A short pilot gives rough estimates of CPU time, memory and store size. Nothing is written.
    """
    from sweep.cli.studies import print_plan
    from sweep.engine.run import plan_all
    from sweep.study.files import find
    from sweep.study.overrides import parse_overrides

    print_plan(*plan_all([find(study)], store, parse_overrides(overrides or [])))


@command("run")
def run_command(
    studies: Annotated[
        list[str], typer.Argument(metavar="STUDY", help=f"{STUDY_HELP} 'pinto-*' is several.")
    ],
    store: StoreOption = None,
    overrides: Overrides = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    tls_ca_file: Tls = None,
    tls_cert: Tls = None,
    tls_key: Tls = None,
    cluster: Cluster = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="First find damaged chunks, and recompute them.")
    ] = False,
) -> None:
    """Run what the store lacks, and print the summary.

    With several studies, --store is the folder for their stores.
    """
    from contextlib import closing

    from sweep.engine.run import execute, plan_all
    from sweep.study.files import find_all
    from sweep.study.overrides import parse_overrides

    connect = where_to_run(workers, scheduler, cluster, tls_ca_file, tls_cert, tls_key)
    paths = list(dict.fromkeys(path for pattern in studies for path in find_all(pattern)))
    plans = plan_all(paths, store, parse_overrides(overrides or []), verify)
    failures = []
    with closing(execute(plans, connect, progress=True)) as runs:
        for finished, failure in runs:
            summary_command(finished.location.path)
            if failure:
                failures.append(str(failure))
    if failures:
        raise SweepError("\n".join(failures))


@command("status")
def status_command(
    store: StoreArgument,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read every chunk; fail on damage.")
    ] = False,
) -> None:
    """Show what is done, missing or failed, and why."""
    from sweep.cli.overview import print_status

    print_status(store, verify)


@command("summary")
def summary_command(
    store: StoreArgument,
    csv: Csv = False,
    per_network: Annotated[
        bool, typer.Option("--per-network", help="Each network's scores.")
    ] = False,
    recovery: Annotated[
        bool, typer.Option("--recovery", help="Edges by interaction type.")
    ] = False,
    graph: Annotated[bool, typer.Option("--graph", help="True and inferred topology.")] = False,
    false_edges: Annotated[
        bool, typer.Option("--false-edges", help="False positives by distance and degree.")
    ] = False,
    keystones: Annotated[bool, typer.Option("--keystones", help="Classifying keystones.")] = False,
    thresholds: Annotated[
        list[float] | None,
        typer.Option(
            "--threshold",
            metavar="X",
            help="For --keystones; can be repeated. [default: 2, 3, 4, 5]",
        ),
    ] = None,
) -> None:
    """Print the scores: a row for each scenario, time, estimator and rule.

    The tables of the analyses are for each scenario, and for all of them pooled.
    """
    flags = {
        "--per-network": per_network,
        "--recovery": recovery,
        "--graph": graph,
        "--false-edges": false_edges,
        "--keystones": keystones or thresholds,
    }
    asked = [flag for flag, is_given in flags.items() if is_given]
    if len(asked) > 1:
        raise InputError(f"{' and '.join(asked)} are different tables; ask for one")
    if not asked:
        from sweep.cli.overview import print_summary

        print_summary(store, csv)
        return

    from sweep.cli import results

    if per_network:
        results.print_networks(store, csv)
    elif recovery:
        results.print_recovery(store, csv)
    elif graph:
        results.print_graphs(store, csv)
    elif false_edges:
        results.print_false_edges(store, csv)
    else:
        results.print_keystones(store, csv, thresholds)


@command("claims")
def claims_command(stores: StoreArguments, csv: Csv = False) -> None:
    """Give a verdict on each claim that a store's study makes."""
    from sweep.cli.results import print_claims

    print_claims(stores, csv)


@command("explore")
def explore_command(
    stores: StoreArguments,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="[default: 5006, or any that is free]"),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. There is no login.")
    ] = "127.0.0.1",
    origins: Annotated[
        list[str] | None,
        typer.Option("--origin", metavar="HOST:PORT", help="Where a tunnel or proxy shows it."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Explore stores in the browser, until Ctrl-C."""
    from sweep.plotting.source import open_sources

    sources = open_sources(stores)  # A wrong path is refused before the plotting libraries load.
    from sweep.plotting.server import explore

    explore(sources, host, port, origins or [], browser, partial(print, flush=True))


@command("report")
def report_command(
    stores: StoreArguments,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="The page to write.")],
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write each figure as SVG and PNG.")
    ] = None,
) -> None:
    """Write one page that works offline: figures, claims, summary and design."""
    from sweep.plotting.report import write_report

    print(*write_report(stores, out, figures), out, sep="\n")


@command("export")
def export_command(
    store: StoreArgument,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the tables.")],
    networks: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only each scenario's first N.")
    ] = None,
    scenarios: Annotated[
        list[str] | None, typer.Option("--scenario", metavar="LABEL", help="Can be repeated.")
    ] = None,
    times: Annotated[
        list[str] | None, typer.Option("--time", metavar="T", help="Can be repeated.")
    ] = None,
) -> None:
    """Write a store's tables as TSV, for an outside program."""
    from sweep.exchange.export import export

    count = export(store, folder, scenarios or [], times or [], networks)
    print(f"Wrote {count:,} table(s) to {folder}. Give each result the name of its table.")


@command("score")
def score_command(
    store: StoreArgument,
    estimator: Annotated[str, typer.Option(metavar="NAME", help="Its label in the store.")],
    folder: Annotated[
        Path, typer.Option("--from", metavar="DIR", help="Edge lists or matrices, one a table.")
    ],
    directed: Annotated[
        bool, typer.Option("--directed", help="A source, or a column, acts on a target or a row.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="X", min=0, help="An edge's size must be above this.")
    ] = None,
    version: Annotated[str, typer.Option(metavar="TEXT", help="The program's.")] = "unknown",
) -> None:
    """Add an outside program's networks to a store, as an estimator."""
    from sweep.exchange.score import score

    done = score(store, estimator, folder, version, directed, threshold)
    summary_command(store)
    known = f", {done.known:,} were there already" if done.known else ""
    print(
        f"{estimator}: {done.added:,} network(s) added{known}, and {done.missing:,} have no file."
    )
    if done.partial:
        print(f"{done.partial:,} lack files for some of their times, which stay NaN.")


command("infer")(survey_commands.infer_command)
command("benchmark")(survey_commands.benchmark_command)
command("power")(survey_commands.power_command)


def main() -> None:
    """Run the command line, and turn an expected failure into a message and an exit status."""
    logger = logging.getLogger("sweep")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # A batch system or Kubernetes stops a run this way, and it should keep what it has finished.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A lost terminal stops it too, but not under nohup. Its jobs must not stay in the queue.
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        app(prog_name="sweep")
    except (SweepError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as end:
        if end.code == _INTERRUPTED and sys.argv[1:2] in (["run"], ["power"]):
            print("Interrupted. The same command will carry on from here.", file=sys.stderr)
        raise
