"""Finding credentials for Google Cloud Storage.

obstore understands only two of the kinds of credential file, so google-auth reads them instead.
"""

import os
import re
import warnings
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import google.auth
from google.auth.credentials import with_scopes_if_required
from google.auth.exceptions import GoogleAuthError, TransportError
from google.auth.transport.requests import Request
from google.oauth2 import service_account

from sweep.store.clouds.access import Access, Mode, from_environment, without_empty
from sweep.store.clouds.answers import Outage, Refusal, is_temporary

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# google-auth checks little of a file, so a wrong field can raise any of these, now or later.
_FAILURES = (GoogleAuthError, AttributeError, LookupError, OSError, TypeError, ValueError)
# These error codes are all of a failure's text that is safe to show.
_CODES = r"\b(invalid_[a-z]+|unauthorized_client|access_denied|PERMISSION_DENIED)\b"


def find_access(bucket: str, mode: Mode) -> Access:
    """Return the endpoint and credentials with which to reach a bucket in Google Cloud Storage."""
    return Access(
        without_empty(base_url=from_environment("STORAGE_EMULATOR_HOST")), _credentials(mode)
    )


def _credentials(mode: Mode) -> dict[str, Any] | None:
    """Return the keywords that give obstore its credentials, or None if there are none to use."""
    if mode == "anonymous":
        return None
    for_obstore = without_empty(
        service_account=from_environment("GOOGLE_SERVICE_ACCOUNT"),
        service_account_key=from_environment("GOOGLE_SERVICE_ACCOUNT_KEY"),
    )
    if for_obstore:
        return for_obstore
    if file := _credential_file():
        return {"credential_provider": partial(_new_token, _load(file))}
    # Given no keywords, obstore asks the machine's metadata service.
    return {} if mode == "instance" else None


def _credential_file() -> Path | None:
    """Return the user's credential file, if there is one.

    `google.auth.default` looks in the same places, but then goes on to ask the metadata service.
    """
    if named := from_environment("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named)
    parent = os.environ.get("APPDATA", "") if os.name == "nt" else Path.home() / ".config"
    folder = from_environment("CLOUDSDK_CONFIG") or Path(parent, "gcloud")
    login = Path(folder, "application_default_credentials.json")
    return login if login.exists() else None


def _load(file: Path) -> Any:
    """Return google-auth's credentials from a file, without sending any request."""
    try:
        with warnings.catch_warnings():
            # It warns against files from strangers, and this one is the user's own.
            warnings.simplefilter("ignore", DeprecationWarning)
            # Given the scopes, it would also ask Google for a project, which we do not need.
            credentials, _ = google.auth.load_credentials_from_file(str(file))
    except _FAILURES:
        # The file is not named, because people put the key itself in the variable by mistake.
        raise Refusal(
            "cannot be used: Google's credential file is missing or malformed; set "
            "GOOGLE_APPLICATION_CREDENTIALS to the path of one, or run "
            "`gcloud auth application-default login`"
        ) from None
    if isinstance(credentials, service_account.Credentials):
        credentials = credentials.with_always_use_jwt_access(True)  # It signs its own tokens.
    return with_scopes_if_required(credentials, _SCOPES)


def _new_token(credentials: Any) -> dict[str, Any]:
    """Return a token as obstore takes it. obstore asks again shortly before it expires."""
    try:
        credentials.refresh(_send)
    except TransportError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise _no_token("an untrusted certificate", "check SSL_CERT_FILE") from None
        raise Outage("no connection to the service that issues credentials") from None
    except _FAILURES as error:
        code = re.search(_CODES, str(error))
        raise _no_token(
            code[1] if code else type(error).__name__,
            "they may have expired, so run `gcloud auth application-default login`, or check the "
            "credential file and whatever it names",
        ) from None
    token = credentials.token
    return {
        "token": token.decode() if isinstance(token, bytes) else token,
        "expires_at": credentials.expiry.replace(tzinfo=UTC) if credentials.expiry else None,
    }


def _send(*arguments: Any, **keywords: Any) -> Any:
    """Send a request for google-auth, whose errors do not all tell an outage from a refusal."""
    keywords |= without_empty(timeout=30, verify=from_environment("SSL_CERT_FILE"))
    response = Request()(*arguments, **keywords)
    if is_temporary(response.status):
        raise Outage(f"{response.status} from the service that issues credentials")
    if response.status >= 500:
        raise _no_token(f"{response.status} from the service", "check the file's token_url")
    return response


def _no_token(cause: str, remedy: str) -> Refusal:
    return Refusal(f"needs Google credentials, which gave no token ({cause}); {remedy}")
