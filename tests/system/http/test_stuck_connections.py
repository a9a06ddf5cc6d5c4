"""States in which a connection could be left with nothing to end it."""

import contextlib
import hmac
import signal
import ssl
import struct

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.certificates import client_context
from support.configs import HELLO, proxy_to
from support.protocol.in_transit import bytes_in_the_kernel
from support.servers.backend import stay_silent
from support.waiting import wait_until


def test_a_backend_that_answers_and_stops_reading_does_not_keep_its_pool_slot(gateway, scripted):
    gateway.start(proxy_to(scripted, service='pool = { max_connections = 1, idle_timeout = "300ms" }'))
    upload = gateway.http1().begin_upload("POST", "/")
    peer = scripted.accept()
    peer.read_head()
    peer.respond()
    assert upload.read_response().status == 200

    # The upload ends when its last piece no longer fits in the kernel, and waits in the gateway.
    with contextlib.suppress(TimeoutError):
        for sent in range(20_000, 100_000_000, 20_000):
            upload.send(bytes(20_000))
            wait_until(lambda: bytes_in_the_kernel(peer) >= sent, "room in the kernel", timeout=0.5)
    upload.finish()
    gateway.access.wait_for(method="POST")
    wait_until(lambda: gateway.http1().begin("GET", "/") and scripted.has_waiting_connection(),
               "a new backend connection")


def test_an_http10_client_that_leaves_mid_response_does_not_hold_up_the_drain(gateway, scripted):
    gateway.start(proxy_to(scripted))
    client = gateway.http1()
    client.send_raw(b"GET / HTTP/1.0\r\n\r\n")
    peer = scripted.accept_request()
    peer.begin_chunked()
    peer.send_chunk(b"first")
    wait_until(lambda: client.sock.read_some().endswith(b"first"), "the first piece")
    client.close()
    assert peer.is_dropped()
    gateway.stop()
    assert not gateway.events.matching("cutting")


def test_new_servers_get_no_request_under_old_routes(gateway, new_backend, eureka):
    old, new = new_backend("old"), new_backend("new")
    eureka.behaviour = stay_silent
    gateway.start(proxy_to(old, route='rewrite = "/old"'))
    gateway.write_config(proxy_to(new, route='rewrite = "/new"') + f"""
[discovery.eureka]
urls = ["{eureka.service_url}"]
[services.slow]
""")
    gateway.signal(signal.SIGHUP)
    gateway.wait_until_serving("/", "new")
    assert set(old.targets) == {"/old"} and set(new.targets) == {"/new"}


def client_write_key(key_log, server_hello):
    """TLS 1.2's key and nonce prefix for AES-128-GCM, by RFC 5246."""
    _, client_random, master = (part.encode() for part in key_log.read_text().splitlines()[-1].split())
    secret = bytes.fromhex(master.decode())
    seed = b"key expansion" + server_hello[11:43] + bytes.fromhex(client_random.decode())
    chain, block = seed, b""
    for _ in range(2):
        chain = hmac.digest(secret, chain, "sha256")
        block += hmac.digest(secret, chain + seed, "sha256")
    return AESGCM(block[:16]), block[32:36]


def test_a_client_that_keeps_asking_to_renegotiate_is_cut_off(gateway, authority, tmp_path):
    gateway.start(HELLO + '[limits]\nhead_timeout = "5m"')
    context = client_context(authority.root)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("ECDHE+AES128+AESGCM")
    context.keylog_filename = tmp_path / "keys"
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = context.wrap_bio(incoming, outgoing, server_hostname="localhost")
    sock, received = gateway.open_socket(gateway.https_port), b""
    while session.version() is None:
        try:
            session.do_handshake()
        except ssl.SSLWantReadError:
            sock.send(outgoing.read())
            received += (piece := sock.read_some())
            incoming.write(piece)

    key, nonce_prefix = client_write_key(tmp_path / "keys", received)
    records = b""
    for sequence in range(1, 5000):
        number = struct.pack(">Q", sequence)
        hello = number + key.encrypt(nonce_prefix + number, b"\1\0\0\0", number + b"\x16\3\3\0\4")
        records += b"\x16\3\3" + struct.pack(">H", len(hello)) + hello
    with contextlib.suppress(ConnectionError):
        sock.send(records)
    sock.read_until_closed()
    assert gateway.is_serving("/hello")
