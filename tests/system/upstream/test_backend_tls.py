"""TLS to backends: verification, SNI, client certificates and resumption."""

import ssl
import time

import pytest

from support.binary import check_config
from support.certificates import CertificateAuthority, server_context
from support.configs import proxy_to
from support.protocol.messages import Truncated
from support.servers.stream_backend import echo
from support.waiting import wait_until


@pytest.fixture(params=["http1", "http2"])
def secure_stream_backend(request, new_stream_backend, authority):
    return lambda context=None: new_stream_backend(
        request.param, context or server_context(authority.localhost), handler=echo)


def record_server_names(context):
    names = []
    context.sni_callback = lambda connection, name, _: names.append(name)
    return names


def test_a_verified_backend_is_spoken_to_in_the_configured_protocol_on_one_connection(
        gateway, secure_stream_backend, authority):
    stream_backend = secure_stream_backend()
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"'))
    for body in (b"short", bytes(range(256)) * 2000):
        assert gateway.request("POST", "/", body=body).body == body
    assert [call.request.version for call in stream_backend.calls] == [stream_backend.version] * 2
    assert stream_backend.connection_count == 1


def test_an_unknown_issuer_is_refused_by_default(gateway, secure_stream_backend):
    stream_backend = secure_stream_backend()
    gateway.start(stream_backend.config("tls = true"))
    response = gateway.get("/")
    assert response.failure == (502, "upstream_tls")
    assert gateway.access.record_of(response)["cause"] == "upstream_tls"
    assert stream_backend.address in gateway.events.wait_for(response.trace_id, "upstream_tls").message
    assert stream_backend.calls == []


def test_a_certificate_for_another_name_is_refused(gateway, secure_stream_backend, authority):
    stream_backend = secure_stream_backend()
    gateway.start(stream_backend.config(
        f'tls = {{ ca = "{authority.root}", server_name = "orders.other.test" }}'))
    assert gateway.get("/").failure == (502, "upstream_tls")
    assert stream_backend.calls == []


def test_an_address_must_be_in_the_certificate_whatever_host_the_client_names(
        gateway, secure_stream_backend, authority):
    stream_backend = secure_stream_backend(server_context(authority.issue("localhost")))
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"'))
    assert gateway.get("/", {"Host": "localhost"}).failure == (502, "upstream_tls")


def test_verification_can_be_switched_off(gateway, secure_stream_backend):
    gateway.start(secure_stream_backend().config(
        'tls = { verify = false, server_name = "orders.other.test" }'))
    assert gateway.get("/").status == 200


@pytest.mark.parametrize(("host", "setting", "sent"), [
    ("127.0.0.1", "", None),
    ("localhost", "", "localhost"),
    ("127.0.0.1", 'tls.server_name = "orders.example.test"', "orders.example.test"),
], ids=["address", "host name", "server_name"])
def test_sni_is_the_server_name_or_the_host_but_never_an_address(
        gateway, new_stream_backend, authority, host, setting, sent):
    context = server_context(authority.localhost)
    names = record_server_names(context)
    stream_backend = new_stream_backend("http1", context, handler=echo)
    gateway.start(f'[services.app]\nservers = ["{host}:{stream_backend.port.number}"]\n'
                  f'tls.ca = "{authority.root}"\n'
                  f'{setting}\n[routes.all]\npath = "/**"\nservice = "app"\n')
    assert gateway.get("/", {"Host": "public.example.test"}).status == 200
    assert names == [sent]


@pytest.mark.parametrize("name", [".", "..", ".example.test", "", "a.test,b.test", "a.test:443"])
def test_a_server_name_that_names_no_host_is_a_mistake(tmp_path, refusing, name):
    result = check_config(tmp_path, proxy_to(refusing, service=f'tls.server_name = "{name}"'))
    assert result.returncode == 1
    assert "gatehouse.toml:3:" in result.stderr + result.stdout
    assert "expected a host name" in result.stderr + result.stdout


def test_a_client_certificate_is_presented_with_its_chain(gateway, secure_stream_backend, authority):
    identity = authority.issue("edge.example.test")
    stream_backend = secure_stream_backend(server_context(authority.localhost, client_ca=authority.root))
    gateway.start(stream_backend.config(
        f'tls = {{ ca = "{authority.root}", cert = "{identity.cert}", key = "{identity.key}" }}'))
    assert gateway.get("/").status == 200
    assert [handshake.client_certificate for handshake in stream_backend.handshakes] == [identity.der]


def test_a_handshake_that_lacks_a_client_certificate_fails(gateway, secure_stream_backend, authority):
    context = server_context(authority.localhost, client_ca=authority.root)
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # In 1.3 the refusal comes after the handshake.
    gateway.start(secure_stream_backend(context).config(f'tls.ca = "{authority.root}"'))
    assert gateway.get("/").failure == (502, "upstream_tls")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_later_connections_resume_the_session(gateway, secure_stream_backend, authority, version):
    context = server_context(authority.localhost)
    context.maximum_version = version
    stream_backend = secure_stream_backend(context)
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"\npool.idle_timeout = "50ms"'))
    for _ in range(3):
        assert gateway.get("/").status == 200
        wait_until(lambda: stream_backend.open_connections == 0, "the idle connection to close")
    assert [handshake.resumed for handshake in stream_backend.handshakes] == [False, True, True]


def test_a_session_is_not_resumed_once_the_backends_certificate_has_expired(gateway, new_stream_backend,
                                                                            authority):
    context, brief = server_context(authority.localhost), authority.issue("127.0.0.1")
    stream_backend = new_stream_backend("http1", context, handler=echo)
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"\npool.idle_timeout = "50ms"'))
    end = authority.expire(brief, after=4)
    context.load_cert_chain(brief.cert, brief.key)
    for _ in range(2):
        assert gateway.get("/").status == 200
        wait_until(lambda: stream_backend.open_connections == 0, "the idle connection to close")
    assert [handshake.resumed for handshake in stream_backend.handshakes] == [False, True]
    wait_until(lambda: time.time() > end, "the certificate to expire")
    assert gateway.get("/").failure == (502, "upstream_tls")


def test_a_backend_that_answers_the_hello_in_plain_text_fails_the_handshake(gateway, scripted):
    gateway.start(proxy_to(scripted, service="tls = true", route="retry.attempts = 1"))
    exchange = gateway.http1().begin("GET", "/")
    scripted.accept().respond(400)
    assert exchange.read_response().failure == (502, "upstream_tls")


def test_the_connect_timeout_covers_the_handshake(gateway, scripted):
    gateway.start(proxy_to(scripted, service='tls = true\nconnect_timeout = "200ms"',
                           route="retry.attempts = 1"))
    assert gateway.get("/").failure == (504, "connect_timeout")


def test_a_backend_that_does_not_agree_to_http2_gets_no_request(gateway, new_stream_backend, authority):
    stream_backend = new_stream_backend("http2", server_context(authority.localhost, alpn=["http/1.1"]),
                                        handler=echo)
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"'))
    assert gateway.get("/").status == 502
    assert stream_backend.calls == []


def test_a_post_moves_on_from_a_server_that_fails_verification(gateway, new_stream_backend, authority):
    wrong = new_stream_backend("http1", server_context(authority.issue("orders.other.test")), handler=echo)
    right = new_stream_backend("http1", server_context(authority.localhost), handler=echo)
    gateway.start(proxy_to(wrong, right, service=right.settings(authority.root)))
    assert [gateway.request("POST", "/", body=b"order").text for _ in range(2)] == ["order"] * 2
    assert wrong.connection_count > 0 and wrong.calls == []


def test_an_https_url_takes_the_service_defaults(gateway, secure_stream_backend, authority):
    stream_backend = secure_stream_backend()
    gateway.start(f"[defaults.services]\n{stream_backend.settings(authority.root)}"
                  f'[routes.all]\npath = "/**"\nurl = "https://{stream_backend.address}/v1"\n')
    assert gateway.get("/orders").status == 200
    assert [(call.request.target, call.request.version) for call in stream_backend.calls] == [
        ("/v1/orders", stream_backend.version)]


def test_an_unverified_connection_is_not_lent_to_a_service_that_verifies(gateway, secure_stream_backend):
    stream_backend = secure_stream_backend()
    gateway.start(stream_backend.config("tls.verify = false") + (
        f'[services.strict]\nservers = ["{stream_backend.address}"]\n{stream_backend.settings()}tls = true\n'
        '[routes.strict]\npath = "/strict"\nservice = "strict"\n'))
    assert gateway.get("/").status == 200
    assert gateway.get("/strict").failure == (502, "upstream_tls")


def test_a_reload_that_replaces_the_ca_file_ends_the_old_trust(gateway, secure_stream_backend, authority,
                                                               tmp_path):
    trusted = tmp_path / "ca.pem"
    trusted.write_bytes(authority.root.read_bytes())
    gateway.start(secure_stream_backend().config(f'tls.ca = "{trusted}"'))
    assert gateway.get("/").status == 200
    trusted.write_bytes(CertificateAuthority(tmp_path).root.read_bytes())
    gateway.reload()
    assert gateway.get("/").failure == (502, "upstream_tls")


@pytest.mark.parametrize("notifies", [True, False], ids=["close_notify", "bare close"])
def test_a_body_delimited_by_closing_is_whole_only_after_close_notify(
        gateway, new_stream_backend, authority, notifies):
    stream_backend = new_stream_backend("http1", server_context(authority.localhost))
    gateway.start(stream_backend.config(f'tls.ca = "{authority.root}"'))
    exchange = gateway.http1().begin("GET", "/")
    peer = stream_backend.next_call().peer
    peer.send(b"HTTP/1.1 200 OK\r\n\r\nbody")
    assert exchange.read_exactly(4) == b"body"
    if notifies:
        peer.socket.setblocking(False)
        try:
            peer.socket.unwrap()
        except (ssl.SSLWantReadError, ssl.SSLEOFError):
            pass  # Ours has been sent, and the gateway's own does not matter.
        assert exchange.read_some() == b""
    else:
        peer.close()
        with pytest.raises(Truncated):
            exchange.read_some()
