"""Bytes that have left one end of a loopback connection and have not been read at the other."""

import ctypes
import socket
import struct
from pathlib import Path

from support.wire import Wire

SO_ATTACH_FILTER = 26
BPF_RETURN = 6


def bytes_in_the_kernel(peer: Wire) -> int:
    """What has been written to this backend's connection and not read by it."""
    ends = {f":{address[1]:04X}" for address in (peer.socket.getsockname(), peer.socket.getpeername())}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    queues = [row[4] for row in rows if {row[1][-5:], row[2][-5:]} == ends]
    return sum(int(queue, 16) for pair in queues for queue in pair.split(":"))


def stop_arrivals(peer: Wire) -> None:
    """From now on, what is sent to this socket stays unacknowledged, as if it were still on its way."""
    keep_nothing = ctypes.create_string_buffer(struct.pack("HBBI", BPF_RETURN, 0, 0, 0))
    program = struct.pack("HP", 1, ctypes.addressof(keep_nothing))
    peer.socket.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)
