"""`sweep.replay`: one network of a store, recomputed alone in this process."""

import traceback
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from sweep.arrays import Array, Floats
from sweep.catalog.values import Invalid, abridged
from sweep.catalog.variables import Home, Status, labels, variables
from sweep.errors import InputError
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.score import Results, unscored
from sweep.pipeline.simulate import Simulation, simulate
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.arcs import Arcs
from sweep.simulation.cohorts import Attempt
from sweep.simulation.models.protocol import Parameter, load_model
from sweep.simulation.sampling import sampling_times
from sweep.store.store import Store
from sweep.study.files import PathLike
from sweep.study.method import Method
from sweep.study.overrides import as_toml_types
from sweep.study.settings import Settings
from sweep.study.study import Study, parse_times

_MOST_CELLS = 2**27  # A larger array of matrices is left lazy.


def replay(
    store: PathLike,
    scenario: str | None = None,
    network: int = 0,
    times: Iterable[float | str] | None = None,
    *,
    infer: bool = True,
    window: bool = True,
) -> xr.Dataset:
    """Recompute all that a run saw of one network: its hosts, their states, and the results.

    It works whether or not the network's detail was kept. If the result differs from what is
    stored, a warning says so, and the attribute `differs_from_store` names the variables.

    Args:
        store: The path or URL of the run's store.
        scenario: The scenario's label. It may be left out if there is just one.
        network: The network's index, from 0.
        times: Other sampling times than the study's, in ascending order, as for whole trajectories.
        infer: If false, the estimators and analyses are skipped, and their variables left out.
        window: If false, every host is taken at exactly `times`, whatever the `sampling_window`.

    Returns:
        A Dataset of the network's stored variables, and also of these:

        - `growth`, `capacity` and `initial` (host, species): each host's own values.
        - `alpha` (host, species, partner): with the scaling, and 0 on the diagonal and where there
          is no arc. It is lazy if it would take over 1 GiB.
        - `time_scale` (host): 1 over the host's median growth rate.
        - `state` (time, host, species): true abundances, in float64.
        - `sampled_at` (time, host): each host's own time, which differs under a `sampling_window`.
    """
    opened = Store.open(store)
    study = opened.study
    if scenario is None:
        scenario = study.scenarios[0].label
        if len(study.scenarios) > 1:
            raise InputError(
                f"{opened.location} has several scenarios; name one, like {scenario!r}"
            )
    scenario = str(as_toml_types(scenario))
    row = opened.row(scenario)
    network = as_toml_types(network)
    if not isinstance(network, int) or not 0 <= network < study.networks:
        raise InputError(
            f"network = {network!r} must be a whole number from 0 to {study.networks - 1}"
        )
    try:
        wanted = study.times if times is None else parse_times(as_toml_types(times), most=100_000)
    except Invalid as error:
        raise InputError(f"times = {abridged(as_toml_types(times))} {error}") from None

    # The study's own times are always recomputed too, so that they can be checked.
    settings = study.scenarios[row].settings
    if not infer:
        study = replace(study, estimators=(), analyses=())
    if window or not settings.dynamics.sampling_window:
        result = _recompute(study, settings, network, tuple(sorted({*wanted, *study.times})))
        as_stored = result.sel(time=list(study.times))
    else:
        unshifted = settings.changed({"dynamics.sampling_window": 0.0})
        result = _recompute(study, unshifted, network, wanted)
        as_stored = _recompute(study, settings, network, study.times)
    differing = _differences(as_stored, opened, row, network)
    if differing:
        warnings.warn(
            f"Network {network} of {scenario} differs from the store in {', '.join(differing)}. "
            "Bits are the same only on one kind of processor, with the same versions.",
            RuntimeWarning,
            stacklevel=2,
        )
    result = result.sel(time=list(wanted)).assign_coords(scenario=scenario, network=network)
    return result.assign_attrs(differs_from_store=differing)


def _recompute(
    study: Study, settings: Settings, network: int, times: tuple[float, ...]
) -> xr.Dataset:
    """Simulate, observe and assess one network at these times, and label the results."""
    simulation = simulate(settings, study.seed, range(network, network + 1), times, study.analyses)
    observed = observe(simulation, settings)
    with one_blas_thread():
        assessed = [
            _assess(simulation, observed["abundance"], settings, method, study)
            for method in study.estimators
        ]

    sampled_at = sampling_times(
        np.array(times),
        settings.hosts.count,
        settings.dynamics.sampling_window,
        simulation.last.streams,
    )
    result: dict[str, Any] = {
        "state": (("time", "host", "species"), simulation.state[0]),
        **_parameters(simulation.last, settings),
        "sampled_at": (("time", "host"), sampled_at.T),
    }
    for name, variable in variables(study.analyses).items():
        if name in observed:
            values = observed[name][0]
        elif assessed:
            values = np.stack([one[name][0] for one in assessed], variable.dims.index("estimator"))
        else:
            continue
        result[name] = variable.dims, values, {"long_name": variable.about}

    species = np.arange(settings.community.species)
    coordinates: dict[str, Any] = {
        "time": list(times),
        "host": np.arange(settings.hosts.count),
        "species": species,
        "partner": species,
        **{dim: list(names) for dim, names in labels(study.analyses).items()},
        "estimator": np.array([method.label for method in study.estimators], object),
    }
    if study.analyses:
        coordinates["degree"] = species
    if settings.community.names:
        coordinates["species_name"] = "species", list(settings.community.names)
    return xr.Dataset(result, coordinates)


def _parameters(attempt: Attempt, settings: Settings) -> dict[str, Any]:
    """Return the dimensions and values of the model's parameters, as NaN if the attempt failed."""
    model = load_model(settings)
    hosts = attempt.hosts
    if hosts is None:  # These serve only to give the parameters' names and shapes.
        hosts = model.vary(attempt.community, settings.hosts.count, attempt.streams)
    parameters = model.parameters(attempt.community, hosts) | {
        "initial": Parameter(("host", "species"), hosts.initial[:, : model.species]),
        "time_scale": Parameter(("host",), 1 / np.median(model.growth_rates(hosts), axis=1)),
    }
    shown = {}
    for name, (dims, values, arcs) in parameters.items():
        if arcs:
            values = _as_matrices(values, arcs)
        if attempt.hosts is None:
            values = np.broadcast_to(np.nan, values.shape)
        shown[name] = dims, values
    return shown


def _as_matrices(values: Floats, arcs: Arcs) -> Any:
    """Return (host, arc) values as matrices. They are lazy, by host, if they would fill memory."""
    if len(values) * arcs.species**2 <= _MOST_CELLS:
        return arcs.matrix(values)
    by_host = da.from_array(values, chunks=(1, -1))
    return by_host.map_blocks(arcs.matrix, new_axis=2, chunks=(1, arcs.species, arcs.species))


def _assess(
    simulation: Simulation, tables: Array, settings: Settings, method: Method, study: Study
) -> Results:
    """Run one estimator. One that this process lacks, in that version, gives NaN and "not run"."""
    if not method.is_available:
        results = unscored(1, len(simulation.times), settings.community.species, study.analyses)
        return results | {"status": np.array([Status.NOT_RUN.value])}
    results, errors = assess(
        simulation, tables, settings, method, study.analyses, study_times=study.times
    )
    for error in errors.values():
        trace = "".join(traceback.format_exception(error))
        warnings.warn(f"{method.label} failed:\n{trace}", RuntimeWarning, stacklevel=5)
    return results


def _differences(result: xr.Dataset, store: Store, row: int, network: int) -> list[str]:
    """Return the names of the variables in which the result and the store disagree.

    Only estimators that both have run are compared.
    """
    status = store.read("status", scenario=row, network=network)
    is_compared = np.isin(status, [Status.DONE, Status.NO_NETWORK_FOUND])
    if "status" in result:
        is_compared &= result.status.to_numpy() != Status.NOT_RUN.value
    if not is_compared.any():
        return []
    differing = []
    for name, variable in store.variables.items():
        is_kept = network < store.study.detailed or variable.home is not Home.DETAIL
        if is_kept and name in result:
            stored = xr.Variable(variable.dims, store.read(name, scenario=row, network=network))
            ours = result.variables[name]
            if "estimator" in variable.dims:
                stored, ours = stored.isel(estimator=is_compared), ours.isel(estimator=is_compared)
            if not stored.equals(ours):
                differing.append(name)
    return differing
