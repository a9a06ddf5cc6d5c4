"""An HTTP/2 connection without streams gives memory back, and is none the worse for it."""

import os

import pytest

from support.configs import HELLO
from support.resources import resident_bytes
from support.waiting import wait_until

PAGE = os.sysconf("SC_PAGE_SIZE")


@pytest.mark.skipif(PAGE != 4096, reason="the buffer fills no larger page")
def test_its_frame_buffer_is_given_back_and_used_again(gateway):
    gateway.start(HELLO)
    clients = [gateway.h2c() for _ in range(200)]
    for _ in range(2):
        # A head that is answered makes each connection touch its buffer.
        busy = 0
        for client in clients:
            assert client.request("GET", "/hello").status == 200
            busy = max(busy, resident_bytes(gateway.process.pid))
        wait_until(lambda: resident_bytes(gateway.process.pid) < busy - 20 * PAGE, "pages to be given back")
