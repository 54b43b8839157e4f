"""Reaching a cluster beyond this machine: a running scheduler, or one that a file describes."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Client, Security

from sweep.engine.cluster_file import read_cluster, start_cluster
from sweep.engine.interrupts import start_uninterrupted
from sweep.errors import InputError, SweepError

CONNECT_SECONDS = 5


def remote_connection(
    scheduler: str | None, tls: Mapping[str, Path | None], cluster: Path | None
) -> Callable[[int], AbstractContextManager[Client]]:
    """Check the options that say where to run, and return a function that gives a client there.

    `cluster` is a cluster file. Without one, `scheduler` is an address or Dask's scheduler file,
    and `tls` has files by their keywords in Dask's Security. The function takes the number of
    tasks, and is called only if there is work to do.
    """
    # Dask would log tracebacks for failures that our own messages explain.
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    if cluster:
        description = read_cluster(cluster)
        return lambda _tasks: start_cluster(description)
    address = _scheduler_address(scheduler or "")
    security = _security(address, tls)
    return lambda _tasks: _connect_uninterrupted(address, security)


def _scheduler_address(given: str) -> str:
    """Return the address that was given, or the one in the scheduler file that was given."""
    address = given
    if given.endswith(".json"):
        try:
            address = str(json.loads(Path(given).read_text())["address"])
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"There is no scheduler file {given}; has the scheduler started?"
            ) from None
    match = re.fullmatch(r"(?:(?:tcp|tls)://)?[^/@]+:(?P<port>\d{1,5})", address)
    if not match or int(match["port"]) > 65535:
        raise InputError(f"--scheduler {given} is no address; write tcp://HOST:PORT, or tls://")
    return address


def _security(address: str, tls: Mapping[str, Path | None]) -> Security:
    """Return the TLS settings for this address. Dask's configuration fills in any not given."""
    files: dict[str, Any] = {name: str(file) for name, file in tls.items() if file}
    for file in files.values():
        if not Path(file).is_file():
            raise InputError(f"There is no TLS file {file}; check the path")
    if files and not address.startswith("tls://"):
        raise InputError(f"The --tls options need a tls:// address, and not {address}")
    with suppress(OSError):  # It is raised for a file that holds no certificate or key.
        security = Security(**files)
        if security.get_connection_args("client")["ssl_context"] or not address.startswith("tls"):
            return security
    raise InputError(f"{address} needs --tls-ca-file, --tls-cert and --tls-key, as PEM files")


@contextmanager
def _connect_uninterrupted(address: str, security: Security) -> Iterator[Client]:
    with ExitStack() as stack:
        yield start_uninterrupted(stack, lambda: _connect(address, security))


@contextmanager
def _connect(address: str, security: Security) -> Iterator[Client]:
    try:
        client = Client(address, security=security, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        # Dask puts the repr of its connector, which ends with ">: ", before the cause.
        cause = str(error.__cause__ or error).rpartition(">: ")[2]
        raise SweepError(
            f"No scheduler answered at {address} ({cause}); check the address, and any TLS files"
        ) from None
    try:
        yield client
    finally:
        with suppress(OSError):  # The scheduler may have frozen.
            client.close(timeout=CONNECT_SECONDS)
