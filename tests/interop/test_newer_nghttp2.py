"""The daemon on an nghttp2 with a limit on "glitches", which Debian's does not have yet."""

from pathlib import Path

import pytest

from interop.harness import conda_forge
from support.clients.cancelled_downloads import assert_cancelled_downloads_spare_their_neighbour
from support.configs import HELLO, proxy_to
from support.protocol.http2_frames import ENHANCE_YOUR_CALM, FrameClient, frame
from support.servers.frame_backend import HTTP2

UNASSIGNED_TYPE = 0xBB


@pytest.fixture(params=["1.67.0", "1.68.1"])
def started(request, gateway, scripted, tmp_path_factory):
    prefix = Path(__file__).parent / "peers" / "nghttp2" / "target" / request.param
    library = prefix / "lib" / "libnghttp2.so.14"
    conda_forge.install(f"libnghttp2={request.param}", prefix, library)
    # The prefix has other libraries too, which are not wanted.
    folder = tmp_path_factory.mktemp("library")
    (folder / library.name).symlink_to(library)
    gateway.start(proxy_to(scripted, service=HTTP2) + HELLO, env={"LD_LIBRARY_PATH": str(folder)})
    assert str(library.resolve()) in Path(f"/proc/{gateway.process.pid}/maps").read_text()
    return gateway


def test_cancelled_downloads_leave_a_shared_connection_open(started, scripted):
    assert_cancelled_downloads_spare_their_neighbour(started, scripted)


def test_only_the_flood_guard_sends_a_client_away(started):
    client = FrameClient(started)
    assert client.send_and_catch_up(frame(UNASSIGNED_TYPE) * 3000)
    assert not client.send_and_catch_up(frame(UNASSIGNED_TYPE) * 20_000)
    assert client.goaway_codes == [ENHANCE_YOUR_CALM]
