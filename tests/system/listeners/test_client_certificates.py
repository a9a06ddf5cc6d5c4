"""Listeners that ask for a client's certificate, and what routes learn from it."""

import ssl
import time

import pytest

from support.binary import check_config
from support.certificates import CertificateAuthority, client_context
from support.clients.http1_client import Http1Client
from support.clients.http2_client import Http2Client
from support.configs import HELLO, proxy_to, responder
from support.listeners import TLS_VERSIONS, listener
from support.programs import curl
from support.protocol.messages import Truncated
from support.waiting import wait_until

KEYS = ["subject", "issuer", "common_name", "names", "fingerprint"]
COPY_TO_HEADERS = "request_headers = { set = { %s } }" % ", ".join(
    f'x-{key.replace("_", "-")} = "{{var:client_cert.{key}}}"' for key in KEYS)
REFUSAL = (ssl.SSLError, ConnectionError, Truncated)


@pytest.fixture(scope="module")
def alice(authority):
    return authority.issue_client("alice/O=Acme, Inc.", "DNS:alice.example.test", "URI:spiffe://acme/alice")


@pytest.fixture(scope="module")
def other_authority(tmp_path_factory):
    return CertificateAuthority(tmp_path_factory.mktemp("other"), "Other")


def asking(gateway, ca=None, required=True, name="https", port=None):
    policy = f'{{ ca = "{ca or gateway.authority.root}", required = {str(required).lower()} }}'
    return listener(name, port or gateway.https_port, gateway.authority.localhost,
                    keys=f"client_certificates = {policy}")


def context_of(gateway, identity, version="TLSv1.3"):
    return client_context(gateway.authority.root, version=TLS_VERSIONS[version], identity=identity)


def connect(gateway, identity, protocol="http1"):
    alpn, client = (["h2"], Http2Client) if protocol == "http2" else ([], Http1Client)
    return client(gateway.open_tls(client_context(gateway.authority.root, alpn, identity=identity)),
                  "localhost")


def request_over_tls(gateway, context, port=None, session=None):
    """Returns the socket after one request. In TLS 1.3 a refusal shows only then."""
    sock = gateway.open_tls(context, port=port, session=session)
    assert Http1Client(sock, "localhost").get("/hello").status == 200
    return sock.socket


def test_curl_is_served_with_its_certificate(gateway, authority, alice):
    gateway.start(HELLO + asking(gateway))
    assert curl("--cacert", authority.root, "--cert", alice.cert, "--key", alice.key,
                f"{gateway.https_url}/hello") == "hello"


def test_templates_describe_the_certificate(gateway, backend, alice, protocol):
    gateway.start(proxy_to(backend, route=COPY_TO_HEADERS) + asking(gateway))
    client = connect(gateway, alice, protocol)
    for _ in range(2):
        assert client.get("/", {"x-subject": "CN=admin"}).status == 200
        assert [backend.last_request.headers["x-" + key.replace("_", "-")] for key in KEYS] == [
            r"O=Acme\, Inc.,CN=alice", "CN=Test Intermediate", "alice",
            "alice.example.test,spiffe://acme/alice", alice.fingerprint]


@pytest.mark.parametrize("condition, matches", [
    ('"var:client_cert.common_name" = "alice"', True),
    ('"var:client_cert.common_name" = "bob"', False),
    ('"var:client_cert.names" = "alice.example.test"', True),
    ('"var:client_cert.names" = "spiffe://acme/alice"', True),
    ('"var:client_cert.names" = { regex = "spiffe://acme/[a-z]+" }', True),
    ('"var:client_cert.names" = "example.test"', False),
    ('"var:client_cert.names" = { regex = "alice[.].*/alice" }', False),
    ('"var:client_cert.issuer" = "CN=Test Intermediate"', True),
    ('"var:client_cert.fingerprint" = true', True),
])
def test_conditions_choose_by_the_certificate(gateway, alice, condition, matches):
    gateway.start(responder("chosen", 'path = "/"', f"when = {{ {condition} }}")
                  + asking(gateway, required=False))
    assert connect(gateway, alice).get("/").status == (200 if matches else 404)
    assert connect(gateway, None).get("/").status == 404


def test_a_line_break_in_a_name_cannot_add_a_header(gateway, authority, backend):
    gateway.start(proxy_to(backend, route=COPY_TO_HEADERS) + asking(gateway))
    response = connect(gateway, authority.issue_client("eve\r\nx-admin: yes")).get("/")
    assert response.status in (200, 400)
    assert not any("x-admin" in request.headers for request in backend.requests)


def test_without_an_optional_certificate_the_headers_cannot_be_forged(gateway, backend, protocol):
    gateway.start(proxy_to(backend, route=COPY_TO_HEADERS) + asking(gateway, required=False))
    assert connect(gateway, None, protocol).get("/", {"x-subject": "CN=admin"}).status == 200
    assert "x-subject" not in backend.last_request.headers


@pytest.mark.parametrize("version", TLS_VERSIONS)
@pytest.mark.parametrize("flaw, required", [
    ("missing", True), ("foreign", True), ("foreign", False), ("expired", True), ("for-servers", True)])
def test_a_flawed_certificate_is_refused(gateway, authority, other_authority, alice, version, flaw, required):
    identity = {
        "missing": lambda: None,
        "foreign": lambda: other_authority.issue_client("alice"),
        "expired": lambda: authority.issue_client("alice", expired=True),
        "for-servers": lambda: authority.issue_client("alice", purpose="serverAuth"),
    }[flaw]()
    gateway.start(HELLO + asking(gateway, required=required))
    context = context_of(gateway, identity, version)
    with pytest.raises(REFUSAL):
        request_over_tls(gateway, context)
    assert request_over_tls(gateway, context_of(gateway, alice, version)).version() == version


def test_a_certificate_chosen_by_sni_keeps_the_check(gateway, authority, alice):
    gateway.start(HELLO + listener("https", gateway.https_port, authority.issue("default.test"),
                                   authority.localhost,
                                   keys=f'client_certificates = {{ ca = "{authority.root}" }}'))
    assert connect(gateway, alice).get("/hello").status == 200
    with pytest.raises(REFUSAL):
        connect(gateway, None).get("/hello")


@pytest.mark.parametrize("version", TLS_VERSIONS)
def test_a_resumed_session_keeps_its_identity(gateway, backend, alice, version):
    gateway.start(proxy_to(backend, route=COPY_TO_HEADERS) + asking(gateway))
    context = context_of(gateway, alice, version)
    assert request_over_tls(gateway, context,
                            session=request_over_tls(gateway, context).session).session_reused
    assert [seen.headers["x-fingerprint"] for seen in backend.requests] == [alice.fingerprint] * 2


@pytest.mark.parametrize("version", TLS_VERSIONS)
@pytest.mark.parametrize("issuer", ["open", "optional", "other-authority"])
def test_a_ticket_from_a_laxer_listener_does_not_get_round_the_check(
        gateway, authority, other_authority, new_port, version, issuer):
    port = new_port()
    gateway.start(HELLO + asking(gateway) + {
        "open": listener("lax", port, authority.localhost),
        "optional": asking(gateway, required=False, name="lax", port=port),
        "other-authority": asking(gateway, other_authority.root, name="lax", port=port),
    }[issuer])
    identity = other_authority.issue_client("eve") if issuer == "other-authority" else None
    context = context_of(gateway, identity, version)
    resumed = request_over_tls(gateway, context, port, request_over_tls(gateway, context, port).session)
    assert resumed.session_reused
    with pytest.raises(REFUSAL):
        request_over_tls(gateway, context, session=resumed.session)


@pytest.mark.parametrize("version", TLS_VERSIONS)
def test_a_ticket_ends_with_the_trust_in_its_issuer(gateway, authority, other_authority, alice, version):
    trusted = gateway.folder / "clients.pem"
    trusted.write_text(authority.root.read_text())
    gateway.start(HELLO + asking(gateway, trusted))
    context = context_of(gateway, alice, version)
    session = request_over_tls(gateway, context).session
    trusted.write_text(other_authority.root.read_text())
    gateway.reload()
    with pytest.raises(REFUSAL):
        request_over_tls(gateway, context, session=session)
    assert connect(gateway, other_authority.issue_client("bob")).get("/hello").status == 200


def test_a_ticket_ends_with_its_certificate(gateway, authority):
    gateway.start(HELLO + asking(gateway))
    identity = authority.issue_client("alice")
    end = authority.expire(identity, after=4)
    contexts = [context_of(gateway, identity, version) for version in TLS_VERSIONS]
    resumed = [request_over_tls(gateway, context, session=request_over_tls(gateway, context).session)
               for context in contexts]
    assert all(each.session_reused for each in resumed)
    wait_until(lambda: time.time() > end, "the certificate to expire")
    for context, earlier in zip(contexts, resumed):
        with pytest.raises(REFUSAL):
            request_over_tls(gateway, context, session=earlier.session)


def test_an_authority_file_without_certificates_is_a_mistake(gateway):
    (gateway.folder / "empty.pem").write_text("not a certificate\n")
    result = check_config(gateway.folder, asking(gateway, "empty.pem") + HELLO)
    assert result.returncode == 1
    assert "gatehouse.toml:4:" in result.stderr + result.stdout
