"""`sweep.open`: a store as one lazy Dataset."""

import uuid

import dask.array as da
import numpy as np
import xarray as xr

from sweep.catalog.variables import BY_SPECIES
from sweep.store.attributes import dataset_attributes
from sweep.store.guard import stamps
from sweep.store.location import Location
from sweep.store.store import Store
from sweep.study.files import PathLike


def open(store: PathLike) -> xr.Dataset:
    """Open all of a store's results as one Dataset, whose values are read only as they are used.

    Args:
        store: The store's folder, or its URL in a bucket.

    Returns:
        A Dataset of the store's variables, each by `scenario` and `network`. Work that is not yet
        done reads as NaN, and so does the padding where scenarios differ in size. Counts are
        therefore floats.
    """
    location = Location.of(store)
    # These come first, so that a change while the manifest is read will show.
    store_id, approved = location.store_id(), stamps(location)
    opened = Store.open(store)
    opened.guard.store_id, opened.guard.approved = store_id, approved

    variables = {name: _lazy_variable(opened, name) for name in opened.variables}
    results = xr.Dataset(variables, opened.coordinates, dataset_attributes(opened.manifest))
    numbered = [dim for dim in ("host", *BY_SPECIES) if dim in results.dims]
    results = results.assign_coords({dim: np.arange(results.sizes[dim]) for dim in numbered})

    names = [scenario.settings.community.names or () for scenario in opened.study.scenarios]
    if not any(names):
        return results
    if len(set(names)) == 1:
        return results.assign_coords(species_name=("species", list(names[0])))
    padded = np.full((len(names), results.sizes["species"]), "", object)
    for row, some in enumerate(names):
        padded[row, : len(some)] = some
    return results.assign_coords(species_name=(("scenario", "species"), padded))


def _lazy_variable(store: Store, name: str) -> xr.Variable:
    array = store.array(name)
    empty = np.empty((0,) * array.ndim, array.dtype)  # Or Dask would read some, to learn its type.
    # Dask keeps results by name, and the store may have changed since it was last opened.
    unique_name = f"{name}-{uuid.uuid4().hex}"
    data = da.from_array(array, array.chunks, name=unique_name, fancy=False, meta=empty)
    attributes = {key: value for key, value in array.attributes.items() if key != "_FillValue"}
    return xr.Variable(array.dims, data, attributes)
