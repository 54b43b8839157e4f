"""`sweep.run`: bring stores up to date with their studies."""

import pickle
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweep.catalog.plugins import activate
from sweep.engine.failed import FailureLog
from sweep.engine.plan import Plan
from sweep.engine.progress import showing_progress
from sweep.engine.units import check_units
from sweep.errors import InputError, SweepError
from sweep.store.location import Location
from sweep.store.writing import record_filled, writing
from sweep.study.files import PathLike, find
from sweep.study.load import load
from sweep.study.study import Study

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

# Gives a cluster for a run of so many tasks. It is called only if there is something to do.
Connect = Callable[[int], AbstractContextManager["Client"]]


def run(
    study: PathLike,
    store: PathLike | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    verify: bool = False,
    progress: bool = True,
) -> "xr.Dataset":
    """Run whatever a store lacks of a study, and open the store.

    It works in a notebook, and in a script with no `if __name__ == "__main__"`.

    Args:
        study: The path of a study file, or the name of a shipped study.
        store: A folder, or a URL in a bucket. By default it is `results/STUDY.zarr`.
        set: Settings that override the file's, like `{"hosts.count": 100}`.
        client: A Dask client whose workers are to do the work.
        workers: Without a client, how many local processes to start. The default is one for each
            core.
        verify: Whether to look for damaged chunks first, and compute them again.
        progress: Whether to show a progress bar.

    Returns:
        All of the store's results, as `sweep.open` gives them.
    """
    from sweep.store.dataset import open

    if workers is not None and (client or not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers = {workers} must be 1 or more, and cannot go with a client")
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"client = {client!r} must be a Dask Client, like Client(address)")
    connect: Connect = (lambda _: nullcontext(client)) if client else on_this_machine(workers)
    (plan,) = plan_all([find(study)], store, set, verify)
    for _, failure in execute([plan], connect, progress):
        if failure:
            raise failure
    return open(plan.location.path)


def on_this_machine(workers: int | None) -> Connect:
    """Return the means to start so many local workers, or by default one for each core."""

    def connect(tasks: int) -> AbstractContextManager["Client"]:
        from sweep.engine.cluster import CORES, local_cluster

        return local_cluster(workers or min(CORES, tasks))

    return connect


def plan_all(
    studies: Sequence[Path],
    store: PathLike | None,
    overrides: Mapping[str, Any] | None,
    verify: bool = False,
) -> list[Plan]:
    """Check every study against its store. With several, `store` is the folder of their stores."""
    plans: dict[Location, Plan] = {}
    mistakes = []
    for path in studies:
        try:
            study = runnable(path, overrides)
            check_units(study, str(path))
            if store is not None and len(studies) == 1:
                location = Location.of(store)
            else:
                folder = Location.of("results" if store is None else store)
                location = folder.child(f"{path.stem}.zarr")
            if location in plans:
                raise InputError(f"{path} and another study would share {location}; rename one")
            plans[location] = Plan(study, location, repair=verify)
        except InputError as error:
            mistakes.append(str(error))
    if mistakes:
        raise InputError("\n".join(dict.fromkeys(mistakes)))
    return list(plans.values())


def runnable(path: Path, overrides: Mapping[str, Any] | None) -> Study:
    """Load a study, import any packages whose functions it uses, and check it against them."""
    study = load(path, overrides)
    if waiting := [plugin for plugin in study.plugins() if not plugin.function]:
        for plugin in waiting:
            activate(plugin.kind, plugin.name)
        study = load(path, overrides)
    pickle.dumps(study.plugins())  # One that cannot reach workers is refused before any work.
    return study


def execute(
    plans: Sequence[Plan], connect: Connect, progress: bool
) -> Generator[tuple[Plan, SweepError | None], None, None]:
    """Carry out plans on one cluster, giving each as it ends, with any failure of its tasks."""
    most_tasks = max(plan.tasks for plan in plans)
    client = None
    with ExitStack() as stack:
        for plan in plans:
            if plan.is_done:
                yield plan, None
                continue
            with writing(plan.location, plan.study, repair=plan.repair) as writer:
                # Another run may have written since the plan was made.
                plan = Plan(plan.study, plan.location, writer.store, repair=plan.repair)
                failures = FailureLog(writer)
                if plan.tasks:
                    from sweep.engine.driver import drive  # Dask is slow to load.

                    client = client or stack.enter_context(connect(max(most_tasks, plan.tasks)))
                    with showing_progress(plan.location.name, plan.networks, progress) as advance:
                        failures = drive(plan, writer, client, advance)
                if plan.filling and not (failures.has_hit_stored or failures.skipped):
                    record_filled(writer, plan.filling)
            message = failures.summary()
            yield plan, SweepError(message) if message else None
