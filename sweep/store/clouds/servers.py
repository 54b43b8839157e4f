"""Wrappers that make obstore's stores behave alike, whichever server is behind them."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from obstore.exceptions import (
    AlreadyExistsError,
    BaseError,
    PermissionDeniedError,
    PreconditionError,
)

from sweep.store.clouds.answers import Refusal, ServerAnswer

_MANIFEST = "zarr.json"  # Every store has this file.


class Server:
    """An obstore store in which a missing object is always a FileNotFoundError.

    To someone who may not list the whole bucket, S3 answers 403 for an object that is not there.
    """

    def __init__(self, store: Any, is_anonymous: bool) -> None:
        self._store = store
        self.is_anonymous = is_anonymous

    def __getattr__(self, name: str) -> Any:
        """Pass every other request straight to the obstore store."""
        return getattr(self._store, name)

    def get(self, key: str, **options: Any) -> Any:
        """Return an object."""
        return self._fetch(self._store.get, key, **options)

    def head(self, key: str) -> Any:
        """Return an object's size, version and time, without its content."""
        return self._fetch(self._store.head, key)

    def _fetch(self, method: Callable[..., Any], key: str, **options: Any) -> Any:
        try:
            return method(key, **options)
        except PermissionDeniedError as error:
            denial = ServerAnswer(error)
            if not denial.is_denial:
                raise
        if self._is_missing(key, denial):
            raise FileNotFoundError(key)
        return method(key, **options)  # Either a run has just stored it, or this fails too.

    def _is_missing(self, key: str, denial: ServerAnswer) -> bool:
        """Say whether access to an object was denied only because it does not exist."""
        try:
            return not self._is_listed(key)  # Users may often list their own folder.
        except BaseError as error:
            if not ServerAnswer(error).is_denial:
                raise
        # Amazon may name the permission that is lacking. Any but s3:ListBucket forbids reading.
        if denial.find(r"not authorized to perform: ([\w:]+)") not in ("", "s3:ListBucket"):
            return False
        if key == _MANIFEST:
            return False
        # This raises unless the store can still be read, so that access which has been withdrawn
        # never passes for results that were not stored.
        self._store.get(_MANIFEST, options={"range": (0, 1)})
        return True

    def _is_listed(self, key: str) -> bool:
        folder = key.rpartition("/")[0]
        # Listings are in order, so this starts just before the key and stops just after it.
        for batch in self._store.list(folder or None, offset=key[:-1]):
            for entry in batch:
                if entry["path"] >= key:
                    return bool(entry["path"] == key)
        return False


class S3Server(Server):
    """A Server for S3, which makes sure that conditional writes work before it relies on them.

    A conditional write replaces an object only if it still has a given ETag (its version). Ceph
    refuses an ETag in the quotes that HTTP requires, and some servers ignore conditions. Trying a
    real write both ways would be unsafe, so a scratch object first shows what the server does.
    """

    _quote: str | None = None  # What goes on each side of an ETag, once that is known.

    def put(self, key: str, content: bytes, *, mode: Any = None, **options: Any) -> Any:
        """Write an object, with any ETag in `mode` quoted as this server wants it."""
        if isinstance(mode, dict) and "e_tag" in mode:
            if self._quote is None:
                self._quote = self._find_quote()
            mode = mode | _matching(mode["e_tag"], self._quote)
        return self._store.put(key, content, mode=mode, **options)

    def _find_quote(self) -> str:
        """Return the quote with which the server takes the right ETag and refuses a wrong one."""
        key = f"runs/trial-{uuid.uuid4().hex}"
        try:
            e_tag = self._store.put(key, b"{}")["e_tag"]
            if not self._accepts(key, "create"):
                for quote in ('"', ""):
                    if self._accepts(key, _matching(uuid.uuid4().hex, quote)):
                        break  # It took a wrong ETag, so it ignores the condition.
                    if self._accepts(key, _matching(e_tag, quote)):
                        return quote
        finally:
            with suppress(BaseError, OSError):  # It does no harm if it stays.
                self._store.delete(key)
        raise Refusal(
            "is on a server that does not honour conditional writes (If-Match and If-None-Match), "
            "without which two runs could corrupt it; upgrade the server, or run into a folder and "
            "copy that to the bucket"
        )

    def _accepts(self, key: str, condition: Any) -> bool:
        try:
            self._store.put(key, b"{}", mode=condition)
        except (AlreadyExistsError, PreconditionError):
            return False
        return True


def _matching(e_tag: str, quote: str) -> dict[str, str]:
    """Return obstore's condition that an object still has this ETag."""
    return {"e_tag": quote + e_tag.strip('"') + quote}
