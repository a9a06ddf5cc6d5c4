"""Visits that need no filter."""

import random
import time

from support import websocket
from support.http2_client import Http2Client
from support.messages import Truncated

from .orders import KIB, Order, any_size, content
from .visit import ABORTED_SHARE, Aborted, Failed, Steps, Visit


def download(visit: Visit) -> Steps:
    yield from visit.place(visit.order("plain"))


def upload(visit: Visit) -> Steps:
    yield from visit.place(visit.order("plain", uploads=True))


def event_stream(visit: Visit) -> Steps:
    yield from visit.place(visit.order("plain", most=16 * KIB, manner="events"))


def cut_response(visit: Visit) -> Steps:
    """The backend breaks off halfway, and the caller must be able to tell."""
    try:
        yield from visit.place(visit.order("plain", manner="cut"))
    except (Truncated, Failed):
        visit.give_up()
    else:
        raise AssertionError("a response that was cut looks whole")


def tunnel(visit: Visit) -> Steps:
    visit.request = Order("plain", visit.pool, visit.name, manner="websocket").path
    exchange = visit.exchange = websocket.offer(visit.client, visit.request, visit.trace)
    yield
    visit.read_head(101, 200)
    websocket.expect_accepted(exchange)
    yield from _converse(visit, is_grpc=False)
    visit.spoils_http1 = True
    if isinstance(visit.client, Http2Client):
        exchange.finish()


def grpc_stream(visit: Visit) -> Steps:
    visit.pool = random.choice(["h2c", "http2"])
    visit.request = Order("plain", visit.pool, visit.name, manner="grpc").path
    fields = {"content-type": "application/grpc", "te": "trailers", **visit.trace}
    exchange = visit.exchange = visit.client.begin_upload("POST", visit.request, fields)
    yield
    visit.read_head(200)
    yield from _converse(visit, is_grpc=True)
    exchange.finish()
    end = exchange.read_response()
    if end.trailers.get("grpc-status") == "14":
        raise Failed(str(end.trailers))
    assert (end.body, end.trailers["grpc-status"], end.trailers["x-name"]) == (b"", "0", visit.name), end


def _converse(visit: Visit, is_grpc: bool) -> Steps:
    for number in range(random.randint(1, 8)):
        message = content(f"{visit.name} {number}", any_size(32 * KIB))
        yield from visit.expect_echo(len(message).to_bytes(5, "big") + message if is_grpc else message)
        time.sleep(random.uniform(0, 0.1))
    if random.random() < ABORTED_SHARE:
        raise Aborted
