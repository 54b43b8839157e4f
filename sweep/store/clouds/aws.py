"""Finding S3's endpoint, certificates and credentials, as the AWS command line does."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config
from botocore.parsers import ResponseParserError

from sweep.store.clouds.access import BAD_ENDPOINT, Access, Mode, from_environment, without_empty
from sweep.store.clouds.answers import Outage, Refusal, is_temporary

# The messages of these name a profile, a setting or a file, and never quote a secret.
_PLAIN_ERRORS = (
    exceptions.ConfigParseError,
    exceptions.InvalidConfigError,
    exceptions.InvalidRegionError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
)
# These are botocore's sources of credentials that ask the machine's metadata service.
_INSTANCE_PROVIDERS = ("iam-role", "container-role")
_MALFORMED = "cannot be used: the AWS credentials are malformed; check the keys, or the profile"


def find_access(bucket: str, mode: Mode) -> Access:
    """Return the endpoint, credentials and certificates with which to reach an S3 bucket."""
    with _without_secrets():
        session = botocore.session.Session()
        session.get_scoped_config()  # This fails if the profile does not exist.
        return Access(
            _service(session, bucket), _credentials(session, mode), _certificates(session)
        )


def _service(session: Any, bucket: str) -> dict[str, Any]:
    """Return the keywords that tell obstore where the bucket is."""
    region = from_environment("AWS_REGION", "AWS_DEFAULT_REGION") or session.get_config_variable(
        "region"
    )
    endpoint = _endpoint(session, region)
    style = (session.get_config_variable("s3") or {}).get("addressing_style")
    # In the "virtual" style, the bucket's name is part of the host's name and not of the path.
    is_virtual = style == "virtual" or bool(session.get_config_variable("use_fips_endpoint"))
    if is_virtual:
        endpoint = endpoint.replace("://", f"://{bucket}.", 1)
    return without_empty(region=region) | {
        "endpoint": endpoint,
        "aws_endpoint_url_s3": endpoint,  # Or obstore would prefer the variable of that name.
        "virtual_hosted_style_request": is_virtual,
        "unsigned_payload": True,  # Chunks carry their own checksums.
    }


def _endpoint(session: Any, region: str | None) -> str:
    """Return the URL of the S3 server that the user has chosen, or else of Amazon's."""
    # botocore also looks at the first two, but it fails if one ends with a space. The third is
    # obstore's own variable, and ignoring it would send a user's results to Amazon.
    chosen = from_environment("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    if chosen and not session.get_config_variable("ignore_configured_endpoint_urls"):
        return chosen
    # This client sends nothing. In another defaults mode it could ask the metadata service.
    config = Config(signature_version=botocore.UNSIGNED, defaults_mode="legacy")
    try:
        client = session.create_client("s3", region, config=config, verify=True)
    except exceptions.BotoCoreError:
        raise
    except ValueError:
        raise Refusal(BAD_ENDPOINT) from None
    return str(client.meta.endpoint_url)


def _certificates(session: Any) -> dict[str, Any]:
    """Return the options that make obstore trust the certificates in the user's bundle."""
    bundle = (session.get_config_variable("ca_bundle") or "").strip()
    if not bundle:
        return {}
    try:
        certificates = Path(bundle).expanduser().read_bytes()
    except OSError as error:
        problem = f"cannot be read ({error.strerror})"
    else:
        if b"-----BEGIN CERTIFICATE-----" in certificates:
            return {"root_certificate": certificates}
        problem = "holds no certificate"
    raise Refusal(
        f"cannot be used: {bundle} {problem}; AWS_CA_BUNDLE, or the profile's ca_bundle, must "
        "name a file of certificates in PEM form"
    )


def _credentials(session: Any, mode: Mode) -> dict[str, Any] | None:
    """Return the keywords that give obstore its credentials, or None if there are none to use."""
    if mode == "anonymous":
        return None
    if mode != "instance":
        for provider in _INSTANCE_PROVIDERS:
            session.get_component("credential_provider").remove(provider)
    found = session.get_credentials()
    if found is None:
        return None
    # A role may prompt the user for a one-time code, which must happen now and on this thread.
    _current_keys(found)
    return {"credential_provider": partial(_current_keys, found)}


def _current_keys(credentials: Any) -> dict[str, Any]:
    """Return the keys as obstore takes them. botocore renews them first if they need it."""
    with _without_secrets():
        keys = credentials.get_frozen_credentials()
    key = keys.access_key.strip()
    token = (keys.token or "").strip()
    # These go into headers, where anything but visible ASCII characters makes obstore panic.
    if not re.fullmatch(r"[!-~]+", key + token):
        raise Refusal(_MALFORMED)
    return {
        "access_key_id": key,
        "secret_access_key": keys.secret_key.strip(),
        "token": token or None,
        # botocore has just renewed any keys that had less than this left.
        "expires_at": datetime.now(UTC) + timedelta(minutes=10),
    }


@contextmanager
def _without_secrets() -> Iterator[None]:
    """Replace botocore's errors, whose messages can quote a secret, with Outages and Refusals."""
    try:
        yield
    except _PLAIN_ERRORS as error:
        raise Refusal(f"cannot be used with these AWS settings: {error}") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        if isinstance(error, exceptions.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise _not_issued("an untrusted certificate", "check AWS_CA_BUNDLE") from None
        raise Outage("no connection to the service that issues credentials") from None
    except exceptions.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        code = error.response.get("Error", {}).get("Code", "")
        reason = code if code == str(status) else f"{status} {code}"
        if is_temporary(status, code):
            raise Outage(f"{reason} from the service that issues credentials") from None
        raise _not_issued(reason, "renew the login, or check the role") from None
    except ResponseParserError:  # A proxy answered, or the answer was cut short.
        raise Outage("a garbled answer from the service that issues credentials") from None
    except (exceptions.SSOError, exceptions.TokenRetrievalError):
        raise _not_issued("the sign-on has expired, or is absent", "run `aws sso login`") from None
    except exceptions.CredentialRetrievalError as error:
        if error.kwargs["provider"] in _INSTANCE_PROVIDERS:
            raise Outage("no credentials from the machine's metadata service") from None
        raise _not_issued(
            f"the source {error.kwargs['provider']} failed",
            "run `aws sts get-caller-identity` to see why",
        ) from None
    except RuntimeError:  # This is botocore's way to say that even the renewed keys are too old.
        raise _not_issued("they have expired", "renew them") from None
    except OSError as error:
        raise _not_issued(f"{error.strerror}", "check the files that the profile names") from None
    except (LookupError, ValueError):
        raise Refusal(_MALFORMED) from None
    except (Outage, Refusal):
        raise
    except Exception as error:  # Whatever else it is, its words may hold a secret too.
        raise _not_issued(type(error).__name__, "log in again, or check the profile") from None


def _not_issued(cause: str, remedy: str) -> Refusal:
    return Refusal(f"needs AWS credentials, which could not be loaded ({cause}); {remedy}")
