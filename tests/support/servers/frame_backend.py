"""A backend's end of an HTTP/2 connection, frame by frame."""

from support.protocol.http2_frames import (ACK, MARKER, PING, PREFACE, SETTINGS, Frame, field_block, frame,
                                           read_frame)
from support.servers.scripted_backend import ScriptedBackend

HTTP2 = 'protocol = "http2"'
OK = field_block([(":status", "200")])


class FrameBackend:
    """Accepts a connection and exchanges settings. After that it sends and reads only when told to."""

    def __init__(self, scripted: ScriptedBackend) -> None:
        self.sock = scripted.accept()
        assert self.sock.read_exactly(len(PREFACE)) == PREFACE
        self.sock.send(frame(SETTINGS) + frame(SETTINGS, ACK))

    def next(self, kind: int) -> Frame:
        """Skips frames of other kinds, and raises if the connection ends first."""
        while (got := read_frame(self.sock)).kind != kind:
            pass
        return got

    def send_and_catch_up(self, data: bytes) -> None:
        self.sock.send(data + frame(PING, payload=MARKER))
        self.next(PING)
