"""Servers that die and come back, and how they serve a request."""

import contextlib
import random
import socket
import threading
import time
import traceback

from support.protocol import websocket
from support.protocol.messages import Truncated
from support.servers.server_call import Http1Call, ServerCall
from support.servers.stream_backend import StreamBackend

from .recorder import HUNG, WRONG, Recorder
from .request_spec import RequestSpec, expect_same

PIECES = 8


class RestartableBackend(StreamBackend):
    def kill(self) -> None:
        """Refuses connections and breaks those that it has, but keeps its port."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def restart(self) -> None:
        self._listener = self.port.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _dispatch(self, call: ServerCall) -> None:
        super()._dispatch(call)
        self.calls.clear()


def serve(recorder: Recorder, call: ServerCall) -> None:
    target = call.request.target
    try:
        _serve(recorder, call)
        return
    except TimeoutError:
        recorder.report(HUNG, f"The gateway neither went on with nor gave up {call.request}", target)
    except (Truncated, OSError):
        pass
    except Exception:
        recorder.report(WRONG, f"A backend got {call.request}\n{traceback.format_exc()}", target)
    with contextlib.suppress(OSError):
        call.abort()


def _serve(recorder: Recorder, call: ServerCall) -> None:
    headers = call.request.headers
    if call.request.target == "/health":
        call.respond(200)
    elif call.request.target == "/verify":
        user = headers["authorization"]
        call.respond(401 if user == "nobody" else 200, b"", {"x-user": user})
    else:
        spec = RequestSpec.parse(call.request.target)
        if spec.mode == "websocket":
            _echo_tunnel(call)
        elif spec.mode == "grpc":
            call.send_head(200, {"content-type": "application/grpc"})
            _echo(call)
            call.finish({"grpc-status": "0", "x-name": spec.name})
        else:
            expect_same("the upload", call.read_body(), spec.upload())
            if "x-mirror" in headers:
                recorder.count("mirrored requests")
            (_answer_for_cache if spec.route == "cache" else _answer)(call, spec)


def _answer(call: ServerCall, spec: RequestSpec) -> None:
    body = spec.download()
    fields = {"content-type": "text/event-stream" if spec.mode == "events" else "text/plain",
              "x-name": spec.name, "x-seen-user": call.request.headers.get("x-user") or "nobody"}
    assert (spec.route == "stamp") == ("x-stamp" in call.request.headers), "x-stamp is misplaced"
    if random.random() < 0.1:
        time.sleep(random.uniform(0, 0.1))
    if spec.mode == "sized":
        call.respond(200, body, fields)
    elif spec.mode == "cut":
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
            if spec.mode == "events":
                time.sleep(random.uniform(0, 0.2))
        call.finish()


def _answer_for_cache(call: ServerCall, spec: RequestSpec) -> None:
    headers = call.request.headers
    variant = headers["x-variant"] + (headers.get("cookie") or "")
    tag = f'"{spec.name}-{variant}"'
    fields = {"cache-control": "max-age=10", "vary": "x-variant", "etag": tag, "content-type": "text/plain"}
    time.sleep(random.uniform(0, 0.1))
    if headers.get("if-none-match") == tag:
        call.send_head(304, fields, end=True)
    else:
        call.respond(200, spec.download(variant), fields)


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
