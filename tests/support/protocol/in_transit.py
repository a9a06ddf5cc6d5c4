"""Bytes that have left one end of a loopback connection and have not been read at the other."""

import socket
from pathlib import Path

from support.protocol.buffered_socket import BufferedSocket

IP_MINTTL = 21


def bytes_in_the_kernel(peer: BufferedSocket) -> int:
    """What has been written to this backend's connection and not read by it."""
    ends = {f":{address[1]:04X}" for address in (peer.socket.getsockname(), peer.socket.getpeername())}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    queues = [row[4] for row in rows if {row[1][-5:], row[2][-5:]} == ends]
    return sum(int(queue, 16) for pair in queues for queue in pair.split(":"))


def stop_arrivals(peer: BufferedSocket) -> None:
    """From now on, what is sent to this socket stays unacknowledged, as if it were still on its way."""
    # No packet has so high a TTL, so the kernel drops each. A socket filter would need privileges.
    peer.socket.setsockopt(socket.IPPROTO_IP, IP_MINTTL, 255)
