"""The versions that a store records, and that workers must share."""

import sys
from functools import cache
from pathlib import Path

# The rules by which a store is laid out. A new variable needs no new version.
FORMAT_VERSION = 2
# Raise this whenever the same study would give other results, unless the cause is one estimator or
# one model of dynamics. Each of those has a version of its own, in the catalog.
MODEL_VERSION = 1


def software() -> dict[str, str]:
    """Return the versions of the packages that results may depend on."""
    from importlib.metadata import version

    names = ("glv-sweep", "numpy", "scipy", "numba", "llvmlite", "zarr", "xarray", "dask")
    return {name: version(name) for name in names}


@cache
def identity() -> dict[str, str]:
    """Return the versions that a worker must share with the driver.

    They include a digest of the source, which tells apart two clones with one version number.
    """
    import hashlib

    files = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.blake2b("".join(f.read_text("utf-8") for f in files).encode(), digest_size=6)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {
        "python": python,
        "model": str(MODEL_VERSION),
        "source": digest.hexdigest(),
    } | software()
