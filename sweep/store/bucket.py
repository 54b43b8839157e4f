"""Requests to an object store: patient with outages, and plain about what is wrong.

A server's own words can quote keys and tokens, so only its status and error code are passed on.
"""

import logging
import math
import os
import re
import time
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

from sweep.errors import InputError, StoreError
from sweep.store.credentials import CLOUDS, options

Result = TypeVar("Result")
FIRST_CONTACT_SECONDS = 5.0  # A server that has never answered is more likely a mistake.
_PREFIXES = ("AWS_", "AZURE_", "GOOGLE_", "STORAGE_", "SWEEP_", "HOME")
log = logging.getLogger(__name__)


def bucket(url: str) -> "Bucket":
    """This process's connection. It lasts as long as the settings that it was made with."""
    return _bucket(url, tuple((k, os.environ[k]) for k in os.environ if k.startswith(_PREFIXES)))


@lru_cache(32)
def _bucket(url: str, _environment: object) -> "Bucket":
    return Bucket(url)


class Bucket:
    def __init__(self, url: str) -> None:
        scheme, _, path = url.partition("://")
        self._name, _, prefix = path.partition("/")
        self._url, self._cloud = url, CLOUDS[scheme]
        self._patience, self._has_answered = _seconds("SWEEP_STORE_PATIENCE", 600), False
        self._warned = -math.inf
        settings, silence = options(self._cloud), _seconds("SWEEP_STORE_TIMEOUT", 30)
        self.is_anonymous = settings["skip_signature"]
        client = {
            "allow_http": True,  # It takes an http:// endpoint to use this.
            "connect_timeout": timedelta(seconds=FIRST_CONTACT_SECONDS),
            "read_timeout": timedelta(seconds=silence),
            "timeout": timedelta(seconds=20 * silence),
        }
        settings |= {"client_options": client, "retry_config": {"max_retries": 0}}
        try:
            self._store = self._cloud.store(self._name, prefix=prefix or None, **settings)
            return
        except (BaseError, OSError, ValueError):
            pass
        raise InputError(
            f"{url} cannot be used: its name, endpoint or credentials are malformed; "
            f"check them ({self._cloud.remedy})"
        )

    def request(self, action: Callable[[Any], Result]) -> Result:
        """Do this with the obstore store, again and again while it fails in a way that may pass."""
        start, pause = time.monotonic(), 0.05
        while True:
            try:
                result = action(self._store)
                self._has_answered = True
                return result
            except (BaseError, OSError) as error:
                kind, text = type(error), str(error)
            # Raised out here, so that the original is not even its context.
            reason = self._passing(kind, text)
            waited = time.monotonic() - start
            if waited > (self._patience if self._has_answered else FIRST_CONTACT_SECONDS):
                self._has_answered = False  # So that tidying up does not wait as long again.
                raise StoreError(
                    f"{self._url} has not answered for {waited:.0f} s ({reason}); check the "
                    "network and the endpoint. What was stored is safe, and a run can be resumed"
                )
            if waited > 2 and time.monotonic() - self._warned > 30:
                self._warned = time.monotonic()
                log.warning("%s is not answering (%s); trying again", self._url, reason)
            time.sleep(pause)
            pause = min(2 * pause, 2)

    def _passing(self, kind: type, text: str) -> str:
        """The reason for a failure that may pass. Any other is raised."""
        code = next(iter(re.findall(r"<Code>(\w+)</Code>", text)), "")
        status = int(next(iter(re.findall(r"status code: (\d{3})", text)), 0))
        reason = f"{status} {code}".strip()
        if code in ("NoSuchBucket", "ContainerNotFound"):
            raise InputError(f"{self._url}: there is no bucket {self._name}; check, or create it")
        if issubclass(kind, FileNotFoundError | AlreadyExistsError | PreconditionError):
            self._has_answered = True
            raise kind(reason)
        if status in (408, 429) or status >= 500 or code == "RequestTimeout":
            return reason
        if not status and "redirect" not in text.lower():
            return "timed out" if re.search("timed ?out", text, re.I) else "no connection"

        failure = StoreError if self._has_answered else InputError
        if not status or code == "AuthorizationHeaderMalformed":
            raise failure(f"{self._url} is in another region; set AWS_REGION to the bucket's")
        if self.is_anonymous:
            raise failure(self.without_credentials(f"refused anonymous access ({reason})"))
        raise failure(
            f"{self._url} refused the request ({reason}); check that the credentials are right "
            f"and allow it ({self._cloud.remedy})"
        )

    def without_credentials(self, problem: str) -> str:
        return (
            f"{self._url} {problem}, and no credentials are in use; set {self._cloud.remedy}, "
            "or SWEEP_CREDENTIALS=instance for this machine's own"
        )


def _seconds(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or not float(text):
        raise InputError(f"{name} = {text} must be a number of seconds above 0, like {default}")
    return float(text)
