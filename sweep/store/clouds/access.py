"""The records that describe a cloud and a user's access to it, and helpers to fill them in."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from sweep.store.clouds.servers import Server

Mode = Literal["auto", "anonymous", "instance"]  # The choices for SWEEP_CREDENTIALS.
# The message does not repeat the endpoint, which may hold a password.
BAD_ENDPOINT = "cannot be used: its endpoint must start with http:// or https://, with no spaces"


@dataclass(frozen=True)
class Cloud:
    """How to connect to one vendor's buckets."""

    store_class: Callable[..., Any]  # obstore's class for this cloud.
    server_class: "type[Server]"  # Our wrapper for that class.
    # The function from a bucket's name and a Mode to an Access. It is named as text, so that the
    # vendor's library is loaded only when it is needed.
    find_access: str
    variables: str  # The environment variables that messages tell the user to set or check.


@dataclass(frozen=True, repr=False)  # It holds secrets, so it must not be printed.
class Access:
    """A user's settings for one bucket, as three sets of keywords for obstore."""

    service: dict[str, Any]  # Where the bucket is.
    credentials: dict[str, Any] | None  # Who is asking. With None, requests are anonymous.
    client: dict[str, Any] = field(default_factory=dict)  # Options for HTTP, such as certificates.


def from_environment(*names: str) -> str | None:
    """Return the value of the first of these environment variables that has one."""
    for name in names:
        # A file of settings that was saved on Windows leaves a carriage return after each value.
        if value := os.environ.get(name, "").strip():
            return value
    return None


def without_empty(**keywords: Any) -> dict[str, Any]:
    """Return those of the keywords that have a value."""
    return {name: value for name, value in keywords.items() if value}
