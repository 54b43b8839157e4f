"""Stores in a real S3 server, and credentials."""

import os
import pickle
import time
from pathlib import Path
from urllib.parse import urlsplit

import cloudpickle
import pytest
import xarray as xr
from obstore.exceptions import PreconditionError
from servers import KEY, SECRET, Proxy, Stub, error, forward, free_port, new_prefix
from stores import assert_same_bits, chunks

import sweep
from sweep.engine.plan import Plan
from sweep.errors import StoreError, SweepError
from sweep.store.bucket import CannotList
from sweep.store.failures import read_failures
from sweep.store.lease import Lease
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
    write(SMALL, "one.toml")
    write(SMALL, "two.toml")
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
        monkeypatch.delenv("CLOUDSDK_CONFIG", raising=False)
        yield service


def test_without_credentials_reads_are_anonymous(run, url, monkeypatch, metadata):
    public = new_prefix("public")
    run(SMALL, public)
    run(SMALL, url)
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
    tasks = pickle.dumps(list(Plan(load(write(SMALL)), Location.of(url)).blocks))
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
        text + str([n / 1000 for n in range(200)]), url, estimators=["pearson", "spearman"]
    )
    proxy.fault = lambda *_: "slow"

    def read(action):
        proxy.requests.clear()
        proxy.most_open = 0
        action()
        assert {method for method, _ in proxy.requests} <= {"GET", "HEAD"}
        return [path.partition("store.zarr/")[2] for _, path in proxy.requests]

    keys = read(lambda: command("status", url))
    assert {key.partition("/")[0] for key in keys} == {"zarr.json", "runs", "status"}
    assert len(keys) == 2 + 8
    assert proxy.most_open > 4
    keys = read(lambda: command("summary", url))
    assert not any(key.startswith("detail") for key in keys)
    again = {key.partition("/")[0] for key in keys if keys.count(key) > 1}
    # The counts explain why networks with no edges have no precision.
    assert again <= {"attempts", "status", "tp", "fp", "fn", "tn"}
    assert proxy.most_open > 8
    assert len(read(results.abundance[40, 1].load)) == 1 + 2  # And the store's identity.


@pytest.fixture
def in_front(s3, monkeypatch):
    """Put a server with other habits before the S3 server, for this process only.

    Its habit is a function of a request and of a function that gets the S3 server's reply to it.
    """
    port = urlsplit(os.environ["AWS_ENDPOINT_URL"]).port
    with Stub(None) as stub:

        def in_front(habit):
            stub.reply = lambda request: habit(request, lambda: forward(request, port))
            monkeypatch.setenv("AWS_ENDPOINT_URL", stub.endpoint)
            return stub

        yield in_front


def hiding(request, usual):
    """Amazon, to someone who may list only their own folder, does not say that a key is missing."""
    reply = usual()
    return error(403, "AccessDenied") if reply.status == 404 else reply


def unlisted(request, usual):
    return error(403, "AccessDenied") if request.is_listing else hiding(request, usual)


def test_a_store_is_read_without_permission_to_list_it(run, url, in_front):
    run(SMALL, url)
    location = Location.of(url)
    # This is what a run leaves that was stopped before it stored any scores.
    stored = chunks(url)
    for key in stored:
        if key.startswith(("status/", "f1/")):
            location.delete(key)
    expected = sweep.open(url)[["f1", "status"]].load()
    assert expected.f1.isnull().any()

    in_front(unlisted)
    xr.testing.assert_identical(sweep.open(url)[["f1", "status"]].load(), expected)
    (status,) = (key for key in stored if key.startswith("status/"))
    location.request(lambda store: store.put(status, stored[status]))
    with pytest.raises(SweepError, match=r"f1/c\S* is missing"):
        sweep.open(url).f1.load()
    with pytest.raises(CannotList, match=r"has to be listed for this.*403 AccessDenied"):
        run(SMALL, url, networks=21)
    with pytest.raises(sweep.InputError, match=r"403 AccessDenied\); check the path"):
        sweep.open(url + "x")


@pytest.mark.parametrize("case", ["listed", "named", "withdrawn"])
def test_an_object_that_is_forbidden_is_never_taken_for_missing(url, in_front, case):
    location = Location.of(url)
    for key in ("zarr.json", "status/c.10", "status/c.1", "status/c.0"):
        location.write_json(key, {})

    def forbidding(request, usual):
        if case == "withdrawn":
            return error(403, "AccessDenied")
        if request.path.endswith("status/c.1"):
            words = "User: me is not authorized to perform: kms:Decrypt on resource: key"
            return error(403, "AccessDenied", words if case == "named" else "")
        return (hiding if case == "listed" else unlisted)(request, usual)

    stub = in_front(unlisted)
    assert location.read("status/c.1") == b"{}"
    assert location.read("status/c.2") is None
    assert in_front(forbidding) is stub
    with pytest.raises(StoreError, match="403 AccessDenied"):
        location.read("status/c.1")


def test_an_object_stored_just_after_it_was_missed_is_read(url, in_front):
    location = Location.of(url)
    location.write_json("proof", {})
    denials = [error(403, "AccessDenied")]
    in_front(lambda request, usual: denials.pop() if denials else usual())
    assert location.read("proof") == b"{}"


def ceph(request, usual):
    is_quoted = request.method == "PUT" and '"' in request.headers.get("if-match", "")
    return error(412, "PreconditionFailed") if is_quoted else usual()


@pytest.mark.parametrize("habit", [ceph, hiding])
def test_a_run_has_the_usual_bits_on_a_server_with_other_habits(run, url, in_front, habit):
    stub = in_front(habit)
    for store in (url, "store.zarr"):
        run(SMALL, store, networks=7)
        run(SMALL, store)
    assert_same_bits(url, "store.zarr")
    assert any("if-match" in request.headers for request in stub.requests)
    assert not any(name.startswith("trial") for name in Location.of(url).names("runs"))


@pytest.mark.parametrize("habit", [ceph, lambda request, usual: usual()], ids=["ceph", "usual"])
def test_a_write_with_a_stale_version_is_refused(url, in_front, habit):
    stub, location = in_front(habit), Location.of(url)
    seen = {"e_tag": location.request(lambda store: store.put("key", b"first"))["e_tag"]}
    location.request(lambda store: store.put("key", b"second", mode=seen))
    with pytest.raises(PreconditionError):
        location.request(lambda store: store.put("key", b"late", mode=seen))
    assert location.read("key") == b"second"
    # Only a server that needs it gets an ETag without the quotes that HTTP requires.
    assert ('"' in stub.requests[-2].headers["if-match"]) == (habit is not ceph)


@pytest.mark.parametrize("ignored", ["if-match", "if-none-match", "if-match without quotes"])
def test_a_server_that_ignores_conditions_is_not_written_to(url, in_front, ignored):
    def careless(request, usual):
        if ignored.endswith("quotes") and '"' in request.headers.get("if-match", ""):
            return error(412, "PreconditionFailed")
        request.headers.pop(ignored.split()[0], None)
        return usual()

    in_front(careless)
    location = Location.of(url)
    location.write_json("key", "kept")
    with Lease(location) as fence, pytest.raises(StoreError, match="not honour conditional writes"):
        fence.write({"key": b"lost"})
    assert location.read_json("key") == "kept"


def test_a_store_is_plotted_without_permission_to_list_it(run, url, in_front):
    run(SMALL, url)
    in_front(unlisted)
    assert sweep.plot(url, "distribution") is not None
    assert read_failures(Location.of(url)) == []
