"""The commands for a user's own survey. As in `main.py`, each imports what it needs."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from sweep.cli.options import Cluster, Overrides, Scheduler, Tls, Workers, where_to_run
from sweep.errors import InputError

SamplesIn = Annotated[
    Literal["rows", "columns"] | None,
    typer.Option(case_sensitive=False, help="Needed where the table's labels do not say."),
]
Scale = Annotated[
    str | None,
    typer.Option(
        metavar="KIND", help="counts, relative or absolute. [default: as the values look]"
    ),
]
Rank = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of ranks that are stacked. [default: species]")
]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet, or a mothur file's label.")
]
Roles = Annotated[
    list[str] | None,
    typer.Option(
        "--role",
        metavar="NAME=ROLE",
        help="Of a row or column: name, taxonomy, metadata, abundance or summary.",
    ),
]
Metadata = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table with a row for each sample.")
]
MinPrevalence = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Of samples. [default: to suit]")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Of any shuffles.")]
TableFile = Annotated[Path, typer.Argument(metavar="TABLE", help="Abundances of taxa in samples.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")]


def infer_command(
    file: TableFile,
    estimator: Annotated[
        str | None, typer.Option(metavar="NAME", help="See `sweep list`. [default: to suit]")
    ] = None,
    options: Annotated[
        list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="The estimator's.")
    ] = None,
    outs: Annotated[
        list[Path] | None,
        typer.Option(
            "--out", metavar="FILE", help="A .csv, .tsv, .graphml or .html. Can be repeated."
        ),
    ] = None,
    as_json: AsJson = False,
    samples_in: SamplesIn = None,
    scale: Scale = None,
    rank: Rank = None,
    sheet: Sheet = None,
    roles: Roles = None,
    metadata: Metadata = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Test within these groups of the metadata. Can be repeated. age=4 cuts numbers "
            "into four ranges.",
        ),
    ] = None,
    min_prevalence: MinPrevalence = None,
    level: Annotated[float, typer.Option(metavar="Q", help="An edge's largest q-value.")] = 0.05,
    correction: Annotated[
        str, typer.Option(metavar="NAME", help="Or by, bonferroni, none.")
    ] = "bh",
    test: Annotated[str, typer.Option(metavar="NAME", help="Or analytic, permutation.")] = "auto",
    permutations: Annotated[
        int | None, typer.Option(metavar="N", help="A fixed number, in place of adaptive.")
    ] = None,
    max_permutations: Annotated[
        int | None, typer.Option(metavar="N", help="The adaptive test's cap.")
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Infer a network from your own table."""
    from sweep.cli.infer import prepare_output, report_network
    from sweep.cli.surveys import sample_groups
    from sweep.cli.text import progress_line
    from sweep.formats.tables.files import read_table
    from sweep.formats.tables.roles import parse_roles
    from sweep.study.overrides import parse_overrides
    from sweep.survey.choices import choose
    from sweep.survey.inference import infer_table

    if options and not estimator:
        raise InputError("--option goes with --estimator; give both")
    for out in outs or []:
        prepare_output(out, inputs=[file, metadata or file])
    table = read_table(file, samples_in, rank, sheet, parse_roles(roles))
    groups = sample_groups(table, metadata, group)
    settings = {
        "min_prevalence": min_prevalence,
        "level": level,
        "correction": correction,
        "test": test,
        "permutations": permutations,
        "max_permutations": max_permutations,
    }
    method = {**parse_overrides(options), "name": estimator} if options else estimator
    choices = choose(table, method, scale, settings)
    with progress_line() as progress:
        result = infer_table(table, choices, seed, groups, workers, progress)
    report_network(result, outs or [], as_json)


def benchmark_command(
    file: TableFile,
    estimators: Annotated[
        list[str] | None,
        typer.Option("--estimator", metavar="NAME", help="Can be repeated. [default: all]"),
    ] = None,
    tables: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="To make in each way.")
    ] = 3,
    as_json: AsJson = False,
    samples_in: SamplesIn = None,
    scale: Scale = None,
    rank: Rank = None,
    sheet: Sheet = None,
    roles: Roles = None,
    metadata: Metadata = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The habitats. [default: three, found by k-means]"),
    ] = None,
    min_prevalence: MinPrevalence = None,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Count estimators' false edges on your table, remade so that the truth is known."""
    from sweep.cli.benchmark import estimators_to_run, introduction, print_outcomes
    from sweep.cli.surveys import sample_groups
    from sweep.formats.tables.files import read_table
    from sweep.formats.tables.roles import parse_roles
    from sweep.survey.benchmark import Benchmark
    from sweep.survey.choices import choose

    table = read_table(file, samples_in, rank, sheet, parse_roles(roles))
    choices = choose(table, None, scale, {"min_prevalence": min_prevalence})
    names = estimators_to_run(estimators or [], choices)
    remakes = Benchmark(table, choices, sample_groups(table, metadata, group), tables, seed)
    lines = introduction(table, choices, remakes, tables)
    print(*lines, sep="\n", file=sys.stderr if as_json else sys.stdout)
    print_outcomes(remakes, names, workers, as_json)


def power_command(
    study: Annotated[
        str | None, typer.Argument(metavar="STUDY", help="[default: berry-widder-standard]")
    ] = None,
    sensitivity: Annotated[
        float,
        typer.Option(
            metavar="SHARE",
            min=0,
            max=1,
            help="Of interactions, to be found; edges of the wrong sign do not count either way.",
        ),
    ] = 0.5,
    precision: Annotated[
        float, typer.Option(metavar="SHARE", min=0, max=1, help="Of edges, to be right.")
    ] = 0.5,
    like: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="First fit a study to this table.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That study. [default: like-TABLE.toml]")
    ] = None,
    samples_in: SamplesIn = None,
    scale: Scale = None,
    rank: Rank = None,
    sheet: Sheet = None,
    roles: Roles = None,
    max_hosts: Annotated[int, typer.Option(metavar="N", min=5, help="The most to try.")] = 1280,
    rule: Annotated[
        Literal["either", "strongest", "strict", "directed"], typer.Option(help="For scoring.")
    ] = "either",
    as_json: AsJson = False,
    store: Annotated[
        str | None, typer.Option(metavar="PATH_OR_URL", help="[default: results/STUDY-power.zarr]")
    ] = None,
    overrides: Overrides = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    tls_ca_file: Tls = None,
    tls_cert: Tls = None,
    tls_key: Tls = None,
    cluster: Cluster = None,
) -> None:
    """Find how many samples a target sensitivity and precision take."""
    from sweep.cli.fitted_study import write_fitted_study
    from sweep.cli.power import answer_as_json, print_answer
    from sweep.formats.tables.files import read_table
    from sweep.formats.tables.roles import parse_roles
    from sweep.sample_size.search import Search
    from sweep.store.location import Location
    from sweep.study.files import find
    from sweep.study.overrides import parse_overrides

    connect = where_to_run(workers, scheduler, cluster, tls_ca_file, tls_cert, tls_key)
    changes = parse_overrides(overrides or [])
    if not (0 <= sensitivity <= 1 and 0 <= precision <= 1):  # Typer's own check lets NaN through.
        raise InputError("--sensitivity and --precision must be numbers from 0 to 1")
    fitted = None
    if like:
        path = out or Path(f"like-{like.name.partition('.')[0]}.toml")
        if path.suffix != ".toml":
            raise InputError(f"--out {path} is for a study, so it must end in .toml")
        table = read_table(like, samples_in, rank, sheet, parse_roles(roles))
        fitted = write_fitted_study(table, scale, study, path)
    elif out or samples_in or scale or rank or sheet or roles:
        raise InputError("--out and the options for a table go with --like; add it, or remove them")
    else:
        path = find(study or "berry-widder-standard")
    location = Location.of(store or f"results/{path.stem}-power.zarr")
    answer = Search(path, location, changes, (sensitivity, precision), rule).run(max_hosts, connect)
    print_answer(answer_as_json(answer, fitted), as_json)
