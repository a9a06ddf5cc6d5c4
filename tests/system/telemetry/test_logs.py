"""What the access log and the event log hold, and where they go."""

import json
import signal
from datetime import datetime, timezone

import pytest

from support.binary import run_gatehouse
from support.configs import HELLO, proxy_to
from support.logs import TEXT_EVENT, AccessLog, EventLog
from support.programs import h2load_successes
from support.servers.backend import answer, reset_connection
from support.waiting import let_time_pass
from support.waiting import wait_until


@pytest.mark.parametrize("client, name", [("http1", "HTTP/1.1"), ("http2", "HTTP/2")])
def test_an_access_record_describes_the_exchange(gateway, backend, client, name):
    gateway.start(proxy_to(backend))
    record = gateway.access.record_of(gateway.connect(client).request("POST", "/a%20b?x=1", body=b"data"))
    expected = {"client": "127.0.0.1", "protocol": name, "method": "POST", "host": "localhost",
                "path": "/a%20b", "status": 200, "route": "all", "service": "app", "server": backend.address,
                "bytes_in": len("data"), "bytes_out": len("backend")}
    assert {key: record[key] for key in expected} == expected
    assert len(record["span_id"]) == 16
    assert abs(datetime.now(timezone.utc) - datetime.fromisoformat(record["time"])).total_seconds() < 60
    assert [record.get(key) for key in ("cause", "fallback")] == [None, None]


def test_fields_that_do_not_apply_are_null(gateway):
    gateway.start(HELLO)
    record = gateway.access.record_of(gateway.get("/unrouted"))
    assert [record[key] for key in ("route", "service", "server")] == [None] * 3


def test_an_attempt_that_failed_by_its_status_is_logged_with_it(gateway, backend):
    turns = [answer(503), reset_connection, answer(502), answer(200)]
    backend.behaviour = lambda peer, request: turns.pop(0)(peer, request)
    gateway.start(proxy_to(backend, route='retry = { attempts = 4, statuses = [502, 503] }'))
    response = gateway.get("/")
    assert response.status == 200
    attempts = gateway.access.record_of(response)["attempts"]
    assert [(attempt.get("cause"), attempt.get("status")) for attempt in attempts] == [
        ("upstream_status", 503), ("upstream_reset", None), ("upstream_status", 502), (None, None)]
    for failure in ("upstream_status 503", "upstream_reset", "upstream_status 502"):
        gateway.events.wait_for(response.trace_id, f"{failure} at server {backend.address}")


def test_the_duration_runs_to_the_last_byte(gateway, scripted):
    gateway.start(proxy_to(scripted))
    exchange = gateway.http1().begin("GET", "/")
    peer = scripted.accept_request()
    peer.begin_chunked()
    let_time_pass(0.3)
    peer.end_chunks()
    assert gateway.access.record_of(exchange.read_response())["duration_ms"] > 250


def test_query_values_and_credentials_are_forwarded_but_not_logged(gateway, backend):
    gateway.start(proxy_to(backend) + '[log]\nlevel = "debug"\n')
    response = gateway.get("/?access_token=sesame&page=2", {"Authorization": "sesame", "Cookie": "a=sesame"})
    assert gateway.access.record_of(response)["query"] == "access_token=***&page=***"
    assert backend.targets == ["/?access_token=sesame&page=2"]
    gateway.stop()
    assert "sesame" not in gateway.access.text() + gateway.events.text()


@pytest.mark.parametrize("form", ["json", "text"])
def test_path_parameters_are_forwarded_but_not_reported(gateway, backend, refusing, admin, collector, form):
    gateway.start(proxy_to(backend) + f'[log]\nlevel = "debug"\naccess_format = "{form}"\n'
                  + admin.table + collector.table()
                  + f'[routes.cart]\npath = "/cart/**"\nretry = false\nurl = "http://{refusing.address}"\n')
    gateway.get("/shop;jsessionid=sesame")
    assert backend.targets == ["/shop;jsessionid=sesame"]
    failed = gateway.get("/cart;jsessionid=sesame/7;sesame")
    masked = "/cart;jsessionid=***/7;***"
    assert masked in collector.trace(failed.trace_id)[0]["tags"].values()
    wait_until(lambda: masked in admin.get("/api/failures").text, "the failure to be listed")
    gateway.stop()
    assert masked in gateway.access.text() and "sesame" not in gateway.access.text() + gateway.events.text()


def test_query_values_are_logged_when_asked_for(gateway):
    gateway.start(HELLO + "[log]\naccess_query_values = true\n")
    record = gateway.access.record_of(gateway.get("/hello;v=1?page=2"))
    assert (record["path"], record["query"]) == ("/hello;v=1", "page=2")


def test_quotes_in_a_path_cannot_break_a_record(gateway):
    gateway.start(HELLO)
    path = '/hello/","status":"\\'
    response = gateway.get(path)
    record = gateway.access.record_of(response)
    assert (record["path"], record["status"]) == (path, response.status)


@pytest.mark.parametrize("start", [b"GET /\xff\x1b", b"G\xffT /"], ids=["target", "method"])
def test_a_refused_request_still_makes_a_valid_record(gateway, start):
    gateway.start(HELLO)
    response = gateway.http1().request_raw(start + b" HTTP/1.1\r\nHost: \xfe\r\n\r\n")
    gateway.access.record_of(response)
    assert json.loads(gateway.access.path.read_bytes())["status"] == 400


def test_every_request_of_every_worker_is_logged_once(gateway):
    gateway.start(HELLO + "[gateway]\nworkers = 2\n")
    assert h2load_successes(f"{gateway.https_url}/hello", 2000, "--clients", "4", "-m", "8") == 2000
    gateway.stop()
    traces = [record["trace_id"] for record in gateway.access.records()]
    assert (len(traces), len(set(traces))) == (2000, 2000)


def test_the_access_log_can_be_text(gateway):
    gateway.start(HELLO + '[log]\naccess_format = "text"\n')
    line = gateway.access.wait_for_line(gateway.get("/hello?token=sesame").trace_id)
    assert not line.startswith("{")
    assert all(part in line for part in ("127.0.0.1", "GET", "/hello", "200"))
    assert "sesame" not in line


def test_the_access_log_can_be_off(gateway):
    gateway.start(HELLO + '[log]\naccess = "off"\n')
    assert gateway.get("/hello").status == 200
    gateway.stop()
    assert gateway.access.text() == ""


def test_text_events_have_the_layout_that_sleuth_uses(gateway, refusing):
    gateway.start(proxy_to(refusing) + '[gateway]\nname = "edge"\n')
    record = gateway.access.record_of(gateway.get("/"))
    failure = TEXT_EVENT.fullmatch(gateway.events.wait_for("connect_refused").line)
    assert failure.group("name", "trace_id", "span_id", "pid") == (
        "edge", record["trace_id"], record["span_id"], str(gateway.process.pid))
    assert [line for line in gateway.events.lines() if not TEXT_EVENT.fullmatch(line)] == []


def test_events_can_be_json(gateway, refusing):
    gateway.start(proxy_to(refusing) + '[log]\nformat = "json"\n')
    record = gateway.access.record_of(gateway.get("/"))
    failure = json.loads(gateway.events.wait_for("connect_refused").line)
    assert (failure["trace_id"], failure["span_id"]) == (record["trace_id"], record["span_id"])
    for line in gateway.events.lines():
        assert {"time", "level", "message", "thread"} <= set(json.loads(line))


def test_a_line_outside_a_request_has_no_trace_id(gateway, refusing):
    gateway.start(proxy_to(refusing))
    gateway.get("/")
    gateway.reload()
    assert gateway.events.wait_for("configuration reloaded").trace_id == ""


def test_the_level_leaves_out_lesser_events(gateway, refusing):
    gateway.launch(proxy_to(refusing) + HELLO + '[log]\nlevel = "warn"\n')
    gateway.wait_until_serving("/hello")
    gateway.get("/")
    gateway.stop()
    assert {event.level for event in gateway.events.matching()} == {"WARN"}


def test_log_files_are_appended_to(gateway):
    gateway.events = EventLog(gateway.folder / "events.log")
    access = AccessLog(gateway.folder / "access.log")
    access.path.write_text('{"path": "/earlier"}\n')
    gateway.start(HELLO + '[log]\noutput = "events.log"\naccess = "access.log"\n')
    access.record_of(gateway.get("/hello"))
    assert [record["path"] for record in access.records()] == ["/earlier", "/hello"]
    assert gateway.stderr.text() + gateway.access.text() == ""


def test_sigusr1_reopens_rotated_files(gateway):
    gateway.events = EventLog(gateway.folder / "events.log")
    access = AccessLog(gateway.folder / "access.log")
    gateway.start(HELLO + '[log]\noutput = "events.log"\naccess = "access.log"\n')
    access.record_of(gateway.get("/hello/before"))
    rotated = AccessLog(access.path.rename(gateway.folder / "access.log.1"))
    gateway.events.path.rename(gateway.folder / "events.log.1")

    gateway.signal(signal.SIGUSR1)
    gateway.events.wait_for("logs reopened")
    access.record_of(gateway.get("/hello/after"))
    assert [record["path"] for record in rotated.records()] == ["/hello/before"]
    assert [record["path"] for record in access.records()] == ["/hello/after"]


def test_a_log_file_that_cannot_be_opened_is_named_at_start(gateway):
    gateway.write_config(HELLO + '[log]\naccess = "absent/folder/access.log"\n')
    result = run_gatehouse(gateway.folder, "run", "--config", gateway.config_path)
    assert result.returncode == 1
    assert "absent/folder/access.log" in result.stderr
