"""Downloads that are cancelled while a window's worth of each is still on its way from the backend."""

from support.gateway import Gateway
from support.protocol.http2_frames import DATA, END_HEADERS, END_STREAM, HEADERS, RST_STREAM, frame
from support.servers.frame_backend import OK, FrameBackend
from support.servers.scripted_backend import ScriptedBackend

DOWNLOADS = 100
FRAMES_UNDER_WAY = 128


def assert_cancelled_downloads_spare_their_neighbour(gateway: Gateway, scripted: ScriptedBackend) -> None:
    client = gateway.http2()
    neighbour = client.begin("GET", "/neighbour")
    backend = FrameBackend(scripted)
    neighbours_stream = backend.next(HEADERS).stream
    for _ in range(DOWNLOADS):
        download = client.open_stream(client.pseudo_fields("GET", "/download"))
        stream = backend.next(HEADERS).stream
        backend.sock.send(frame(HEADERS, END_HEADERS, stream, OK))
        download.read_next_head()
        download.cancel()
        assert backend.next(RST_STREAM).stream == stream
        backend.send_and_catch_up(frame(DATA, 0, stream, bytes(1000)) * FRAMES_UNDER_WAY)
    backend.sock.send(frame(HEADERS, END_HEADERS | END_STREAM, neighbours_stream, OK))
    assert neighbour.read_response().status == 200
