"""`sweep.replay`: one network of a store, recomputed alone in this process."""

import traceback
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from sweep.arrays import Array
from sweep.catalog.values import Invalid, brief, suggest
from sweep.catalog.variables import BY_SPECIES, Home, Status, labels, variables
from sweep.errors import InputError
from sweep.pipeline.assess import assess
from sweep.pipeline.observe import observe
from sweep.pipeline.score import Results, unscored
from sweep.pipeline.simulate import Simulation, simulate
from sweep.pipeline.threads import one_blas_thread
from sweep.simulation.models.glv.hosts import Hosts
from sweep.simulation.sampling import sampling_times
from sweep.store.layout import DetailGroup, root_array
from sweep.store.location import Location
from sweep.store.manifest import Manifest, read_manifest
from sweep.study.files import PathLike
from sweep.study.load import builtin
from sweep.study.method import Method
from sweep.study.settings import Settings
from sweep.study.study import Study, parse_times

_MOST_CELLS = 2**27


def replay(
    store: PathLike,
    scenario: str | None = None,
    network: int = 0,
    times: Iterable[float | str] | None = None,
    *,
    infer: bool = True,
    window: bool = True,
) -> xr.Dataset:
    """All that the run saw of one network: its hosts' parameters, their states, and the results.

    `scenario` may be left out if there is just one. `times` gives other sampling times, in
    ascending order, for whole trajectories; `infer=False` then saves the time of the estimators
    and analyses, and leaves out their variables. `window=False` takes every host at exactly those
    times, whatever the `sampling_window`. If the result differs from what is stored, a warning says
    so, and the attribute `differs_from_store` names the variables.

    It works whether or not the network's detail was kept, and adds to the stored variables:

    - `growth`, `capacity` and `initial` (host, species): each host's own values.
    - `alpha` (host, species, partner): with the scaling, and 0 on the diagonal and where there is
      no arc. It is lazy if it would take over 1 GiB.
    - `state` (time, host, species): true abundances, in float64.
    - `sampled_at` (time, host): each host's own time, which differs under a `sampling_window`.
    """
    location = Location.of(store)
    manifest = read_manifest(location)
    study = manifest.study
    if scenario is None and len(study.scenarios) == 1:
        scenario = study.scenarios[0].label
    if scenario is None:
        raise InputError(
            f"{location} has several scenarios; name one, like {next(iter(manifest.labels))!r}"
        )
    scenario, network = str(builtin(scenario)), builtin(network)
    if scenario not in manifest.labels:
        raise InputError(
            f"{location} has no scenario {scenario}; {suggest(scenario, manifest.labels)}"
        )
    if not isinstance(network, int) or not 0 <= network < study.networks:
        raise InputError(
            f"network = {network!r} must be a whole number from 0 to {study.networks - 1}"
        )
    try:
        wanted = study.times if times is None else parse_times(builtin(times), most=100_000)
    except Invalid as error:
        raise InputError(f"times = {brief(builtin(times))} {error}") from None

    row = manifest.labels[scenario]
    settings = study.scenarios[row].settings
    asked = study if infer else replace(study, estimators=(), analyses=())
    if window or not settings.dynamics.sampling_window:
        result = _recompute(asked, settings, network, tuple(sorted({*wanted, *study.times})))
        as_stored = result.sel(time=list(study.times))
    else:
        exact = replace(settings, dynamics=replace(settings.dynamics, sampling_window=0.0))
        result = _recompute(asked, exact, network, wanted)
        as_stored = _recompute(asked, settings, network, study.times)
    differing = _differences(as_stored, location, manifest, row, network)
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
    with one_blas_thread():
        networks, removing = range(network, network + 1), "keystones" in study.analyses
        simulation = simulate(settings, study.seed, networks, times, keystones=removing)
        observed = observe(simulation, settings, study.analyses)
        assessed = [
            _assess(simulation, observed["abundance"], settings, m, study.analyses)
            for m in study.estimators
        ]

    count, species = settings.hosts.count, settings.community.species
    hosts, missing = simulation.last.hosts, np.full((count, species), np.nan)
    alpha = _dense(hosts) if hosts else np.broadcast_to(np.nan, (count, species, species))
    window = settings.dynamics.sampling_window
    sampled_at = sampling_times(np.array(times), count, window, simulation.last.streams)
    result: dict[str, Any] = {"state": (("time", "host", "species"), simulation.state[0])}
    for name in ("growth", "capacity", "initial"):
        result[name] = ("host", "species"), getattr(hosts, name, missing)
    result["alpha"] = ("host", "species", "partner"), alpha
    result["sampled_at"] = ("time", "host"), sampled_at.T.copy()
    for name, variable in variables(study.analyses).items():
        if name in observed:
            values = observed[name][0]
        elif assessed:
            values = np.stack([one[name][0] for one in assessed], variable.dims.index("estimator"))
        else:
            continue
        result[name] = variable.dims, values, {"long_name": variable.about}
    along: dict[str, Any] = {"time": list(times), "host": np.arange(count)}
    along |= dict.fromkeys(BY_SPECIES[: None if study.analyses else -1], np.arange(species))
    along |= {dim: list(some) for dim, some in labels(study.analyses).items()}
    along["estimator"] = np.array([method.label for method in study.estimators], object)
    if settings.community.names:
        along["species_name"] = "species", list(settings.community.names)
    return xr.Dataset(result, along)


def _assess(
    simulation: Simulation,
    tables: Array,
    settings: Settings,
    method: Method,
    analyses: tuple[str, ...],
) -> Results:
    """NaN and "not run" for an estimator, or a version of one, that this process lacks."""
    if not method.is_available:
        results = unscored(1, len(simulation.times), settings.community.species, analyses)
        return results | {"status": np.array([Status.NOT_RUN.value])}
    results, errors = assess(simulation, tables, settings, method, analyses)
    for error in errors.values():
        trace = "".join(traceback.format_exception(error))
        warnings.warn(f"{method.label} failed:\n{trace}", RuntimeWarning, stacklevel=5)
    return results


def _dense(hosts: Hosts) -> Any:
    """The (host, species, partner) strengths: lazy, a host at a time, if they would fill memory."""
    species = hosts.arcs.species
    if len(hosts) * species**2 <= _MOST_CELLS:
        return hosts.arcs.matrix(hosts.alpha)
    by_host = da.from_array(hosts.alpha, chunks=(1, -1))
    return by_host.map_blocks(hosts.arcs.matrix, new_axis=2, chunks=(1, species, species))


def _differences(
    result: xr.Dataset, location: Location, manifest: Manifest, row: int, network: int
) -> list[str]:
    study = manifest.study
    status = root_array(location, study, "status")[row, network]
    finished = np.flatnonzero((status == Status.DONE) | (status == Status.NO_NETWORK_FOUND))
    if "status" in result:
        finished = finished[result.status.to_numpy()[finished] != Status.NOT_RUN.value]
    detail = DetailGroup.of(location, study, study.scenarios[row].settings, manifest.blocks[row])
    differing = []
    for name, variable in variables(study.analyses).items():
        is_kept = network < study.detailed or variable.home is not Home.DETAIL
        if finished.size and is_kept and name in result:
            if variable.home is not Home.ROOT:
                values = detail[name][network]
            else:
                values = root_array(location, study, name)[row, network]
            pair = (xr.Variable(variable.dims, values), result.variables[name])
            stored, ours = (v.isel(estimator=finished, missing_dims="ignore") for v in pair)
            if not stored.equals(ours):
                differing.append(name)
    return differing
