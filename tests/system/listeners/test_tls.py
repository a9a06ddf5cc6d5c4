"""TLS towards clients: versions, ALPN, certificates by name, chains and resumption."""

import ssl
import stat
import subprocess

import pytest

from support.certificates import client_context
from support.clients.http1_client import Http1Client
from support.configs import HELLO, responder
from support.programs import curl, run_program
from support.waiting import TIMEOUT

VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}


def https_listener(gateway, *certificates):
    listed = ", ".join(certificate.toml for certificate in certificates)
    return f'[listeners.https]\naddress = "{gateway.https_port.address}"\ncertificates = [{listed}]\n'


def self_signed_listener(gateway):
    return f'[listeners.trial]\naddress = "{gateway.https_port.address}"\nself_signed = ["localhost"]\n'


def certificate_shown(gateway, server_name):
    """The chain is verified up to the root; the name is not, so that the default can be seen."""
    context = client_context(gateway.authority.root)
    context.check_hostname = False
    return gateway.open_tls(context, server_name).socket.getpeercert(binary_form=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_both_current_versions_are_served(gateway, authority, version):
    gateway.start(HELLO)
    sock = gateway.open_tls(client_context(authority.root, version=VERSIONS[version]))
    assert sock.socket.version() == version
    assert Http1Client(sock, "localhost").get("/hello").text == "hello"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tls_1_1_is_refused(gateway, authority):
    gateway.start(HELLO)
    context = client_context(authority.root, version=ssl.TLSVersion.TLSv1_1)
    context.set_ciphers("ALL:@SECLEVEL=0")
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        gateway.open_tls(context)


@pytest.mark.parametrize("offered, chosen", [
    (["h2", "http/1.1"], "h2"), (["http/1.1", "h2"], "h2"), (["http/1.1"], "http/1.1"), ([], None)], ids=str)
def test_alpn_prefers_http2(gateway, authority, offered, chosen):
    gateway.start(HELLO)
    sock = gateway.open_tls(client_context(authority.root, offered))
    assert sock.socket.selected_alpn_protocol() == chosen


def test_the_cipher_that_http2_requires_is_available(gateway, authority):
    gateway.start(HELLO + https_listener(gateway, authority.issue("localhost", key_type="rsa")))
    report = run_program(
        "openssl", "s_client", "-connect", gateway.https_port.address, "-CAfile", authority.root,
        "-verify_return_error", "-tls1_2", "-cipher", "ECDHE-RSA-AES128-GCM-SHA256", "-curves", "P-256",
        "-alpn", "h2")
    assert "Cipher is ECDHE-RSA-AES128-GCM-SHA256" in report
    assert "ALPN protocol: h2" in report


def handshake(gateway, *options):
    return subprocess.run(["openssl", "s_client", "-brief", "-connect", gateway.https_port.address, *options],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT).stderr


def test_only_elliptic_groups_are_offered(gateway, authority):
    gateway.start(HELLO + https_listener(gateway, authority.issue("localhost", key_type="rsa")))
    for version in ("-tls1_2", "-tls1_3"):
        for group in ("X25519", "P-256", "P-384"):
            assert "CONNECTION ESTABLISHED" in handshake(gateway, version, "-groups", group), group
    for size in (2048, 3072, 4096, 6144, 8192):
        assert "alert handshake failure" in handshake(gateway, "-tls1_3", "-groups", f"ffdhe{size}"), size
    assert "X25519" in handshake(gateway, "-tls1_3", "-groups", "ffdhe8192:X25519")


def test_no_dhe_suite_is_offered(gateway, authority):
    if ":DHE-RSA" not in run_program("openssl", "ciphers", "ALL"):
        pytest.skip("this openssl has no DHE suite to ask for")
    gateway.start(HELLO + https_listener(gateway, authority.issue("localhost", key_type="rsa")))
    assert "alert handshake failure" in handshake(gateway, "-tls1_2", "-cipher", "DHE")


def test_the_hybrid_group_is_preferred(gateway):
    if "X25519MLKEM768" not in run_program("openssl", "list", "-kem-algorithms"):
        pytest.skip("needs OpenSSL 3.5")
    gateway.start(HELLO)
    assert "X25519MLKEM768" in handshake(gateway)


@pytest.mark.parametrize("server_name, expected", [
    ("api.example.test", "exact"),
    ("API.Example.Test", "exact"),
    ("second-name.test", "exact"),
    ("shop.example.test", "wildcard"),
    ("deep.shop.example.test", "default"),
    ("unknown.test", "default"),
    (None, "default"),
])
def test_sni_selects_a_certificate_with_its_whole_chain(gateway, authority, server_name, expected):
    certificates = {
        "default": authority.issue("default.test"),
        "wildcard": authority.issue("*.example.test"),
        "exact": authority.issue("api.example.test", "second-name.test"),
    }
    gateway.start(HELLO + https_listener(gateway, *certificates.values()))
    assert certificate_shown(gateway, server_name) == certificates[expected].der


def test_a_certificate_chosen_by_sni_still_offers_http2(gateway, authority):
    gateway.start(HELLO + https_listener(gateway, authority.localhost, authority.issue("other.test")))
    assert gateway.http2("other.test").get("/hello").text == "hello"


def test_one_connection_serves_every_host_of_its_certificate(gateway):
    gateway.start(responder("a", 'path = "/"', 'hosts = ["a.example.test"]')
                  + responder("b", 'path = "/"', 'hosts = ["b.example.test"]'))
    assert gateway.http2("a.example.test").get("/", {"Host": "b.example.test"}).text == "b"


@pytest.mark.parametrize("version", VERSIONS)
def test_a_session_resumes_on_any_worker_and_after_a_reload(gateway, authority, version):
    gateway.start(HELLO + "[gateway]\nworkers = 2\n")
    context = client_context(authority.root, version=VERSIONS[version])

    def visit(session):
        sock = gateway.open_tls(context, session=session)
        assert Http1Client(sock, "localhost").get("/hello").status == 200
        return sock.socket

    first = visit(None)
    on_the_other_worker = visit(first.session)
    gateway.reload()
    after_the_reload = visit(on_the_other_worker.session)
    assert [tls.session_reused for tls in (first, on_the_other_worker, after_the_reload)] == [
        False, True, True]


def test_plain_http_on_the_tls_port_is_not_served(gateway):
    gateway.start(HELLO)
    sock = gateway.open_socket(gateway.https_port)
    sock.send(b"GET /hello HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert not sock.read_until_closed().startswith(b"HTTP/1.1 200")
    assert gateway.https1().get("/hello").status == 200


def test_a_self_signed_certificate_can_be_trusted_from_the_state_folder(gateway):
    gateway.start(HELLO + self_signed_listener(gateway))
    certificate, port = gateway.state_dir / "self-signed" / "trial.crt", gateway.https_port.number
    assert curl("--cacert", certificate, "--resolve", f"localhost:{port}:127.0.0.1",
                f"https://localhost:{port}/hello") == "hello"


def test_a_self_signed_certificate_outlives_a_restart(gateway):
    gateway.start(HELLO + self_signed_listener(gateway))
    context = client_context(gateway.state_dir / "self-signed" / "trial.crt")
    gateway.stop()
    gateway.start(HELLO + self_signed_listener(gateway))
    assert Http1Client(gateway.open_tls(context), "localhost").get("/hello").text == "hello"


def test_a_self_signed_key_is_private_and_kept_in_the_configured_folder(gateway):
    gateway.start(HELLO + self_signed_listener(gateway) + '[gateway]\nstate_dir = "elsewhere"\n')
    files = (gateway.folder / "elsewhere" / "self-signed").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in files if "PRIVATE KEY" in path.read_text()] == [
        0o600]
