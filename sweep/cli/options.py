"""Arguments and options that several commands have."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from sweep.errors import InputError

if TYPE_CHECKING:
    from sweep.engine.run import Connect

STUDY_HELP = "A study file, or the name of a shipped study."
StoreArgument = Annotated[str, typer.Argument(metavar="STORE", help="The store's folder or URL.")]
StoreArguments = Annotated[
    list[str], typer.Argument(metavar="STORE", help="The stores' folders or URLs.")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", metavar="PATH_OR_URL", help="[default: results/STUDY.zarr]")
]
Tls = Annotated[Path | None, typer.Option(metavar="FILE", help="For a tls:// scheduler.")]
Csv = Annotated[bool, typer.Option("--csv", help="Every column, as CSV.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting. Can be repeated."),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=1024, help="Cores to use. [default: all]")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler, or its .json file.")
]
Cluster = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A batch or Kubernetes cluster to start.")
]


class Command(TyperCommand):
    """A command that refuses a second value for an option, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Check for repeated options, and then parse as usual."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            takes_several = option.multiple or getattr(option, "is_flag", False)
            if given.count(option) > 1 and not takes_several:
                raise InputError(f"{option.opts[0]} is given twice, and takes one value; keep one")
        return super().parse_args(ctx, args)


def where_to_run(
    workers: int | None,
    scheduler: str | None,
    cluster: Path | None,
    tls_ca_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
) -> "Connect":
    """Check the options that say where to run, and return a function that connects there."""
    from sweep.engine.run import on_this_machine

    tls = {"tls_ca_file": tls_ca_file, "tls_client_cert": tls_cert, "tls_client_key": tls_key}
    if sum(option is not None for option in (workers, scheduler, cluster)) > 1:
        raise InputError("--workers, --scheduler and --cluster each say where to run; give one")
    if any(tls.values()) and not scheduler:
        raise InputError("The --tls options go with --scheduler; add it, or remove them")
    if scheduler is None and cluster is None:
        return on_this_machine(workers)

    from sweep.engine.remote import remote_connection

    return remote_connection(scheduler, tls, cluster)
