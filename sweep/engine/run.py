"""`sweep.run`: bring stores up to date with their studies."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweep.engine.plan import Plan
from sweep.engine.progress import showing_progress
from sweep.errors import InputError, SweepError
from sweep.store.location import Location
from sweep.store.writer import writing
from sweep.study.files import PathLike, find
from sweep.study.load import load

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client


def run(
    study: PathLike,
    store: PathLike | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    progress: bool = True,
) -> "xr.Dataset":
    """Run what `store` lacks of a study, and open it.

    `study` is a path or a shipped name, and `store` defaults to results/STUDY.zarr. `set` overrides
    settings, like {"hosts.count": 100}. Without a Dask `client`, `workers` local processes are
    started: by default one for each core.
    """
    from sweep.store.dataset import open

    (plan,) = plan_all([find(study)], store, set)
    for _, failure in execute([plan], client, workers, progress):
        if failure:
            raise failure
    return open(plan.location.path)


def plan_all(
    studies: Sequence[Path], store: PathLike | None, overrides: Mapping[str, Any] | None
) -> list[Plan]:
    """Check every study against its store. With several, `store` is the folder of their stores."""
    plans: dict[Location, Plan] = {}
    mistakes = []
    for path in studies:
        try:
            study = load(path, overrides)
            if store is not None and len(studies) == 1:
                location = Location.of(store)
            else:
                folder = Location.of("results" if store is None else store)
                location = folder.child(f"{path.stem}.zarr")
            if location in plans:
                raise InputError(f"{path} and another study would share {location}; rename one")
            plans[location] = Plan(study, location)
        except InputError as error:
            mistakes.append(str(error))
    if mistakes:
        raise InputError("\n".join(dict.fromkeys(mistakes)))
    return list(plans.values())


def execute(
    plans: Sequence[Plan], client: "Client | None", workers: int | None, progress: bool
) -> Generator[tuple[Plan, SweepError | None], None, None]:
    """Carry out plans on one cluster, giving each as it ends, with any failure of its tasks."""
    if workers is not None and (client or not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers = {workers} must be 1 or more, and cannot go with a client")
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"client = {client!r} must be a Dask Client, like Client(address)")
    tasks = [plan.count()[0] for plan in plans]
    with ExitStack() as stack:
        for plan, needed in zip(plans, tasks, strict=True):
            errors = []
            if needed or not plan.manifest.laid_out:
                with writing(plan.location, plan.study) as writer:
                    # Another run may have written since the plan was made.
                    plan = Plan(plan.study, plan.location, writer.manifest)
                    if networks := plan.count()[1]:
                        from sweep.engine.cluster import CORES, local_cluster
                        from sweep.engine.driver import drive

                        size = workers or min(CORES, max(*tasks, 1))
                        client = client or stack.enter_context(local_cluster(size))
                        with showing_progress(plan.location.name, networks, progress) as advance:
                            errors = drive(plan, writer, client, advance)
            yield plan, _failure(plan.location, errors) if errors else None


def _failure(location: Location, errors: list[str]) -> SweepError:
    return SweepError(
        f"{len(errors)} task(s) failed, the first with {errors[0]}\n"
        f"The other results are stored. `sweep status {location}` lists the failures, "
        "and running again retries them."
    )
