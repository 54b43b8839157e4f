"""Telling a temporary failure of a request from a lasting one, and naming its cause.

obstore gives a failure's details only as text. The server's own words in that text can quote keys
and tokens, so only the HTTP status and the error code are ever passed on.
"""

import re

from obstore.exceptions import AlreadyExistsError, PreconditionError

from sweep.store.clouds.access import Cloud

# The server lacks a feature, the version of HTTP or the room, or the network wants a login.
_LASTING_SERVER_ERRORS = (501, 505, 507, 511)
# Whatever status these come with, the same request may succeed later.
_TEMPORARY_CODES = (
    "ConcurrentModification",
    "ConditionalRequestConflict",
    "IncompleteBody",
    "InternalError",
    "OperationAborted",
    "RequestTimeout",
    "ServiceUnavailable",
    "SlowDown",
    "Throttling",
)
_EXPIRED = r"Expired|has expired|TokenRefreshRequired|Signed expiry time|specified time frame"
_OTHER_REGION = "is in another region; set AWS_REGION to the bucket's"


class Outage(Exception):
    """A temporary failure. Its message is a short reason, with no secret in it."""


class Refusal(Exception):
    """A lasting failure. Its message continues a sentence that starts with the store's URL.

    It has no secret in it.
    """


class ListingRefusal(Refusal):
    """The credentials may well be right, but they do not allow the objects to be listed."""


def is_temporary(status: int, code: str = "") -> bool:
    """Say whether a request that got this HTTP status and error code is worth sending again."""
    if code in _TEMPORARY_CODES or status in (408, 429):
        return True
    return status >= 500 and status not in _LASTING_SERVER_ERRORS


def no_credentials(cloud: Cloud) -> str:
    """Return the end of a message, which says that there are no credentials and how to set some."""
    return (
        f"no credentials are in use; set {cloud.variables}, "
        "or SWEEP_CREDENTIALS=instance for this machine's own"
    )


class ServerAnswer:
    """What obstore said about a request that failed."""

    def __init__(self, error: Exception) -> None:
        self._error_class = type(error)
        self._text = str(error)
        # The HTTP status of the request, or of a part of Azure's bulk delete. It is 0 if none came.
        self._status = int(self.find(r"(?:status |\()code: (\d{3})\b") or 0)
        # The service's own name for the error.
        self._code = (
            self.find(r"<Code>(\w+)</Code>")  # From a store.
            or self.find(r"\(code: ([A-Z]\w+)\)")  # From a bulk delete.
            or self.find(r"\b(AADSTS\d+)")  # From Azure's login.
        )
        self._reason = f"{self._status or ''} {self._code}".strip()
        # In a denial the credentials are valid, but do not allow this. A HEAD request gets no code.
        self.is_denial = self._status == 403 and self._code in ("AccessDenied", "")

    def find(self, pattern: str) -> str:
        """Return what the pattern's group matches in obstore's text, or "" if nothing does."""
        found = re.search(pattern, self._text)
        return found[1] if found else ""

    def as_exception(self, cloud: Cloud, bucket: str, is_anonymous: bool) -> Exception:
        """Return the exception to raise for this answer from a bucket.

        It is an Outage or a Refusal, unless an object was missing, was already there, or had
        changed. Callers expect those three answers, so they keep obstore's classes.
        """
        # obstore wraps what our own sources of credentials raise, so here it is unwrapped.
        if reason := self.find(r"\A.*credential provider: Outage: (.*)"):
            return Outage(reason)
        if problem := self.find(r"\A.*credential provider: Refusal: (.*)"):
            return Refusal(problem)

        if is_temporary(self._status, self._code):
            return Outage(self._reason)
        if self._code in ("NoSuchBucket", "ContainerNotFound"):
            return Refusal(f"is out of reach: there is no bucket {bucket}; check, or create it")
        if self._is_expected():
            return self._error_class(self._reason)
        if not self._reason:
            return _failure_without_status(self._text, cloud)
        return self._refusal(cloud, is_anonymous)

    def _is_expected(self) -> bool:
        # obstore takes every 409 to mean that the object exists, but Azure also refuses with it.
        if self._error_class is AlreadyExistsError and self._status == 409 and self._code:
            return "Exists" in self._code
        return issubclass(
            self._error_class, (FileNotFoundError, AlreadyExistsError, PreconditionError)
        )

    def _refusal(self, cloud: Cloud, is_anonymous: bool) -> Refusal:
        """Return the Refusal that explains an error status, and says what to do about it."""
        reason = self._reason
        if self._code in ("AuthorizationHeaderMalformed", "IllegalLocationConstraintException"):
            return Refusal(_OTHER_REGION)
        if self._code == "RequestTimeTooSkewed":
            return Refusal(f"finds this machine's clock wrong ({reason}); set the clock")
        # Only the server's own words are searched, since a name in the URL could look like a cause.
        if re.search(_EXPIRED, self.find(r"(?s)status code: \d{3}(.*?)Debug source")):
            return Refusal(
                f"says that the credentials have expired ({reason}); renew them ({cloud.variables})"
            )
        if "TokenRequest" in self._text:
            return Refusal(
                f"needs a token, and the login was refused ({reason}); check its settings"
            )
        if self._status in (405, 501, 505):
            return Refusal(
                f"does not support this request ({reason}); check the endpoint, and that the "
                "server has conditional writes, which a run needs"
            )
        if self._status == 507 or "Quota" in self._code:
            return Refusal(f"is full ({reason}). What was stored is safe; make room, and run again")
        if self._code in ("InvalidObjectState", "BlobArchived"):
            return Refusal(f"has been archived ({reason}); restore its objects first")
        if self._status == 511:
            return Refusal(
                f"is behind a network that wants a login ({reason}); log in to the network"
            )

        if is_anonymous:
            problem = f"refused anonymous access ({reason}), and {no_credentials(cloud)}"
        else:
            problem = (
                f"refused the request ({reason}); check the path, and that the credentials are "
                f"right, current and allow it ({cloud.variables})"
            )
        # Azure has its own code for a denial, and hides a container from strangers with a 404.
        is_azure_denial = self._code in ("AuthorizationPermissionMismatch", "ResourceNotFound")
        if "ListRequest" in self._text and (self.is_denial or is_azure_denial):
            return ListingRefusal(f"has to be listed for this, but {problem}")
        return Refusal(problem)


def _failure_without_status(text: str, cloud: Cloud) -> Exception:
    """Return the Outage or Refusal for a request that never got an HTTP status."""
    if fault := re.search(r"InvalidCertificate\(\s*(?:Other\(\s*OtherError\(\s*)?(\w+)", text):
        return Refusal(
            f"has a certificate that is not trusted ({fault[1]}); check the endpoint, and name "
            "your authority's certificate in SSL_CERT_FILE, or for S3 in AWS_CA_BUNDLE"
        )
    # The first pattern that is found in obstore's text decides.
    failures = {
        r"InvalidMessage\(": Refusal(
            "does not speak HTTPS there; check the endpoint's scheme and port"
        ),
        "BareRedirect": Refusal(_OTHER_REGION),
        r"kind: (Builder|Redirect)\b": Refusal(
            "has an endpoint that leads nowhere; check the endpoint"
        ),
        "HttpError": Outage(
            "timed out" if re.search("kind: Timeout|TimedOut", text) else "no connection"
        ),
        "AzureCli": Refusal(
            "got no token from Azure's command line; install it, and run `az login`"
        ),
        "FederatedTokenFile": Refusal(
            "needs a token, but AZURE_FEDERATED_TOKEN_FILE cannot be read; check it"
        ),
        "Token|Unauthenticated": Refusal(
            f"needs credentials, and they could not be loaded; check them ({cloud.variables})"
        ),
    }
    for pattern, failure in failures.items():
        if re.search(pattern, text):
            return failure
    return Refusal("gave an answer that is not an object store's; check the endpoint")
