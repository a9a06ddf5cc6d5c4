"""Traffic keeps flowing when a log cannot be written."""

from support.binary import SANITIZED
from support.configs import HELLO, proxy_to
from support.log_pipe import StalledPipe
from support.programs import h2load_successes
from support.resources import MIB, resident_bytes
from support.waiting import wait_until

BATCH = 5000


def send_batch_of_long_records(gateway):
    url = f"{gateway.http_url}/hello/{'x' * 2000}"
    assert h2load_successes(url, BATCH, "--h1", "--clients", "2", "-m", "8") == BATCH


def test_an_unread_access_log_drops_and_counts_lines_in_bounded_memory(gateway):
    pipe = StalledPipe()
    try:
        gateway.start(HELLO, stdout=pipe.write_end)
        wait_until(lambda: send_batch_of_long_records(gateway) or gateway.events.matching("lines dropped"),
                   "the log queue to overflow", timeout=60)
        when_full = resident_bytes(gateway.process.pid)
        for _ in range(3):
            send_batch_of_long_records(gateway)
        assert SANITIZED or resident_bytes(gateway.process.pid) - when_full < 8 * MIB
    finally:
        pipe.resume_into(gateway.access.path)

    warning = gateway.events.wait_for("log lines dropped")
    assert warning.level == "WARN"
    assert any(character.isdigit() for character in warning.message)
    wait_until(lambda: gateway.get("/hello/again") and "/hello/again" in gateway.access.text(),
               "records to flow again")


def test_an_unread_event_log_does_not_stall_requests(gateway, refusing):
    pipe = StalledPipe()
    try:
        gateway.launch(proxy_to(refusing, route="breaker = false") + HELLO, stderr=pipe.write_end)
        gateway.wait_until_serving("/hello")
        client = gateway.http1()
        assert {client.get("/").cause for _ in range(300)} == {"connect_refused"}
        assert client.get("/hello").status == 200
    finally:
        pipe.resume_into(gateway.stderr.path)


def test_an_unread_log_does_not_prevent_stopping(gateway):
    pipe = StalledPipe()
    try:
        gateway.start(HELLO, stdout=pipe.write_end)
        send_batch_of_long_records(gateway)
        gateway.process.terminate()
        assert gateway.wait_for_exit() == 0
    finally:
        pipe.close()


def test_a_log_reader_that_goes_away_does_not_end_the_gateway(gateway):
    pipe = StalledPipe()
    gateway.start(HELLO, stdout=pipe.write_end)
    pipe.close()
    send_batch_of_long_records(gateway)
    assert gateway.get("/hello").status == 200


def test_a_full_disk_does_not_stop_traffic(gateway):
    with open("/dev/full", "wb") as full:
        gateway.start(HELLO, stdout=full.fileno())
    send_batch_of_long_records(gateway)
    assert gateway.get("/hello").status == 200
