"""How each cloud's usual credentials become a connection. They never leave this process.

Left to itself, obstore asks the machine's metadata service when it finds none. Here it is either
given a source of credentials or told to be anonymous, unless SWEEP_CREDENTIALS is "instance".
"""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn

from obstore.store import AzureStore, GCSStore, S3Store

from sweep.errors import InputError

MODES = ("auto", "anonymous", "instance")


@dataclass(frozen=True)
class Cloud:
    store: Callable[..., Any]
    # (instance credentials allowed) -> options for the service, and those for its credentials
    configure: Callable[[bool], tuple[dict[str, Any], dict[str, Any] | None]]
    remedy: str


def options(cloud: Cloud) -> dict[str, Any]:
    """Keywords for the cloud's store. `skip_signature` says whether it is anonymous."""
    mode = os.environ.get("SWEEP_CREDENTIALS", "").strip().lower() or "auto"
    if mode not in MODES:
        raise InputError(f"SWEEP_CREDENTIALS = {mode} is not a choice; use {', '.join(MODES)}")
    service, credentials = cloud.configure(mode == "instance")
    if not re.match(
        r"https?://[\w[][!-~]*\Z", service.get("endpoint") or service.get("base_url", "http://a")
    ):
        raise InputError(
            "The store's endpoint must start with http:// or https://, and have no spaces"
        )
    if credentials is None or mode == "anonymous":
        return service | {"skip_signature": True, "credential_provider": _nothing}
    return service | credentials | {"skip_signature": False}


def _nothing() -> NoReturn:
    raise PermissionError


def _first(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _s3(instance: bool) -> tuple[dict[str, Any], dict[str, Any] | None]:
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError

    def provide() -> dict[str, Any]:
        # They are renewed when they need it. A file saved on Windows leaves a return on each.
        key, secret, token = (part and part.strip() for part in found.get_frozen_credentials()[:3])
        if not re.fullmatch(r"[!-~]+", key + (token or "")):
            raise ValueError
        expiry = datetime.now(UTC) + timedelta(minutes=10)
        return {
            "access_key_id": key,
            "secret_access_key": secret,
            "token": token,
            "expires_at": expiry,
        }

    try:
        session = botocore.session.Session()
        profile = session.get_scoped_config()
        for provider in () if instance else ("iam-role", "container-role"):
            session.get_component("credential_provider").remove(provider)
        if found := session.get_credentials():
            provide()  # A role or a single sign-on can fail only now.
    except (LookupError, ValueError):  # Their words could quote a secret.
        raise InputError("AWS credentials are malformed; check the keys, or the profile") from None
    except (BotoCoreError, ClientError) as error:
        raise InputError(f"AWS credentials could not be loaded: {error}") from None

    service = _given(
        endpoint=_first("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL") or profile.get("endpoint_url"),
        region=_first("AWS_REGION") or session.get_config_variable("region"),
        unsigned_payload=True,  # Chunks carry their own checksums.
    )
    return service, {"credential_provider": provide} if found else None


def _google(instance: bool) -> tuple[dict[str, Any], dict[str, Any] | None]:
    login = Path.home() / ".config/gcloud/application_default_credentials.json"
    credentials = _given(
        service_account=_first("GOOGLE_SERVICE_ACCOUNT"),
        service_account_key=_first("GOOGLE_SERVICE_ACCOUNT_KEY"),
        application_credentials=_first("GOOGLE_APPLICATION_CREDENTIALS")
        or (login.exists() and str(login)),
    )
    service = _given(base_url=_first("STORAGE_EMULATOR_HOST"))
    return service, credentials if credentials or instance else None


def _azure(instance: bool) -> tuple[dict[str, Any], dict[str, Any] | None]:
    parts = os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";")
    connection = dict(part.strip().split("=", 1) for part in parts if "=" in part)
    service = _given(
        account_name=connection.get("AccountName")
        or _first("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"),
        endpoint=connection.get("BlobEndpoint") or _first("AZURE_STORAGE_ENDPOINT"),
    )
    if "account_name" not in service:
        raise InputError("An az:// store needs its account; set AZURE_STORAGE_ACCOUNT_NAME")
    credentials = _given(
        account_key=connection.get("AccountKey")
        or _first("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"),
        sas_key=connection.get("SharedAccessSignature") or _first("AZURE_STORAGE_SAS_TOKEN"),
        use_azure_cli=_first("AZURE_USE_AZURE_CLI") == "true",
    )
    # obstore reads a service principal's variables itself.
    principal = _first("AZURE_CLIENT_ID") and _first("AZURE_TENANT_ID")
    principal = principal and _first("AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE")
    return service, credentials if credentials or principal or instance else None


CLOUDS = {
    "s3": Cloud(S3Store, _s3, "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    "gs": Cloud(GCSStore, _google, "GOOGLE_APPLICATION_CREDENTIALS"),
    "az": Cloud(AzureStore, _azure, "AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN"),
}
