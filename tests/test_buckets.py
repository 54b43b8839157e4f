"""Stores in a real S3 server, and credentials."""

import os
import pickle
import time
from pathlib import Path

import cloudpickle
import pytest
import xarray as xr
from servers import KEY, SECRET, Proxy, free_port, new_prefix
from stores import assert_same_bits

import sweep
from sweep.engine.plan import Plan
from sweep.store.location import Location
from sweep.study.load import load

SMALL = "networks = 20\nhosts.count = 40\n[vary]\nmeasurement.noise = [0.01, 0.1]\n"


def without_keys(monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)


def test_every_command_takes_a_url_and_a_grown_store_has_the_bits_of_a_folder(run, url, command):
    for store in (url, "store.zarr"):  # The axis goes again, and so must its coordinate.
        run("hosts.count = 40\n[axes.old]\nvalues = [1]\nhosts.growth_sd = [0]", store, networks=7)
    run(SMALL)
    command("run", "study.toml", "--store", url + "/")
    assert_same_bits(url, "store.zarr")
    assert "Complete." in command("status", url, "--verify").stdout
    assert "0 tasks" in command("plan", "study.toml", "--store", url).stdout
    assert "makes no claims" in command("claims", url).stdout
    assert (
        command("summary", url, "--csv").stdout == command("summary", "store.zarr", "--csv").stdout
    )
    xr.testing.assert_identical(sweep.open(url).load(), sweep.open("store.zarr").load())
    assert sweep.replay(url, "measurement.noise=0.1", 19).differs_from_store == []


def test_several_studies_share_a_prefix_and_other_objects_are_left_alone(write, run, url, command):
    write(SMALL, "one.toml"), write(SMALL, "two.toml")
    command("run", "one", "two", "--store", url)
    assert sweep.open(f"{url}/two.zarr").status.sum() == 40
    with pytest.raises(sweep.InputError, match="not a sweep store"):
        run(SMALL, url)
    with pytest.raises(sweep.InputError, match="There is no store"):
        sweep.open(f"{url}/three.zarr")


def test_a_profile_gives_keys_and_endpoint(run, url, monkeypatch):
    run(SMALL, url)
    Path("config").write_text(f"[profile lab]\nendpoint_url = {os.environ['AWS_ENDPOINT_URL']}")
    Path("keys").write_text(f"[lab]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}")
    without_keys(monkeypatch)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    for name, value in {"CONFIG_FILE": "config", "SHARED_CREDENTIALS_FILE": "keys"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert sweep.open(url).status.sum() == 40
    monkeypatch.setenv("AWS_PROFILE", "lap")
    with pytest.raises(sweep.InputError, match=r"profile \(lap\) could not be found"):
        sweep.open(url)


@pytest.fixture
def metadata(s3, monkeypatch):
    """A stand-in for the machine's metadata service, which refuses and counts all requests."""
    with Proxy(free_port()) as service:
        service.fault = lambda *_: "503"
        for name in (
            "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            "AWS_METADATA_ENDPOINT",
            "AZURE_MSI_ENDPOINT",
        ):
            monkeypatch.setenv(name, service.endpoint)
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"):
            monkeypatch.setenv(name, service.endpoint.removeprefix("http://"))
        monkeypatch.setenv("HOME", str(Path.cwd()))
        yield service


def test_without_credentials_reads_are_anonymous(run, url, monkeypatch, metadata):
    public = new_prefix("public")
    run(SMALL, public), run(SMALL, url)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    monkeypatch.setenv("SWEEP_CREDENTIALS", "anonymous")
    assert sweep.open(public).status.sum() == 40
    monkeypatch.delenv("SWEEP_CREDENTIALS")
    without_keys(monkeypatch)
    assert sweep.open(public).status.sum() == 40
    # Google's XML interface reads as S3's does.
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", os.environ["AWS_ENDPOINT_URL"])
    assert sweep.open(public.replace("s3://", "gs://")).f1.count() == 40 * 4
    with pytest.raises(sweep.InputError, match=r"refused anonymous access.*AWS_PROFILE"):
        sweep.open(url)
    for store in (public, public.replace("s3://", "gs://")):
        with pytest.raises(sweep.InputError, match="is to be written, and no credentials"):
            run(SMALL, store, networks=21)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "lab")
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", os.environ["AWS_ENDPOINT_URL"])
    with pytest.raises(sweep.InputError, match=r"refused anonymous access.*AZURE_STORAGE"):
        sweep.open(url.replace("s3://", "az://"))
    assert metadata.requests == []


def test_instance_credentials_are_sought_only_when_asked_for(url, monkeypatch, metadata):
    without_keys(monkeypatch)
    monkeypatch.setenv("SWEEP_CREDENTIALS", "instance")
    with pytest.raises(sweep.InputError):
        sweep.open(url)
    assert metadata.requests


@pytest.mark.parametrize(
    ("variable", "value", "status", "message"),
    [
        ("AWS_SECRET_ACCESS_KEY", "the-wrong-secret", 2, "403 SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "the-wrong-key", 2, "403 InvalidAccessKeyId"),
        ("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}", 1, "no connection"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:1", 2, "must start with http"),
        ("SWEEP_STORE_TIMEOUT", "soon", 2, "must be a number of seconds"),
    ],
    ids=["secret", "key", "endpoint", "scheme", "timeout"],
)
def test_a_wrong_setting_is_named_within_seconds(
    url, command, monkeypatch, variable, value, status, message
):
    monkeypatch.setenv(variable, value)
    start = time.monotonic()
    errors = command("run", "pinto-base", "--store", url, status=status).stderr
    assert time.monotonic() - start < 20
    assert message in errors
    assert "the-wrong" not in errors


def test_settings_from_a_file_saved_on_windows_work(run, url, monkeypatch):
    run(SMALL, url)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.setenv(name, os.environ[name] + " \r")
    assert sweep.open(url).status.sum() == 40
    monkeypatch.setenv("AWS_SESSION_TOKEN", "two\nlines")
    with pytest.raises(sweep.InputError, match="credentials are malformed"):
        sweep.open(url)


def test_a_missing_bucket_is_named_and_not_made(s3, run):
    for _ in range(2):
        with pytest.raises(sweep.InputError, match="there is no bucket privat;"):
            run(SMALL, new_prefix("privat"))


@pytest.mark.parametrize(
    "given",
    [
        "s3://me:hush@private/a",
        "az://private/a?sig=hush",
        "https://hush/a",
        "s3://",
        "s3://private//hush",
    ],
)
def test_a_malformed_url_is_refused_without_being_repeated(given):
    with pytest.raises(sweep.InputError, match="A store's URL must") as refusal:
        sweep.open(given)
    assert "hush" not in str(refusal.value)


def test_no_secret_reaches_a_store_a_log_or_a_task(write, url, command, client):
    tasks = pickle.dumps(list(Plan(load(write(SMALL)), Location.of(url))))
    output = command("run", "study.toml", "--store", url)
    location = Location.of(url)
    keys = [entry["path"] for entry in location.request(lambda store: store.list().collect())]
    graph = cloudpickle.dumps(sweep.open(url))
    everything = [tasks, graph, (output.stdout + output.stderr).encode(), *map(location.read, keys)]
    assert len(keys) > 50
    assert not any(secret.encode() in part for part in everything for secret in (KEY, SECRET))


def test_reading_takes_only_what_it_needs_and_several_at_a_time(run, url, proxy, command):
    text = "networks = 2\nhosts.count = 12\n[vary]\nmeasurement.noise = "
    results = run(
        text + str([n / 1000 for n in range(64)]), url, estimators=["pearson", "spearman"]
    )
    proxy.fault = lambda *_: "slow"

    def read(action):
        proxy.requests.clear()
        proxy.most_open = 0
        action()
        assert {method for method, _ in proxy.requests} == {"GET"}
        return [path.partition("store.zarr/")[2] for _, path in proxy.requests]

    keys = read(lambda: command("status", url))
    assert {key.partition("/")[0] for key in keys} == {"zarr.json", "runs", "status"}
    assert len(keys) == 2 + 8
    assert proxy.most_open > 4
    keys = read(lambda: command("summary", url))
    assert not any(key.startswith("detail") for key in keys)
    again = {key.partition("/")[0] for key in keys if keys.count(key) > 1}
    assert again <= {"attempts", "status"}
    assert proxy.most_open > 8
    assert len(read(results.abundance[40, 1].load)) == 1
