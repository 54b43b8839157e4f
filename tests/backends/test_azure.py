"""A store in Azurite, Microsoft's own emulator."""

import base64
import os
import subprocess
import sys
import urllib.request
from contextlib import suppress
from email.utils import formatdate
from hmac import digest
from pathlib import Path

import pytest
from servers import free_port
from stores import assert_same_bits, wait_for

import sweep
from sweep.store import lease
from sweep.store.location import Location

KEY = base64.b64encode(b"not a real key").decode()
SMALL = "networks = 300\nhosts.count = 40"


def make_container(endpoint):
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    lines = [
        "PUT",
        *[""] * 11,
        *map(":".join, headers.items()),
        "/lab/lab/results",
        "restype:container",
    ]
    signature = base64.b64encode(digest(base64.b64decode(KEY), "\n".join(lines).encode(), "sha256"))
    headers["Authorization"] = f"SharedKey lab:{signature.decode()}"
    request = urllib.request.Request(
        f"{endpoint}/results?restype=container", None, headers, method="PUT"
    )
    with suppress(OSError):
        return urllib.request.urlopen(request).status


@pytest.fixture
def endpoint(monkeypatch):
    port, program = free_port(), Path(sys.prefix, "programs/azurite/node_modules/.bin/azurite-blob")
    line = [program, "--blobHost=127.0.0.1", f"--blobPort={port}", "--disableTelemetry", "--silent"]
    with subprocess.Popen(line, env=os.environ | {"AZURITE_ACCOUNTS": f"lab:{KEY}"}) as server:
        try:
            endpoint = f"http://127.0.0.1:{port}/lab"
            wait_for(lambda: make_container(endpoint), 30)
            connection = f"AccountName=lab;AccountKey={KEY};BlobEndpoint={endpoint}"
            monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
            yield endpoint
        finally:
            server.kill()


def test_a_store_grows_is_verified_and_is_fenced(endpoint, run, command, monkeypatch):
    url = "az://results/store.zarr"
    run(SMALL)
    command("run", "study.toml", "--store", url, "--set", "networks=70")
    location = Location.of(url)
    location.delete("f1/c.0.0.0.0.0")
    assert "is missing" in command("status", url, "--verify", status=1).stdout
    command("run", "study.toml", "--store", url, "--verify")
    assert_same_bits(url, "store.zarr")
    with lease.Lease(location), pytest.raises(sweep.InputError, match="another run"):
        run(SMALL, url, networks=301)

    with pytest.raises(sweep.InputError, match="there is no bucket result;"):
        sweep.open("az://result/store.zarr")
    wrong = f"AccountName=lab;AccountKey={KEY[4:]};BlobEndpoint={endpoint}"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", wrong)
    with pytest.raises(sweep.InputError, match=r"refused the request \(403"):
        sweep.open(url)
