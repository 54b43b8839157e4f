"""A Dataset's attributes: dicts and lists in Python, and JSON text in netCDF, which cannot nest."""

import json
from numbers import Number
from typing import Any

import numpy as np

from sweep.arrays import Array
from sweep.store.manifest import Manifest


class _WrittenAsJson:
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Give the text, since every netCDF library writes what NumPy makes of an attribute."""
        return np.array(json.dumps(self).encode(), dtype)


class JsonList(_WrittenAsJson, list[Any]):
    """A list that netCDF holds as JSON."""


# xarray hands a netCDF library only text, lists, arrays and numbers. A dict can be none of the
# first three, so it passes for the last.
@Number.register
class JsonDict(_WrittenAsJson, dict[str, Any]):
    """A dict that netCDF holds as JSON."""


def dataset_attributes(manifest: Manifest) -> dict[str, Any]:
    """Return the store's attributes, but for those that serve only its own upkeep."""
    attributes = manifest.attributes()
    del attributes["checksum"], attributes["contents"], attributes["laid_out"]
    return attributes | {
        "study": JsonDict(attributes["study"]),
        "software": JsonList(attributes["software"]),
    }
