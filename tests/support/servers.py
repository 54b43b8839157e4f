"""Servers on loopback: a real S3 server, a proxy that makes it misbehave, and stubs."""

import asyncio
import fcntl
import http.client
import json
import random
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import botocore.session
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError

KEY, SECRET = "test-key-id", "not-a-real-secret"
_SEAWEEDFS = "seaweedfs=4.18"


def free_port():
    """Return a port on loopback that nothing is using."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def new_prefix(bucket="private"):
    """Return the URL for a store that no other test uses."""
    return f"s3://{bucket}/{uuid.uuid4().hex[:8]}/store.zarr"


@contextmanager
def alone():
    """Hold a lock, so that only one of the tests' processes at a time installs something."""
    with Path(sys.prefix, "installing").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@alone()
def installed(package, program):
    """Return the path of a program from conda-forge, and install it first if need be."""
    prefix = Path(sys.prefix, "programs", package)
    if not (prefix / "installed").exists():
        import rattler

        async def install():
            system = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], [package], virtual_packages=system)
            await rattler.install(records, prefix, show_progress=False)

        asyncio.run(install())
        (prefix / "installed").touch()
    return prefix / "bin" / program


@contextmanager
def seaweedfs(folder, port):
    """Run an S3 server with the buckets `private` and `public`. Anyone may read the second."""
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    identities = [
        {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    Path(folder, "s3.json").write_text(json.dumps({"identities": identities}))
    ports = [
        f"-{part}.port{kind}={free_port()}"
        for part in ("master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    line = [
        *(installed(_SEAWEEDFS, "weed"), "server", f"-dir={folder}", *ports),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=100"),
        *(
            "-master.volumeSizeLimitMB=1000",
            "-master.peers=none",
            "-s3",
            f"-s3.port={port}",
        ),
        *(f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", f"-s3.config={folder}/s3.json"),
    ]
    with (
        Path(folder, "log").open("w") as log,
        subprocess.Popen(line, stdout=log, stderr=log) as server,
    ):
        try:
            _make_buckets(port, server)
            yield server
        finally:
            server.kill()


def _make_buckets(port, server):
    client = botocore.session.Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        config=Config(retries={"total_max_attempts": 1}),
    )
    deadline = time.monotonic() + 90
    for bucket in ("private", "public"):
        while True:
            assert server.poll() is None
            assert time.monotonic() < deadline
            with suppress(BotoCoreError, ClientError):
                client.create_bucket(Bucket=bucket)
            with suppress(BotoCoreError, ClientError):
                client.put_object(Bucket=bucket, Key="ready", Body=b"x" * 2000)
                break
            time.sleep(0.2)


class Proxy(ThreadingHTTPServer):
    """A proxy before the server on `port`, which records requests and can make them fail.

    Set `fault` to a function of a request's method and path, which returns None or one of these:
    "slow" delays the request, "503" refuses it, "away" hangs up, "stall" hangs up after 3 s, and
    "unanswered" passes it on but hangs up without the answer.
    """

    request_queue_size = 128

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target = port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda method, path: None
        self.requests = []
        self.caused = []  # The faults so far.
        self.open = set()  # The requests in progress.
        self.most_open = 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Print nothing, since clients are expected to hang up on a stall."""

    def fail_at_random(self, share, *faults):
        """Give this share of the requests one of these faults."""
        chance = random.Random(0)
        self.fault = lambda *_: chance.choice(faults) if chance.random() < share else None


class _Relay(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path))
        proxy.open.add(self)
        proxy.most_open = max(proxy.most_open, len(proxy.open))
        fault = proxy.fault(self.command, self.path)
        if fault:
            proxy.caused.append(fault)
        time.sleep({"slow": 0.2, "stall": 3}.get(fault, 0))
        proxy.open.discard(self)
        if fault in ("stall", "away"):
            self.close_connection = True
        elif fault == "503":
            self.answer(503, [], b"<Error><Code>SlowDown</Code></Error>")
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", proxy.target)
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            if fault == "unanswered":  # It has taken effect, but the client cannot know.
                self.close_connection = True
            else:
                self.answer(response.status, response.getheaders(), response.read())
            upstream.close()

    do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = relay

    def answer(self, status, headers, body):
        self.send_response_only(status)
        headers = {"Content-Length": len(body)} | dict(headers)
        for name, value in headers.items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # The names are in lower case.
    body: bytes

    @property
    def is_listing(self):
        return "list-type=" in self.path or "comp=list" in self.path


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def error(status, code, message=""):
    """Return a refusal in the form that all three clouds use."""
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


class Stub(Proxy):
    """A server that answers each Request with `reply(request)`, over TLS if given a context."""

    def __init__(self, reply, tls=None):
        self.reply, self.tls = reply, tls
        super().__init__(None)
        self.RequestHandlerClass = _Replier
        if tls:
            self.endpoint = self.endpoint.replace("http:", "https:")

    def finish_request(self, connection, address):
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        with connection:
            super().finish_request(connection, address)


class _Replier(_Relay):
    def reply(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, body)
        self.server.requests.append(request)
        reply = self.server.reply(request)
        self.answer(reply.status, reply.headers, b"" if self.command == "HEAD" else reply.body)
        # A reply that promises more than it has is one that was cut short.
        if self.command != "HEAD" and int(reply.headers.get("Content-Length", 0)) > len(reply.body):
            self.close_connection = True

    do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = reply


def forward(request, port):
    """Return the S3 server's reply to a request, which is signed anew and so may be altered."""
    kept = ("if-match", "if-none-match", "range", "content-md5")
    headers = {name: value for name, value in request.headers.items() if name in kept}
    url = f"http://127.0.0.1:{port}{request.path}"
    signed = AWSRequest(request.method, url, headers, request.body)
    S3SigV4Auth(Credentials(KEY, SECRET), "s3", "us-east-1").add_auth(signed)
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
        upstream.request(request.method, request.path, request.body, dict(signed.headers))
        response = upstream.getresponse()
        return Reply(response.status, response.read(), dict(response.getheaders()))
