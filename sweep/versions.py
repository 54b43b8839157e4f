"""The versions that a store records."""

FORMAT_VERSION = 1  # The store's layout.
MODEL_VERSION = 1  # Raise this whenever the same study would give other results.


def software() -> dict[str, str]:
    from importlib.metadata import version

    names = ("glv-sweep", "numpy", "scipy", "numba", "llvmlite", "zarr", "xarray", "dask")
    return {name: version(name) for name in names}
