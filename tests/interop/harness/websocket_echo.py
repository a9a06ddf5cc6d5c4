"""A python3-websockets server, on a thread of its own, that sends every message back."""

import asyncio
import contextlib
import threading

import websockets

from support.ports import Port
from support.waiting import TIMEOUT


class WebSocketEcho:
    def __init__(self) -> None:
        self.port = Port()
        self.close_codes: list[int] = []
        self._listener = self.port.listen()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(TIMEOUT)
        self.port.close()

    async def _serve(self) -> None:
        # Without compression, a large message stays larger than a flow-control window.
        async with websockets.serve(self._echo, sock=self._listener, subprotocols=["echo"], max_size=None,
                                    compression=None):
            await asyncio.to_thread(self._stopping.wait)

    async def _echo(self, socket) -> None:
        with contextlib.suppress(websockets.ConnectionClosed):
            async for message in socket:
                await socket.send(message)
        await socket.wait_closed()
        self.close_codes.append(socket.close_code)
