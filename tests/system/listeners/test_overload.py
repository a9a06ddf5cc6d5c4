"""When clients give up in the kernel's queue, no work is done for them."""

from support.waiting import let_time_pass


def test_those_who_left_the_queue_are_dropped_and_those_who_stayed_are_served(gateway, new_stream_backend):
    stream_backend = new_stream_backend("http1")
    gateway.start(stream_backend.config() + "[limits]\nmax_connections = 1\n")
    holder = gateway.http1().begin("GET", "/held", {"Connection": "close"})
    held = stream_backend.next_call()
    for _ in range(40):
        sock = gateway.open_socket()
        sock.send(b"GET /left HTTP/1.1\r\nHost: a\r\n\r\n")
        sock.close()
    patient = gateway.http1().begin("GET", "/stayed")
    let_time_pass(0.5)

    held.respond(200, b"first")
    assert holder.read_response().text == "first"
    stream_backend.next_call().respond(200, b"second")
    assert patient.read_response().text == "second"
    assert len(stream_backend.calls) == 2
    gateway.events.wait_for("clients give up before they are accepted")
