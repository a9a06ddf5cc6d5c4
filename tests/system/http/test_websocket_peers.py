"""WebSocket between the client and the server of python3-websockets."""

import asyncio
import random

import pytest
import websockets
from websockets.frames import Close, Opcode
from websockets.uri import parse_uri

from support.certificates import client_context, server_context
from support.protocol import websocket
from support.waiting import TIMEOUT

try:
    from websockets.client import ClientProtocol
    from websockets.protocol import OPEN
except ImportError:  # before version 11
    from websockets.client import ClientConnection as ClientProtocol
    from websockets.connection import OPEN

LARGE = random.Random(1).randbytes(900_000)


async def echo_until_told_to_close(socket):
    async for message in socket:
        if message == "close":
            await socket.close(4008, "policy: déconnecté")
        else:
            await socket.send(message)


def run_with_server(gateway, authority, scheme, scenario):
    async def run():
        tls = server_context(authority.localhost, ["http/1.1"]) if scheme == "wss" else None
        async with websockets.serve(echo_until_told_to_close, "127.0.0.1", 0, ssl=tls, subprotocols=["chat"],
                                    close_timeout=1) as server:
            defaults = f'[defaults.services]\ntls.ca = "{authority.root}"\n' if tls else ""
            port = server.sockets[0].getsockname()[1]
            gateway.start(f'{defaults}[routes.all]\npath = "/**"\nurl = "{scheme}://127.0.0.1:{port}"\n')
            await asyncio.wait_for(scenario(), TIMEOUT)

    asyncio.run(run())


@pytest.mark.parametrize("front", ["ws", "wss"])
@pytest.mark.parametrize("behind", ["ws", "wss"])
def test_messages_pings_and_the_close_code_arrive_intact(gateway, authority, front, behind):
    async def scenario():
        port, tls = gateway.http_port, None
        if front == "wss":
            port, tls = gateway.https_port, client_context(authority.root)
        async with websockets.connect(f"{front}://{port.address}/", ssl=tls, subprotocols=["chat"]) as socket:
            assert socket.subprotocol == "chat"
            extensions = getattr(socket, "protocol", socket).extensions  # version 14 moved them
            assert [extension.name for extension in extensions] == ["permessage-deflate"]
            for message in ("héllo", b"", LARGE):
                await socket.send(message)
                assert await socket.recv() == message
            await socket.send(["frag", "ments"])
            assert await socket.recv() == "fragments"
            await (await socket.ping())
            await socket.send("close")
            await socket.wait_closed()
            assert (socket.close_code, socket.close_reason) == (4008, "policy: déconnecté")

    run_with_server(gateway, authority, behind, scenario)


@pytest.mark.parametrize("behind", ["ws", "wss"])
def test_an_http2_client_talks_to_an_http1_server(gateway, authority, behind):
    def talk():
        tunnel = websocket.offer(gateway.http2(), headers={"sec-websocket-protocol": "chat"})
        websocket.expect_accepted(tunnel)
        framing = ClientProtocol(parse_uri("ws://localhost/"), state=OPEN)

        def next_frame():
            tunnel.send(b"".join(framing.data_to_send()))
            while not (frames := framing.events_received()):
                piece = tunnel.read_some()
                assert piece, "the tunnel ended"
                framing.receive_data(piece)
            return frames[0]

        framing.send_binary(LARGE)
        assert next_frame().data == LARGE
        framing.send_text(b"close")
        frame = next_frame()
        assert (frame.opcode, Close.parse(frame.data)) == (Opcode.CLOSE, Close(4008, "policy: déconnecté"))
        tunnel.send(b"".join(framing.data_to_send()))
        assert tunnel.read_some() == b""
        tunnel.finish()

    run_with_server(gateway, authority, behind, lambda: asyncio.to_thread(talk))
