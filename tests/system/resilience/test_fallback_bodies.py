"""A body reaches each backend once, and whole or visibly cut, when a backend fails while it still reads."""

from support.configs import proxy_to
from support.guards import filter_table, uses

SMUGGLED = b"GET /smuggled HTTP/1.1\r\nHost: a\r\n\r\n"
UNFINISHED_503 = b"HTTP/1.1 503 Busy\r\nContent-Length: 4\r\n\r\n"
DEBUG = '[log]\nlevel = "debug"\n'


def falls_back(first, second, *keys):
    return DEBUG + proxy_to(first, route='fallback = "spare"') + "\n".join(
        ["[routes.spare]", f'url = "{second.url}"', *keys, ""])


def test_a_fallbacks_filter_does_not_send_the_body_to_the_failed_backend_again(gateway, scripted, backend):
    gateway.start(falls_back(scripted, backend, uses("limit"))
                  + filter_table("limit", "rate_limit", 'rate = "100/s"'))
    exchange = gateway.http1().begin("PUT", "/", body=SMUGGLED)
    failing = scripted.accept()
    assert failing.read_request().body == SMUGGLED
    failing.send(UNFINISHED_503)
    assert exchange.read_response().status == 200
    assert backend.last_request.body == SMUGGLED
    assert failing.read_until_closed() == b""


def test_a_fallback_that_waits_in_a_queue_gets_the_whole_body(gateway, scripted, new_stream_backend,
                                                              protocol):
    spare = new_stream_backend("http1")
    spare.url = f"http://{spare.address}"
    gateway.start(falls_back(scripted, spare, 'path = "/spare"',
                             "bulkhead = { max_concurrent = 1, queue = 1 }"))
    gateway.http1().begin("GET", "/spare")
    occupant = spare.next_call()

    exchange = gateway.connect(protocol).begin_upload("PUT", "/")
    exchange.send(b"first")
    failing = scripted.accept()
    assert next(failing.body_pieces(failing.read_head())) == b"first"
    failing.send(UNFINISHED_503)
    gateway.events.wait_for("falling back to spare")
    exchange.send(b"x" * 100_000)
    gateway.buffers_and_exchanges()
    occupant.respond(200)
    call = spare.next_call()
    exchange.send(b"last!")
    exchange.finish()
    assert call.read_body() == b"first" + b"x" * 100_000 + b"last!"
    call.respond(200)
    assert exchange.read_response().status == 200
    assert b"x" not in failing.read_until_closed()
