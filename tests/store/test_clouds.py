"""Each cloud's settings and answers, against stubs on loopback."""

import base64
import ipaddress
import json
import socket
import ssl
import traceback
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.transport.requests import Request
from servers import Reply, Stub, error, free_port

from sweep.errors import InputError, StoreError
from sweep.store.clouds import aws, azure
from sweep.store.location import Location

HUSH = "hush-hush"  # It stands for a secret, wherever one could be quoted.
STORED = Reply(200, b"stored", {"ETag": '"1"', "Last-Modified": "Mon, 04 Jan 2027 00:00:00 GMT"})
AZURE_KEY = base64.b64encode(b"not a real key").decode()


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Give the test a connection and a home of its own, and keep Python's requests on loopback."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SWEEP_STORE_PATIENCE", "30")
    monkeypatch.setattr("sweep.store.bucket.FIRST_CONTACT_SECONDS", 30)  # For a busy machine.
    monkeypatch.delenv("CLOUDSDK_CONFIG", raising=False)
    look_up, others = socket.getaddrinfo, []

    def only_loopback(host, *arguments, **keywords):
        if host != "127.0.0.1":
            others.append(host)
            raise socket.gaierror
        return look_up(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert others == []


@pytest.fixture
def serve():
    """Start a stub that gives these replies in turn, and the last of them from then on."""
    with ExitStack() as stack:

        def serve(*replies, tls=None):
            left = list(replies)
            stub = Stub(lambda _: left.pop(0) if left[1:] else left[0], tls)
            return stack.enter_context(stub)

        yield serve


@pytest.fixture
def environment(monkeypatch):
    def environment(**values):
        for name, value in values.items():
            if value is None:
                monkeypatch.delenv(name, raising=False)
            else:
                monkeypatch.setenv(name, value)

    return environment


@pytest.fixture
def profile(environment):
    """Make this text the AWS configuration, with keys from nowhere else unless asked."""

    def profile(text, keep_keys=False):
        Path("config").write_text(f"[default]\n{text}")
        environment(AWS_CONFIG_FILE="config")
        if not keep_keys:
            environment(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)

    return profile


def read(scheme="s3"):
    return Location.of(f"{scheme}://lab/store").read("key")


def refused(pattern, scheme="s3", kind=InputError):
    """Check that a read fails for this cause, and that no secret is in its chain of exceptions."""
    with pytest.raises(kind, match=pattern) as caught:
        read(scheme)
    assert caught.value.__context__ is None
    assert HUSH not in "".join(traceback.format_exception(caught.value))
    assert "has not answered" not in str(caught.value)


def as_json(document, status=200):
    return Reply(status, json.dumps(document).encode(), {"Content-Type": "application/json"})


def in_minutes(minutes):
    return (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.fixture(scope="module")
def private_key():
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


# Answers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(501, "NotImplemented", HUSH), r"does not support this request \(501 NotImplemented"),
        (error(400, "ExpiredToken", HUSH), r"credentials have expired \(400 ExpiredToken"),
        (error(400, "TokenRefreshRequired", HUSH), "credentials have expired"),
        (
            error(403, "AuthenticationFailed", f"{HUSH} not valid in the specified time frame"),
            "credentials have expired",
        ),
        (error(403, "RequestTimeTooSkewed"), "set the clock"),
        (error(507, "XMinioStorageFull"), "is full"),
        (error(403, "QuotaExceeded"), "is full"),
        (error(403, "InvalidObjectState"), "has been archived"),
        (error(409, "PublicAccessNotPermitted"), r"refused the request \(409 PublicAccess"),
        (Reply(511), "log in to the network"),
        (Reply(301), "another region"),
        (Reply(307, headers={"Location": "/lab/store/key"}), "leads nowhere"),
    ],
    ids=lambda value: value.status if isinstance(value, Reply) else "",
)
def test_a_lasting_answer_fails_at_once_with_its_cause(serve, environment, reply, cause):
    server = serve(STORED, reply)
    environment(AWS_ENDPOINT_URL=server.endpoint)
    assert read() == b"stored"
    refused(cause, kind=StoreError)
    assert len(server.requests) == 2 or reply.status == 307


def test_an_answer_that_is_not_a_stores_fails_at_once(serve, environment):
    server = serve(Reply(200, HUSH.encode()))
    environment(AWS_ENDPOINT_URL=server.endpoint)
    with pytest.raises(InputError, match="not an object store's; check the endpoint"):
        Location.of("s3://lab/store").names("runs")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        *map(Reply, (408, 429, 500, 502, 503, 504)),
        error(400, "RequestTimeout"),
        error(409, "ConditionalRequestConflict"),
        Reply(200, b"sto", STORED.headers | {"Content-Length": "6"}),
    ],
    ids=lambda reply: reply.status,
)
def test_a_passing_answer_is_outlasted(serve, environment, reply):
    environment(AWS_ENDPOINT_URL=serve(reply, reply, STORED).endpoint)
    assert read() == b"stored"


@pytest.mark.parametrize("scheme", ["s3", "az"])
def test_a_delete_that_fails_within_a_success_is_sent_again(serve, environment, scheme):
    if scheme == "s3":
        failure = (
            "<Error><Key>store/key</Key><Code>InternalError</Code><Message>a</Message></Error>"
        )
        parts = failure, "<Deleted><Key>store/key</Key></Deleted>"
        replies = [Reply(200, f"<DeleteResult>{part}</DeleteResult>".encode()) for part in parts]
    else:
        form = "--b\r\nContent-ID: 0\r\n\r\nHTTP/1.1 {}\r\nx-ms-version: 1\r\n\r\n\r\n--b--\r\n"
        headers = {"Content-Type": "multipart/mixed; boundary=b"}
        parts = "503 Busy", "202 Accepted"
        replies = [Reply(202, form.format(part).encode(), headers) for part in parts]
    server = serve(*replies)
    connection = f"AccountName=us;AccountKey={AZURE_KEY};BlobEndpoint={server.endpoint}"
    environment(AWS_ENDPOINT_URL=server.endpoint, AZURE_STORAGE_CONNECTION_STRING=connection)
    Location.of(f"{scheme}://lab/store").delete("key")
    assert len(server.requests) == 2


def test_a_name_is_not_taken_for_a_cause(environment, monkeypatch):
    monkeypatch.setattr("sweep.store.bucket.FIRST_CONTACT_SECONDS", 0.2)
    environment(AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StoreError, match=r"\(no connection\)"):
        Location.of("s3://redirects/timeouts/ExpiredToken").read("key")


# Amazon


def test_endpoints_rank_as_for_the_aws_command_line(serve, environment, profile):
    servers = {name: serve(Reply(200, name.encode())) for name in ("s3", "all", "service", "own")}
    services = f"[services near]\ns3 =\n  endpoint_url = {servers['service'].endpoint}"
    own = f"endpoint_url = {servers['own'].endpoint}\n"
    profile(f"{own}services = near\n{services}", keep_keys=True)
    environment(
        AWS_ENDPOINT_URL_S3=servers["s3"].endpoint + "\r", AWS_ENDPOINT_URL=servers["all"].endpoint
    )
    assert read() == b"s3"
    environment(AWS_ENDPOINT_URL_S3="")
    assert read() == b"all"
    environment(AWS_ENDPOINT_URL=None)
    assert read() == b"service"
    profile(own, keep_keys=True)
    environment(AWS_ENDPOINT_URL_S3=None)
    assert read() == b"own"


@pytest.mark.parametrize(
    ("text", "endpoint"),
    [
        ("region = eu-west-1", "https://s3.eu-west-1.amazonaws.com"),
        ("region = cn-north-1", "https://s3.cn-north-1.amazonaws.com.cn"),
        (
            "region = us-east-2\nuse_fips_endpoint = true",
            "https://lab.s3-fips.us-east-2.amazonaws.com",
        ),
        (
            "endpoint_url = https://s3.test\ns3 =\n  addressing_style = virtual",
            "https://lab.s3.test",
        ),
        (
            "region = eu-west-1\nendpoint_url = https://s3.test\n"
            "ignore_configured_endpoint_urls = true\ndefaults_mode = auto",
            "https://s3.eu-west-1.amazonaws.com",
        ),
    ],
    ids=["region", "china", "fips", "virtual", "ignored"],
)
def test_a_profile_chooses_among_amazons_endpoints(environment, profile, text, endpoint):
    profile(text)
    environment(AWS_ENDPOINT_URL=None)
    assert aws.find_access("lab", "auto").service["endpoint"] == endpoint  # This sends nothing.


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("services = near", "near"),
        (f"endpoint_url = me:{HUSH}@s3 test", "must start with http"),
        ("ca_bundle = absent.pem", r"absent.pem cannot be read \(No such file"),
        ("ca_bundle = config", "config holds no certificate"),
    ],
    ids=["services", "endpoint", "no bundle", "bad bundle"],
)
def test_a_wrong_profile_is_named(environment, profile, text, cause):
    profile(text, keep_keys=True)
    if "ca_bundle" not in text:
        environment(AWS_ENDPOINT_URL=None)
    with pytest.raises(InputError, match=cause) as caught:
        Location.of("s3://lab/store").require_writable()  # This sends nothing.
    assert HUSH not in str(caught.value)


@pytest.fixture
def tls(private_key):
    """A server's context, whose certificate is signed by the one in authority.pem."""

    def certificate(name, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("lab", name))
        start, end = (datetime.now(UTC) + timedelta(days=days) for days in (-1, 1))
        public_key, serial = private_key.public_key(), x509.random_serial_number()
        builder = x509.CertificateBuilder(issuer, subject, public_key, serial, start, end)
        signed = builder.add_extension(extension, False).sign(private_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM).decode()

    Path("authority.pem").write_text(certificate("lab", x509.BasicConstraints(True, None)))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    Path("server.pem").write_text(certificate("server", address) + pem(private_key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem")
    return context


@pytest.mark.parametrize("where", ["AWS_CA_BUNDLE", "SSL_CERT_FILE", "profile"])
def test_a_private_authority_is_trusted_once_named(serve, environment, profile, tls, where):
    environment(AWS_ENDPOINT_URL=serve(STORED, tls=tls).endpoint)
    refused(r"certificate that is not trusted \(UnknownIssuer\).*AWS_CA_BUNDLE")
    if where == "profile":
        profile("ca_bundle = authority.pem", keep_keys=True)
    else:
        environment(**{where: "authority.pem"})
    assert read() == b"stored"


def test_keys_that_expire_during_a_run_stop_it_until_they_are_renewed(serve, environment, profile):
    def issue(minutes):
        keys = {"AccessKeyId": f"for{minutes}", "SecretAccessKey": HUSH, "SessionToken": HUSH}
        Path("keys").write_text(
            json.dumps(keys | {"Version": 1, "Expiration": in_minutes(minutes)})
        )

    server = serve(STORED)
    environment(AWS_ENDPOINT_URL=server.endpoint)
    profile("credential_process = cat keys")
    issue(1)
    Location.of("s3://lab/store").require_writable()  # It has connected, with keys that work.
    issue(-1)
    refused(r"could not be loaded \(they have expired\); renew them")
    assert server.requests == []
    issue(60)
    assert read() == b"stored"
    assert "Credential=for60/" in server.requests[0].headers["authorization"]


def test_keys_that_are_replaced_in_a_file_are_used_after_a_refusal(serve, environment, profile):
    server = serve(error(400, "ExpiredToken"), STORED)
    environment(AWS_ENDPOINT_URL=server.endpoint)
    profile(f"aws_access_key_id = old\naws_secret_access_key = {HUSH}")
    refused("have expired")
    profile(f"aws_access_key_id = new\naws_secret_access_key = {HUSH}")
    assert read() == b"stored"
    assert "Credential=new/" in server.requests[1].headers["authorization"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"credential_process = sh -c 'echo {HUSH} >&2; exit 1'", "custom-process failed"),
        (f"credential_process = echo {HUSH}", "credentials are malformed"),
        (
            "sso_start_url = https://login.test\nsso_region = eu-west-1\n"
            "sso_account_id = 1\nsso_role_name = lab",
            "run `aws sso login`",
        ),
    ],
    ids=["process", "output", "sign-on"],
)
def test_a_login_that_fails_is_named_unless_it_is_not_wanted(
    serve, environment, profile, monkeypatch, text, cause
):
    monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", "cache")
    environment(AWS_ENDPOINT_URL=serve(STORED).endpoint)
    profile(text)
    refused(cause)
    environment(SWEEP_CREDENTIALS="anonymous")
    assert read() == b"stored"


def test_a_role_outlasts_an_outage_but_not_a_refusal(serve, environment, profile):
    def failure(status, code):
        return Reply(status, b"<ErrorResponse>%s</ErrorResponse>" % error(0, code, HUSH).body)

    garbled = Reply(503, b"upstream connect error"), Reply(200, b"<Secret>" + HUSH.encode())
    expired = failure(400, "ExpiredTokenException")
    issuer = serve(failure(503, "ServiceUnavailable"), *garbled, expired)
    Path("token").write_text(HUSH)
    profile("role_arn = arn:aws:iam::123456789012:role/lab\nweb_identity_token_file = token")
    environment(AWS_ENDPOINT_URL=issuer.endpoint, AWS_MAX_ATTEMPTS="1", AWS_REGION="eu-west-1")
    refused(r"could not be loaded \(400 ExpiredTokenException\)")
    assert len(issuer.requests) == 4


def test_obstores_own_name_for_an_endpoint_is_heeded(serve, environment):
    environment(AWS_ENDPOINT_URL=None, AWS_ENDPOINT=serve(STORED).endpoint)
    assert aws.find_access("lab", "auto").service["endpoint"].startswith("http://127.0.0.1")


# Azure


def test_a_connection_string_with_a_signature_needs_no_account(serve, environment):
    server = serve(STORED)
    text = (
        f"BlobEndpoint={server.endpoint}/;\nQueueEndpoint=https://lab.queue.test/;\n"
        "SharedAccessSignature=sv=2022-11-02&ss=b&srt=sco&sp=rl&se=2030-01-01T00:00:00Z&sig=a%2Bb%3D"
    )
    environment(AZURE_STORAGE_CONNECTION_STRING=text, AZURE_STORAGE_ACCOUNT_KEY=AZURE_KEY)
    assert read("az") == b"stored"
    (request,) = server.requests
    sent = urlsplit(request.path)
    assert sent.path == "/lab/store/key"
    assert parse_qs(sent.query) == parse_qs(text.partition("Signature=")[2])
    assert "authorization" not in request.headers  # The string's own credentials come first.


@pytest.mark.parametrize(
    ("text", "endpoint"),
    [
        (f"AccountName=us;AccountKey={AZURE_KEY}", "https://us.blob.core.windows.net"),
        (
            f"DefaultEndpointsProtocol=https;AccountName=us;AccountKey={AZURE_KEY};"
            "EndpointSuffix=core.chinacloudapi.cn;",
            "https://us.blob.core.chinacloudapi.cn",
        ),
        (
            "accountname=us;endpointsuffix=core.usgovcloudapi.net;sharedaccesssignature=sv=1&sig=a",
            "https://us.blob.core.usgovcloudapi.net",
        ),
        ("UseDevelopmentStorage=true", "http://127.0.0.1:10000/devstoreaccount1"),
    ],
    ids=["plain", "china", "lower case", "emulator"],
)
def test_a_connection_string_chooses_the_endpoint(environment, text, endpoint):
    environment(AZURE_STORAGE_CONNECTION_STRING=text)
    access = azure.find_access("lab", "auto")  # This sends nothing.
    assert access.service["endpoint"] == endpoint
    assert access.service["account_name"] in endpoint
    assert access.credentials


def test_variables_fill_in_what_a_connection_string_lacks(serve, environment):
    server = serve(STORED)
    environment(
        AZURE_STORAGE_CONNECTION_STRING="AccountName=us",
        AZURE_STORAGE_ENDPOINT=server.endpoint,
        AZURE_STORAGE_ACCOUNT_KEY=AZURE_KEY,
    )
    assert read("az") == b"stored"
    assert server.requests[0].headers["authorization"].startswith("SharedKey us:")
    environment(AZURE_STORAGE_CONNECTION_STRING=HUSH)
    refused("AZURE_STORAGE_CONNECTION_STRING is malformed", "az")


def test_an_azure_login_that_fails_is_named(serve, environment, tmp_path):
    words = {"error": "invalid_client", "error_description": f"AADSTS7000222: {HUSH} is too old"}
    server = serve(as_json(words, 401))
    environment(AZURE_STORAGE_ACCOUNT_NAME="us", AZURE_STORAGE_ENDPOINT=server.endpoint)
    environment(AZURE_USE_AZURE_CLI="true", PATH=str(tmp_path))
    refused("run `az login`", "az")
    environment(AZURE_USE_AZURE_CLI=None, AZURE_AUTHORITY_HOST=server.endpoint)
    environment(AZURE_CLIENT_ID="1", AZURE_TENANT_ID="2", AZURE_FEDERATED_TOKEN_FILE="absent")
    refused("AZURE_FEDERATED_TOKEN_FILE cannot be read", "az")
    environment(AZURE_FEDERATED_TOKEN_FILE=None, AZURE_CLIENT_SECRET=HUSH)
    refused(r"login was refused \(401 AADSTS7000222\)", "az")
    assert len(server.requests) == 1


# Google


@pytest.fixture
def google(serve, environment, monkeypatch):
    """Start a store, and an issuer of tokens with these replies, and use a file of this kind."""

    def google(kind, *replies, tls=None):
        store, issuer = serve(STORED), serve(*replies, tls=tls)

        class ToIssuer(Request):
            def __call__(self, url, **options):
                return super().__call__(issuer.endpoint + urlsplit(url).path, **options)

        monkeypatch.setattr("sweep.store.clouds.google.Request", ToIssuer)
        Path("identity").write_text(HUSH)
        user = {"client_id": "1", "client_secret": HUSH, "refresh_token": HUSH}
        pool = (
            "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b"
        )
        account = "https://iam.test/v1/projects/-/serviceAccounts/me@lab.test:generateAccessToken"
        fields = {
            "authorized_user": user,
            "external_account": {
                "audience": pool,
                "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                "token_url": "https://sts.test/token",
                "credential_source": {"file": "identity"},
            },
            "external_account_authorized_user": user | {"token_url": "https://sts.test/token"},
            "impersonated_service_account": {
                "source_credentials": user | {"type": "authorized_user"},
                "service_account_impersonation_url": account,
            },
        }
        Path("google.json").write_text(json.dumps(fields[kind] | {"type": kind}))
        environment(
            GOOGLE_APPLICATION_CREDENTIALS="google.json", STORAGE_EMULATOR_HOST=store.endpoint
        )
        return store, issuer

    return google


GOOGLE_KINDS = [
    "authorized_user",
    "external_account",
    "external_account_authorized_user",
    "impersonated_service_account",
]


def token(minutes=60):
    """One reply serves both to issue a token, and to impersonate an account."""
    issued = {"access_token": "issued", "expires_in": 60 * minutes}
    return as_json(issued | {"accessToken": "lent", "expireTime": in_minutes(minutes)})


@pytest.mark.parametrize("kind", GOOGLE_KINDS)
def test_each_kind_of_google_login_gives_a_token_despite_an_outage(google, kind):
    store, issuer = google(kind, Reply(503), token())
    assert read("gs") == b"stored"
    asked = len(issuer.requests)
    assert read("gs") == b"stored"
    assert len(issuer.requests) == asked
    expected = "Bearer lent" if kind.startswith("impersonated") else "Bearer issued"
    assert [request.headers["authorization"] for request in store.requests] == [expected] * 2


@pytest.mark.parametrize("kind", GOOGLE_KINDS)
def test_a_google_login_that_has_expired_fails_at_once(google, kind):
    _, issuer = google(kind, as_json({"error": "invalid_grant", "error_description": HUSH}, 400))
    refused(r"gave no token \(invalid_grant\).*gcloud auth", "gs")
    assert len(issuer.requests) == 1


def test_googles_token_service_may_have_a_private_authority(google, environment, tls):
    google("external_account", token(), tls=tls)
    refused("an untrusted certificate.*SSL_CERT_FILE", "gs")
    environment(SSL_CERT_FILE="authority.pem")
    assert read("gs") == b"stored"


def test_a_google_token_is_renewed_and_its_end_stops_a_run(google):
    google("external_account", token(minutes=0), as_json({"error": "invalid_grant"}, 400))
    assert read("gs") == b"stored"
    refused("gave no token", "gs", StoreError)


def test_a_service_account_is_found_where_gcloud_keeps_it(serve, environment, private_key):
    store = serve(STORED)
    account = {"type": "service_account", "client_email": "me@lab.test", "private_key_id": "1"}
    account |= {"private_key": pem(private_key), "token_uri": store.endpoint}
    Path("application_default_credentials.json").write_text(json.dumps(account))
    environment(CLOUDSDK_CONFIG=".", STORAGE_EMULATOR_HOST=store.endpoint)
    assert read("gs") == b"stored"
    (request,) = store.requests  # It signs its own token, and asks nobody.
    claims = request.headers["authorization"].split(".")[1]
    assert json.loads(base64.urlsafe_b64decode(claims + "=="))["iss"] == "me@lab.test"


@pytest.mark.parametrize("content", [None, HUSH, "[]", '{"type": "external_account"}'])
def test_a_wrong_google_file_is_named_unless_it_is_not_wanted(serve, environment, content):
    if content:
        Path(HUSH).write_text(content)
    environment(GOOGLE_APPLICATION_CREDENTIALS=HUSH, STORAGE_EMULATOR_HOST=serve(STORED).endpoint)
    refused("credential file is missing or malformed", "gs")
    environment(SWEEP_CREDENTIALS="anonymous")
    assert read("gs") == b"stored"
