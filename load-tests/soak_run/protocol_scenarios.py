"""Transactions that need no filter."""

import random
import time

from support.clients.http2_client import Http2Client
from support.protocol import websocket
from support.protocol.messages import Truncated

from .request_spec import KIB, RequestSpec, any_size, content
from .transaction import ABORTED_SHARE, Aborted, Failed, Steps, Transaction


def download(txn: Transaction) -> Steps:
    yield from txn.send(txn.spec("plain"))


def upload(txn: Transaction) -> Steps:
    yield from txn.send(txn.spec("plain", uploads=True))


def event_stream(txn: Transaction) -> Steps:
    yield from txn.send(txn.spec("plain", most=16 * KIB, mode="events"))


def cut_response(txn: Transaction) -> Steps:
    """The backend breaks off halfway, and the caller must be able to tell."""
    try:
        yield from txn.send(txn.spec("plain", mode="cut"))
    except (Truncated, Failed):
        txn.give_up()
    else:
        raise AssertionError("a response that was cut looks whole")


def tunnel(txn: Transaction) -> Steps:
    txn.request = RequestSpec("plain", txn.service, txn.name, mode="websocket").path
    exchange = txn.exchange = websocket.offer(txn.client, txn.request, txn.trace)
    yield
    txn.read_head(101, 200)
    websocket.expect_accepted(exchange)
    yield from _echo_messages(txn, is_grpc=False)
    txn.closes_http1 = True
    if isinstance(txn.client, Http2Client):
        exchange.finish()


def grpc_stream(txn: Transaction) -> Steps:
    txn.service = random.choice(["h2c", "http2"])
    txn.request = RequestSpec("plain", txn.service, txn.name, mode="grpc").path
    fields = {"content-type": "application/grpc", "te": "trailers", **txn.trace}
    exchange = txn.exchange = txn.client.begin_upload("POST", txn.request, fields)
    yield
    txn.read_head(200)
    yield from _echo_messages(txn, is_grpc=True)
    exchange.finish()
    end = exchange.read_response()
    if end.trailers.get("grpc-status") == "14":
        raise Failed(str(end.trailers))
    assert (end.body, end.trailers["grpc-status"], end.trailers["x-name"]) == (b"", "0", txn.name), end


def _echo_messages(txn: Transaction, is_grpc: bool) -> Steps:
    for number in range(random.randint(1, 8)):
        message = content(f"{txn.name} {number}", any_size(32 * KIB))
        yield from txn.expect_echo(len(message).to_bytes(5, "big") + message if is_grpc else message)
        time.sleep(random.uniform(0, 0.1))
    if random.random() < ABORTED_SHARE:
        raise Aborted
