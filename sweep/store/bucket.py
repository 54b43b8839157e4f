"""Sending requests to a bucket: outages are waited out, and other failures are reported at once."""

import logging
import math
import os
import re
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from obstore.exceptions import BaseError

from sweep.errors import InputError, StoreError, SweepError
from sweep.store.clouds.answers import ListingRefusal, Outage, Refusal, ServerAnswer, no_credentials
from sweep.store.clouds.servers import Server
from sweep.store.credentials import CLOUDS, connect

Result = TypeVar("Result")
# A server that has never answered gets only this long, since its address is probably a mistake.
FIRST_CONTACT_SECONDS = 5.0
# The environment variables that can change a connection start with these.
_PREFIXES = ("AWS_", "AZURE_", "CLOUDSDK_", "GOOGLE_", "SSL_CERT_", "STORAGE_", "SWEEP_", "HOME")
log = logging.getLogger(__name__)


class CannotList(StoreError):
    """The store can be read, but not listed. A reader may be able to do without a listing."""


def bucket(url: str) -> "Bucket":
    """Return this process's Bucket for a URL, or a new one if the environment has changed."""
    settings = tuple((name, os.environ[name]) for name in os.environ if name.startswith(_PREFIXES))
    return _cached_bucket(url, settings)


@lru_cache(32)
def _cached_bucket(url: str, _settings: object) -> "Bucket":
    return Bucket(url)


class Bucket:
    """The connection to one path in a bucket, which all the threads of a process share."""

    def __init__(self, url: str) -> None:
        self._url = url
        scheme, _, path = url.partition("://")
        self._name, _, self._folder = path.partition("/")
        self._cloud = CLOUDS[scheme]
        self._patience = _seconds_from_environment("SWEEP_STORE_PATIENCE", 600)
        silence = timedelta(seconds=_seconds_from_environment("SWEEP_STORE_TIMEOUT", 30))
        self._timeouts = {
            "connect_timeout": timedelta(seconds=FIRST_CONTACT_SECONDS),
            "read_timeout": silence,
            "timeout": 20 * silence,
        }
        self._has_answered = False
        self._warned_at = -math.inf
        self._server: Server | None = None
        self._connecting = threading.Lock()

    def request(self, action: Callable[[Any], Result]) -> Result:
        """Return what `action` does with the obstore store, and repeat it during an outage."""
        # Connecting is timed apart from the request, since a vendor's library can be slow to load.
        server = self._retry(self._connect)
        result = self._retry(lambda: self._send(action, server))
        self._has_answered = True
        return result

    def require_credentials(self) -> None:
        """Raise InputError if requests would be anonymous, which will not do for writing."""
        if self._retry(self._connect).is_anonymous:
            raise InputError(f"{self._url} is to be written, and {no_credentials(self._cloud)}")

    def _connect(self) -> Server:
        with self._connecting:
            if self._server is None:
                self._server = connect(self._cloud, self._name, self._folder, self._timeouts)
            return self._server

    def _send(self, action: Callable[[Any], Result], server: Server) -> Result:
        """Try the action once, and replace any error of obstore's with one that has no secrets."""
        try:
            return action(server)
        except (BaseError, OSError) as error:
            answer = ServerAnswer(error)
        # Raising outside the `except` keeps the original error out of the traceback.
        failure = answer.as_exception(self._cloud, self._name, server.is_anonymous)
        if not isinstance(failure, Outage | Refusal):
            self._has_answered = True
        raise failure

    def _retry(self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it succeeds, is refused, or has had an outage for too long."""
        start = time.monotonic()
        pause = 0.05
        while True:
            try:
                return attempt()
            except (Outage, Refusal) as error:
                failure = error
            if isinstance(failure, Refusal):
                raise self._error_for(failure)

            waited = time.monotonic() - start
            if waited > (self._patience if self._has_answered else FIRST_CONTACT_SECONDS):
                self._has_answered = False  # The run's tidying up must not wait as long again.
                raise StoreError(
                    f"{self._url} has not answered for {waited:.0f} s ({failure}); check the "
                    "network and the endpoint. What was stored is safe, and a run can be resumed"
                )
            if waited > 2 and time.monotonic() - self._warned_at > 30:
                self._warned_at = time.monotonic()
                log.warning("%s is not answering (%s); trying again", self._url, failure)
            time.sleep(pause)
            pause = min(2 * pause, 2)

    def _error_for(self, refusal: Refusal) -> SweepError:
        """Return the error that the user sees. If nothing has worked yet, a setting is wrong."""
        message = f"{self._url} {refusal}"
        if isinstance(refusal, ListingRefusal) and self._has_answered:
            return CannotList(message)
        # The user may now log in again, so the next request must read the credentials afresh.
        self._server = None
        return StoreError(message) if self._has_answered else InputError(message)


def _seconds_from_environment(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or float(text) == 0:
        raise InputError(f"{name} = {text} must be a number of seconds above 0, like {default}")
    return float(text)
