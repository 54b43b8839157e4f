"""Finding the endpoint and credentials of Azure Blob Storage in the environment."""

from typing import Any

from sweep.store.clouds.access import Access, Mode, from_environment, without_empty
from sweep.store.clouds.answers import Refusal


def find_access(bucket: str, mode: Mode) -> Access:
    """Return the endpoint and credentials with which to reach a container, Azure's bucket."""
    account = from_environment("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT")
    endpoint = from_environment("AZURE_STORAGE_ENDPOINT")
    if text := from_environment("AZURE_STORAGE_CONNECTION_STRING"):
        found = _from_connection_string(text, account, endpoint)
    elif account:
        found = Access(without_empty(account_name=account, endpoint=endpoint), None)
    else:
        raise Refusal(
            "needs its account; set AZURE_STORAGE_ACCOUNT_NAME or AZURE_STORAGE_CONNECTION_STRING"
        )
    if mode == "anonymous":
        return Access(found.service, None)
    return Access(found.service, found.credentials or _from_variables(mode))


def _from_connection_string(text: str, account: str | None, endpoint: str | None) -> Access:
    """Parse a connection string. `account` and `endpoint` are used if it names none itself."""
    from azure.storage.blob import BlobServiceClient  # It is slow to load.

    settings = without_empty(accountname=account, blobendpoint=endpoint)
    try:
        # Microsoft prints these strings over several lines, which its library does not accept.
        for part in filter(str.strip, text.split(";")):
            name, value = part.strip().split("=", 1)
            settings[name.lower()] = value
        one_line = ";".join(f"{name}={value}" for name, value in settings.items())
        client = BlobServiceClient.from_connection_string(one_line)
    except ValueError:
        raise Refusal(
            "cannot be used: AZURE_STORAGE_CONNECTION_STRING is malformed; it must be NAME=VALUE "
            "pairs between semicolons, with an AccountName or a BlobEndpoint"
        ) from None

    address, _, signature = client.url.partition("?")
    # obstore insists on an account's name, but uses it only to sign requests with a key.
    name = settings.get("accountname") or client.account_name or "unnamed"
    service = {"account_name": name, "endpoint": address.rstrip("/")}
    if client.credential:
        return Access(service, {"account_key": client.credential.account_key})
    if signature:
        # As a plain option, it would lose to any key that obstore finds in the environment.
        token = {"sas_token": signature, "expires_at": None}
        return Access(service, {"credential_provider": lambda: token})
    return Access(service, None)


def _from_variables(mode: Mode) -> dict[str, Any] | None:
    """Return the credentials in Azure's separate variables, or None if there are none to use."""
    credentials = without_empty(
        account_key=from_environment("AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"),
        sas_key=from_environment("AZURE_STORAGE_SAS_TOKEN"),
        use_azure_cli=from_environment("AZURE_USE_AZURE_CLI") == "true",
    )
    # obstore reads the variables of a service principal (an application's own login) itself.
    has_principal = (
        from_environment("AZURE_CLIENT_ID")
        and from_environment("AZURE_TENANT_ID")
        and from_environment("AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE")
    )
    if credentials or has_principal or mode == "instance":
        return credentials
    return None
