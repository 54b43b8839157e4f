"""Connecting to a bucket with the cloud's usual credentials, which never leave this process.

Left to itself, obstore asks the machine's metadata service when it finds no credentials. So it is
always either given some or told to be anonymous, unless SWEEP_CREDENTIALS is "instance".
"""

import re
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, NoReturn, get_args

from obstore.exceptions import BaseError
from obstore.store import AzureStore, GCSStore, S3Store

from sweep.errors import InputError
from sweep.store.clouds.access import BAD_ENDPOINT, Access, Cloud, Mode, from_environment
from sweep.store.clouds.answers import Refusal
from sweep.store.clouds.servers import S3Server, Server

# The clouds, by the scheme of their URLs.
CLOUDS = {
    "s3": Cloud(
        S3Store,
        S3Server,
        "sweep.store.clouds.aws:find_access",
        "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    ),
    "gs": Cloud(
        GCSStore,
        Server,
        "sweep.store.clouds.google:find_access",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ),
    "az": Cloud(
        AzureStore,
        Server,
        "sweep.store.clouds.azure:find_access",
        "AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN",
    ),
}


def connect(cloud: Cloud, bucket: str, folder: str, timeouts: Mapping[str, Any]) -> Server:
    """Connect to a bucket's folder with the user's settings, or raise an Outage or a Refusal."""
    mode = (from_environment("SWEEP_CREDENTIALS") or "auto").lower()
    if mode not in get_args(Mode):
        raise InputError(
            f"SWEEP_CREDENTIALS = {mode} is not a choice; use auto, anonymous, instance"
        )
    access: Access = resolve_name(cloud.find_access)(bucket, mode)
    endpoint = access.service.get("endpoint") or access.service.get("base_url")
    if endpoint and not re.fullmatch(r"https?://[\w[][!-~]*", endpoint):
        raise Refusal(BAD_ENDPOINT)

    is_anonymous = access.credentials is None
    credentials: Any = {"credential_provider": _refuse} if is_anonymous else access.credentials
    try:
        store = cloud.store_class(
            bucket,
            prefix=folder or None,
            skip_signature=is_anonymous,
            # allow_http matters only if the user's endpoint starts with http://.
            client_options={"allow_http": True, **timeouts, **access.client},
            retry_config={"max_retries": 0},  # The Bucket decides what is worth another try.
            **access.service,
            **credentials,
        )
    except (BaseError, OSError, ValueError):
        raise Refusal(
            "cannot be used: its name, endpoint, certificates or credentials are malformed; "
            f"check them ({cloud.variables})"
        ) from None
    return cloud.server_class(store, is_anonymous)


def _refuse() -> NoReturn:
    """Stand in for a source of credentials, so that obstore never looks for its own."""
    raise Refusal("needs credentials for this, and none are in use; set some")
