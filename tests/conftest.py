import os
import subprocess
import sys

import hypothesis
import pytest
import studies
from browser import chromium
from servers import KEY, SECRET, Proxy, free_port, new_prefix, seaweedfs
from stores import LONG

import sweep
from sweep.engine.cluster import local_cluster
from sweep.study.load import load

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.register_profile("fuzz", deadline=None, max_examples=1500, database=None)
hypothesis.settings.load_profile("seeded")


# Whatever the developer has set, every process of the tests has dummy keys and a loopback endpoint.
S3_PORT = free_port()
for name in [
    name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "SWEEP_"))
]:
    del os.environ[name]
os.environ |= {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
os.environ |= {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3_PORT}"}
os.environ |= dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3"), S3_PORT):
        yield


@pytest.fixture
def url(s3):
    return new_prefix()


@pytest.fixture(params=["folder", "bucket"])
def store(request, tmp_path):
    return request.getfixturevalue("url") if request.param == "bucket" else str(tmp_path / "s.zarr")


@pytest.fixture
def proxy(s3, monkeypatch):
    """It stands between the S3 server and this process, and any that this starts."""
    with Proxy(S3_PORT) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture(scope="session")
def undisturbed(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "study.toml").write_text(LONG)
    sweep.run(folder / "study.toml", folder / "store.zarr", client=client, progress=False)
    return folder / "store.zarr"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def client():
    """Two worker processes, shared so that each test need not start its own."""
    with local_cluster(2) as client:
        yield client


@pytest.fixture
def write(tmp_path):
    def write(text, name="study.toml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def settings(write):
    return lambda text="": load(write(text)).scenarios[0].settings


@pytest.fixture
def run(write, client):
    def run(text, store="store.zarr", **overrides):
        return sweep.run(write(text), store, set=overrides, client=client, progress=False)

    return run


@pytest.fixture
def command():
    def command(*arguments, status=0):
        line = [sys.executable, "-m", "sweep", *map(os.fspath, arguments)]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return command


@pytest.fixture(scope="session")
def stores(client, tmp_path_factory):
    """Finished stores to look at, by name."""
    folder, found = tmp_path_factory.mktemp("stores"), {}
    for name in ("grid", "shapes", "hostile"):
        (folder / f"{name}.toml").write_text(getattr(studies, name.upper()))
        found[name] = str(folder / f"{name}.zarr")
        sweep.run(folder / f"{name}.toml", found[name], client=client, progress=False)
    return found


@pytest.fixture(scope="module")  # While it is open, no other event loop can run.
def browser():
    with chromium() as browser:
        yield browser
