"""Giving each run on Kubernetes a cluster of its own."""

import copy
import uuid
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

_LONGEST_STEM = 24  # The operator adds up to 26 characters, and a name may have 63.


def with_unique_name(options: dict[str, Any]) -> dict[str, Any]:
    """Return KubeCluster's keywords, with a random ending to any name that they fix.

    KubeCluster joins any cluster that has its name, and the run that made it deletes it on ending.
    A file that sets `create_mode` has asked for one particular cluster, and keeps its name.
    """
    options = copy.deepcopy(options)
    if "create_mode" not in options:
        if "name" in options:
            options["name"] = _with_random_ending(options["name"])
        if "custom_cluster_spec" in options:
            options["custom_cluster_spec"] = _renamed_spec(options["custom_cluster_spec"])
    return options


def _with_random_ending(name: str) -> str:
    """Return the name with a random ending, shortened so that Kubernetes accepts it."""
    # KubeCluster fills in fields like {user}, which must not be cut.
    stem = name if "{" in name else name[:_LONGEST_STEM]
    return f"{stem}-{uuid.uuid4().hex[:8]}"


def _renamed_spec(given: str | dict[str, Any]) -> dict[str, Any]:
    """Return a DaskCluster manifest, given as a path or as a table, with a unique name."""
    try:
        spec: Any = yaml.safe_load(Path(given).read_text()) if isinstance(given, str) else given
        name = _with_random_ending(spec["metadata"]["name"])
        spec["metadata"]["name"] = name
        # Workers reach their scheduler through this service.
        selector = spec["spec"]["scheduler"]["service"].setdefault("selector", {})
        selector["dask.org/cluster-name"] = name
    except (OSError, yaml.YAMLError, LookupError, TypeError) as error:
        raise ValueError(
            "custom_cluster_spec must be a DaskCluster with a name and a scheduler's service, "
            f"like deploy/kubernetes/cluster.yaml ({type(error).__name__}: {error})"
        ) from None
    return dict(spec)
