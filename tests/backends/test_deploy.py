"""What cannot run without Docker or Kubernetes is validated offline."""

import inspect
import json
import os
import re
import subprocess
from importlib.resources import files
from pathlib import Path

import jsonschema
import kubernetes_validate
import yaml
from dask_kubernetes.operator import KubeCluster
from dask_kubernetes.operator.controller import controller
from dask_kubernetes.operator.validation import validate_cluster_name
from servers import installed

from sweep.engine.cluster_file import read_cluster
from sweep.engine.kubernetes import with_unique_name

DEPLOY = Path(__file__).parents[2] / "deploy"


def strict(schema):
    """Kubernetes drops a misspelt field in silence."""
    if isinstance(schema, dict):
        closed = (
            {"additionalProperties": False}
            if schema.get("type") == "object" and "properties" in schema
            else {}
        )
        return closed | {key: strict(part) for key, part in schema.items()}
    return schema


def test_the_manifests_fit_their_schemas():
    crds = files("dask_kubernetes") / "operator/deployment/helm/dask-kubernetes-operator/crds"
    kinds = []
    for file in sorted(DEPLOY.glob("kubernetes/*.yaml")):
        for manifest in yaml.safe_load_all(file.read_text()):
            kinds.append(kind := manifest["kind"])
            if kind.startswith("Dask"):
                (version,) = yaml.safe_load((crds / f"{kind.lower()}.yaml").read_text())["spec"][
                    "versions"
                ]
                schema = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
                jsonschema.Draft4Validator(strict(schema)).validate(manifest["spec"])
            else:
                kubernetes_validate.validate(
                    manifest, kubernetes_validate.latest_version(), strict=True
                )
    assert kinds == ["DaskCluster", "NetworkPolicy", "DaskAutoscaler", "Job"]


def test_the_cluster_file_fits_the_operator():
    file = read_cluster(DEPLOY / "kubernetes/cluster.toml")
    assert file.options.keys() <= inspect.signature(KubeCluster).parameters.keys()
    inspect.signature(KubeCluster.adapt).bind(
        None, minimum=file.min_workers, maximum=file.max_workers
    )


def test_a_runs_own_cluster_is_found_by_its_service_and_covered_by_the_policy(monkeypatch):
    """The pods' labels are those that the operator's own code gives them."""
    monkeypatch.chdir(DEPLOY / "kubernetes")
    spec = with_unique_name(read_cluster(Path("cluster.toml")).options)["custom_cluster_spec"]
    name, labels = spec["metadata"]["name"], spec["metadata"]["labels"]
    validate_cluster_name(name)
    scheduler, worker = spec["spec"]["scheduler"], spec["spec"]["worker"]
    group = controller.build_default_worker_group_spec(name, worker, {}, labels)["metadata"]
    deployments = (
        controller.build_scheduler_deployment_spec(name, scheduler["spec"], {}, labels),
        controller.build_worker_deployment_spec(
            group["name"], "default", name, "0123456789", worker["spec"], {}, group["labels"]
        ),
    )
    pods = [deployment["spec"]["template"]["metadata"]["labels"] for deployment in deployments]
    assert scheduler["service"]["selector"].items() <= pods[0].items()
    policy = yaml.safe_load(Path("policy.yaml").read_text())["spec"]
    for selector in (policy["podSelector"], policy["ingress"][0]["from"][0]["podSelector"]):
        assert all(selector["matchLabels"].items() <= pod.items() for pod in pods)


def test_compose_publishes_only_on_loopback():
    line = [installed("docker-compose", "docker-compose"), "--file", DEPLOY / "docker/compose.yaml"]
    keys = os.environ | {"SWEEP_S3_KEY": "a", "SWEEP_S3_SECRET": "b"}
    output = subprocess.check_output([*line, "--profile=*", "config", "--format=json"], env=keys)
    services = json.loads(output)["services"]
    assert services.keys() == {"s3", "bucket", "scheduler", "worker", "sweep"}
    assert [port["host_ip"] for s in services.values() for port in s.get("ports", [])] == [
        "127.0.0.1"
    ]
    build = services["worker"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()


def test_the_images_compiling_step_leaves_nothing_for_the_shipped_studies(command, monkeypatch):
    cpu = re.search(r"ARG CPU=(.*)", (DEPLOY / "docker/Dockerfile").read_text())[1]
    for name, value in {"CPU_NAME": cpu, "CPU_FEATURES": "", "CACHE_DIR": "cache"}.items():
        monkeypatch.setenv(f"NUMBA_{name}", value)
    command("plan", DEPLOY / "docker/precompile.toml")
    compiled = sorted(Path("cache").rglob("*.nbc"))
    command(
        "run",
        "pinto-base",
        "berry-widder-abundances",
        "berry-widder-keystones",
        "--set",
        "networks=2",
    )
    assert len(compiled) > 20
    assert sorted(Path("cache").rglob("*.nbc")) == compiled
