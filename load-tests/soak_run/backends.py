"""Servers that die and come back, and how they serve an order."""

import contextlib
import random
import socket
import threading
import time
import traceback

from support import websocket
from support.messages import Truncated
from support.server_call import Http1Call, ServerCall
from support.stream_backend import StreamBackend

from .ledger import HUNG, WRONG, Ledger
from .orders import Order, expect_same

PIECES = 8


class MortalOrigin(StreamBackend):
    def die(self) -> None:
        """Refuses connections and breaks those that it has, but keeps its port."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def revive(self) -> None:
        self._listener = self.port.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _dispatch(self, call: ServerCall) -> None:
        super()._dispatch(call)
        self.calls.clear()


def serve(ledger: Ledger, call: ServerCall) -> None:
    target = call.request.target
    try:
        _serve(ledger, call)
        return
    except TimeoutError:
        ledger.report(HUNG, f"The gateway neither went on with nor gave up {call.request}", target)
    except (Truncated, OSError):
        pass
    except Exception:
        ledger.report(WRONG, f"A backend got {call.request}\n{traceback.format_exc()}", target)
    with contextlib.suppress(OSError):
        call.abort()


def _serve(ledger: Ledger, call: ServerCall) -> None:
    headers = call.request.headers
    if call.request.target == "/health":
        call.respond(200)
    elif call.request.target == "/verify":
        user = headers["authorization"]
        call.respond(401 if user == "nobody" else 200, b"", {"x-user": user})
    else:
        order = Order.parse(call.request.target)
        if order.manner == "websocket":
            _echo_tunnel(call)
        elif order.manner == "grpc":
            call.send_head(200, {"content-type": "application/grpc"})
            _echo(call)
            call.finish({"grpc-status": "0", "x-name": order.name})
        else:
            expect_same("the upload", call.read_body(), order.upload())
            if "x-mirror" in headers:
                ledger.count("mirrored requests")
            (_answer_for_cache if order.route == "cache" else _answer)(call, order)


def _answer(call: ServerCall, order: Order) -> None:
    body = order.download()
    fields = {"content-type": "text/event-stream" if order.manner == "events" else "text/plain",
              "x-name": order.name, "x-seen-user": call.request.headers.get("x-user") or "nobody"}
    assert (order.route == "stamp") == ("x-stamp" in call.request.headers), "x-stamp is misplaced"
    if random.random() < 0.1:
        time.sleep(random.uniform(0, 0.1))
    if order.manner == "sized":
        call.respond(200, body, fields)
    elif order.manner == "cut":
        call.send_head(200, random.choice([fields, {**fields, "content-length": str(len(body))}]))
        if half := body[:len(body) // 2]:
            call.send(half)
        time.sleep(random.uniform(0, 0.02))
        call.abort()
    else:
        call.send_head(200, fields)
        step = len(body) // PIECES + 1
        for start in range(0, len(body), step):
            call.send(body[start:start + step])
            if order.manner == "events":
                time.sleep(random.uniform(0, 0.2))
        call.finish()


def _answer_for_cache(call: ServerCall, order: Order) -> None:
    headers = call.request.headers
    variant = headers["x-variant"] + (headers.get("cookie") or "")
    tag = f'"{order.name}-{variant}"'
    fields = {"cache-control": "max-age=10", "vary": "x-variant", "etag": tag, "content-type": "text/plain"}
    time.sleep(random.uniform(0, 0.1))
    if headers.get("if-none-match") == tag:
        call.send_head(304, fields, end=True)
    else:
        call.respond(200, order.download(variant), fields)


def _echo(call: ServerCall) -> None:
    for piece in iter(call.read_some, b""):
        call.send(piece)


def _echo_tunnel(call: ServerCall) -> None:
    websocket.accept(call)
    _echo(call)
    if isinstance(call, Http1Call):
        call.peer.close()
        call.released.set()
    else:
        call.finish()
