"""Active health checks through gRPC's health service, as python3-grpcio serves it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support.configs import proxy_to
from support.servers.grpc_peers import open_channel
from support.waiting import TIMEOUT

# Encoded HealthCheckResponse messages.
UNKNOWN, SERVING, NOT_SERVING, SERVICE_UNKNOWN = b"", b"\x08\x01", b"\x08\x02", b"\x08\x03"


class HealthServer:
    """`verdict` is a response message, or a status code to fail with."""

    def __init__(self, name, verdict, certificate):
        self.verdict = verdict
        self.questions = []
        unary = grpc.unary_unary_rpc_method_handler
        self._server = grpc.server(ThreadPoolExecutor(2), [
            grpc.method_handlers_generic_handler("grpc.health.v1.Health", {"Check": unary(self._check)}),
            grpc.method_handlers_generic_handler("test.Probe", {"Name": unary(lambda *_: name.encode())})])
        if certificate:
            pair = (certificate.key.read_bytes(), certificate.cert.read_bytes())
            port = self._server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        else:
            port = self._server.add_insecure_port("127.0.0.1:0")
        self.address = f"127.0.0.1:{port}"
        self._server.start()

    def close(self):
        self._server.stop(None).wait(TIMEOUT)

    def _check(self, question, context):
        self.questions.append(question)
        verdict = self.verdict
        if isinstance(verdict, grpc.StatusCode):
            context.abort(verdict, "no verdict")
        return verdict


@pytest.fixture
def new_server():
    with contextlib.ExitStack() as stack:
        yield lambda name, verdict=SERVING, certificate=None: stack.enter_context(
            contextlib.closing(HealthServer(name, verdict, certificate)))


def checks(about="true", interval="1h"):
    return f'protocol = "http2"\nhealth = {{ grpc = {about}, interval = "{interval}", timeout = "1m" }}\n'


def in_use(gateway):
    with open_channel(gateway.http_port.address) as channel:
        name = channel.unary_unary("/test.Probe/Name")
        return {name(b"", timeout=TIMEOUT).decode() for _ in range(6)}


@pytest.mark.parametrize("about, question", [
    ("true", b""), ('"shop.Orders"', b"\n\x0bshop.Orders"), (f'"{"x" * 127}"', b"\n\x7f" + b"x" * 127),
], ids=["the server", "one service", "a long name"])
def test_the_process_asks_once_about_what_it_is_told(gateway, new_server, about, question):
    server = new_server("well")
    gateway.start(proxy_to(server, service=checks(about)) + "[gateway]\nworkers = 2\n")
    assert in_use(gateway) == {"well"}
    assert server.questions == [question]


@pytest.mark.parametrize("verdict", [
    UNKNOWN, NOT_SERVING, SERVICE_UNKNOWN, b"\x08", grpc.StatusCode.NOT_FOUND, grpc.StatusCode.UNIMPLEMENTED,
], ids=["unknown", "not serving", "service unknown", "cut short", "not found", "unimplemented"])
def test_only_serving_passes(gateway, new_server, verdict):
    sick = new_server("sick", verdict)
    gateway.start(proxy_to(sick, new_server("well"), service=checks()))
    assert in_use(gateway) == {"well"}
    gateway.events.wait_for("is unhealthy", sick.address)


def test_a_server_goes_out_and_comes_back(gateway, new_server):
    changing = new_server("changing")
    gateway.start(proxy_to(changing, new_server("well"), service=checks(interval="50ms")))
    assert in_use(gateway) == {"changing", "well"}
    changing.verdict = NOT_SERVING
    gateway.events.wait_for("is unhealthy", changing.address)
    assert in_use(gateway) == {"well"}
    changing.verdict = SERVING
    gateway.events.wait_for("is healthy again", changing.address)
    assert in_use(gateway) == {"changing", "well"}


def test_checks_use_the_services_tls(gateway, authority, new_server):
    servers = [new_server(name, verdict, authority.localhost)
               for name, verdict in [("sick", NOT_SERVING), ("well", SERVING)]]
    tls = f'tls = {{ ca = "{authority.root}", server_name = "localhost" }}'
    gateway.start(proxy_to(*servers, service=checks() + tls))
    assert in_use(gateway) == {"well"}


def test_serving_does_not_pass_in_a_call_that_fails(gateway, new_stream_backend):
    def serve(call):
        call.read_body()
        call.send_head(200, {"content-type": "application/grpc"})
        call.send(b"\0\0\0\0\2" + SERVING)
        call.finish({"grpc-status": "13"})

    stream_backend = new_stream_backend("http2", handler=serve)
    gateway.start(proxy_to(stream_backend, service=checks()))
    gateway.events.wait_for("is unhealthy", stream_backend.address)
