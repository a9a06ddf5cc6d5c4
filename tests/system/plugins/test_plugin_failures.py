"""A hook that throws, runs out of time or finds no room fails only its request, and opens no way round."""

import re
import signal

import pytest

from support.configs import HELLO, proxy_to, responder
from support.puppet import CANCELLED, FILTERED, HANDLED, PLUGIN_FAILED, POOL_FULL, ask, puppet, script
from support.waiting import let_time_pass

CONTINUE = 'on_failure = "continue"'
FALLS_BACK = 'fallback = "spare"\n'
GH_POOL_FULL = 4
NO_ROOM = f"fail {GH_POOL_FULL}"


@pytest.fixture
def spare(new_backend):
    return new_backend("spare")


@pytest.mark.parametrize("file", ["parking", "quick"])
@pytest.mark.parametrize("hook", ["request", "response"])
def test_a_hook_that_throws_fails_only_its_request(gateway, control, backend, protocol, file, hook):
    gateway.start(puppet(file=file) + proxy_to(backend, route=FILTERED))
    client = gateway.connect(protocol)
    response = client.get("/", script(**{hook: "throw secret-reason"}))
    assert response.failure == PLUGIN_FAILED and "secret-reason" not in response.text
    assert len(backend.requests) == (hook == "response")
    assert gateway.access.record_of(response)["cause"] == "plugin_failed"
    gateway.events.wait_for("puppet", "secret-reason", response.trace_id)

    for step in ("throw_number", "fail 1", "fail 2", "fail 3", "fail 99", "offload - throw oops"):
        assert client.get("/", script(**{hook: step})).failure == PLUGIN_FAILED, step
    assert client.get("/").text == "backend"
    control.wait_until_all_ended(8)


def test_a_failure_in_on_end_is_logged_and_frees_the_state(gateway, control):
    gateway.start(puppet(request="respond 200", end="throw too-late") + HANDLED)
    response = gateway.get("/")
    assert response.status == 200
    gateway.events.wait_for("puppet", "too-late", response.trace_id)
    control.wait_until_all_ended(1)


def test_earlier_filters_see_the_failure_of_a_later_response_hook(gateway, backend):
    gateway.start(puppet(name="outer", response="status; set_header x-saw @") + puppet(response="throw oops")
                  + proxy_to(backend, route='filters = ["outer", "puppet"]'))
    response = gateway.get("/")
    assert (response.failure, response.headers["x-saw"]) == (PLUGIN_FAILED, "500")


@pytest.mark.parametrize("step", ["sleep 60000", "fetch - {url}/", "offload - block latch"],
                         ids=lambda step: step.split()[0])
@pytest.mark.parametrize("hook", ["request", "response"])
def test_the_timeout_cancels_a_parked_call_and_every_later_one(gateway, scripted, latch, hook, step):
    gateway.start(puppet(timeout="200ms") + responder("all", 'path = "/"', FILTERED))
    steps = f"try {step.format(url=scripted.url)}; try sleep 0; log calls @; respond 200 anyway"
    response = gateway.get("/", script(**{hook: steps}))
    assert response.failure == PLUGIN_FAILED
    calls = gateway.events.wait_for("calls ", response.trace_id).message
    assert calls.endswith(f"{CANCELLED}|{CANCELLED}")


def test_the_timeout_is_for_each_hook(gateway):
    gateway.start(puppet(CONTINUE, timeout="500ms") + responder("all", 'path = "/"', FILTERED))
    response = gateway.get("/", script(response="sleep 60000", end="try sleep 1; log ended @"))
    gateway.events.wait_for("ended ok", response.trace_id)


def test_the_timeout_also_ends_on_end(gateway, control):
    gateway.start(puppet(timeout="100ms", end="sleep 60000") + responder("all", 'path = "/"', FILTERED))
    gateway.get("/")
    control.wait_until_all_ended(1)


@pytest.mark.parametrize("file", ["parking", "quick"])
def test_the_timeout_of_a_hook_that_blocks_takes_effect_when_it_returns(gateway, backend, latch, file):
    gateway.start(puppet(file=file, timeout="50ms") + proxy_to(backend, route=FILTERED))
    exchange = gateway.http1().begin("GET", "/", script("block latch"))
    latch.wait_for()
    let_time_pass(0.15)
    latch.open()
    assert exchange.read_response().failure == PLUGIN_FAILED
    assert backend.requests == []


@pytest.mark.parametrize("step", ["throw oops", "sleep 60000"], ids=["throws", "times out"])
def test_under_continue_a_request_goes_on_with_what_the_hook_had_changed(gateway, backend, protocol, step):
    gateway.start(puppet(CONTINUE, timeout="200ms") + proxy_to(backend, route=FILTERED))
    client, steps = gateway.connect(protocol), f"set_header x-before 1; {step}; set_header x-after 1"
    assert client.get("/", script(steps)).text == "backend"
    sent, response = backend.last_request, client.get("/", script(response=steps))
    assert response.text == "backend"
    for message in (sent, response):
        assert "x-before" in message.headers and "x-after" not in message.headers
    gateway.events.wait_for("puppet", response.trace_id)


@pytest.mark.parametrize("step, failure", [
    ("unauthenticated", (401, "unauthenticated")),
    ("forbidden", (403, "forbidden")),
])
def test_a_refusal_holds_under_continue_and_never_falls_back(gateway, backend, step, failure):
    gateway.start(puppet(CONTINUE) + proxy_to(backend, route=FILTERED + FALLS_BACK) + responder("spare"))
    assert gateway.get("/", script(step)).failure == failure
    assert backend.requests == []
    assert gateway.get("/", script(response=step)).failure == failure


def test_under_continue_a_full_pool_or_a_large_body_is_passed_over(gateway, backend):
    gateway.start(puppet(CONTINUE) + proxy_to(backend, route=FILTERED))
    for step in (NO_ROOM, "body 1"):
        assert gateway.request("POST", "/", script(step), b"whole").text == "backend"
        assert backend.last_request.body == b"whole"


def test_a_failed_guard_may_fall_back_to_a_fixed_answer(gateway, backend):
    gateway.start(puppet(request=NO_ROOM) + proxy_to(backend, route=FILTERED + FALLS_BACK)
                  + responder("spare"))
    response = gateway.get("/")
    record = gateway.access.record_of(response)
    assert (response.text, record["fallback"], record["cause"]) == ("spare", "spare", "pool_full")


@pytest.mark.parametrize("step, failure", [(NO_ROOM, POOL_FULL), ("throw oops", PLUGIN_FAILED)])
@pytest.mark.parametrize("filters", ["[]", '["puppet"]', '["later"]'])
@pytest.mark.parametrize("target", ['url = "{url}"', 'handler = "answers"'], ids=["forwards", "handles"])
def test_a_fallback_without_the_filters_not_yet_passed_is_not_used(gateway, backend, spare, target, filters,
                                                                   step, failure):
    gateway.start(puppet(request=step) + puppet(name="later") + puppet(name="answers", request="respond 200")
                  + proxy_to(backend, route='filters = ["puppet", "later"]\n' + FALLS_BACK)
                  + f"[routes.spare]\n{target.format(url=spare.url)}\nfilters = {filters}\n")
    assert gateway.get("/").failure == failure
    assert backend.requests == spare.requests == []


def test_a_fallback_with_the_failed_guard_must_pass_it(gateway, backend, spare):
    gateway.start(puppet(request=NO_ROOM) + proxy_to(backend, route=FILTERED + FALLS_BACK)
                  + f'[routes.spare]\nurl = "{spare.url}"\n{FILTERED}')
    assert gateway.get("/").failure == POOL_FULL
    assert backend.requests == spare.requests == []


def test_a_fallback_with_the_failed_guard_serves_once_that_lets_it_pass(gateway, control, backend, spare):
    gateway.start(puppet(name="first") + puppet(request=f"once {NO_ROOM}")
                  + proxy_to(backend, route='filters = ["first", "puppet"]\n' + FALLS_BACK)
                  + f'[routes.spare]\nurl = "{spare.url}"\n{FILTERED}')
    assert gateway.get("/").text == "spare"
    control.wait_until_all_ended(1, "first")


@pytest.mark.parametrize("step, cause", [("throw oops", "plugin_failed"), (NO_ROOM, "pool_full"),
                                         ("say nothing", "plugin_failed")])
def test_a_handlers_failure_falls_back_as_a_backends_does(gateway, spare, step, cause):
    gateway.start(puppet(request=step) + HANDLED + FALLS_BACK + f'[routes.spare]\nurl = "{spare.url}"\n')
    response = gateway.get("/")
    assert (response.text, gateway.access.record_of(response)["cause"]) == ("spare", cause)


def test_a_handler_can_be_a_fallback(gateway, refusing):
    gateway.start(puppet() + proxy_to(refusing, route=FALLS_BACK) + '[routes.spare]\nhandler = "puppet"\n')
    assert ask(gateway, "path", "/original") == "/original"


def test_a_drain_waits_for_parked_hooks_and_then_destroys_the_instances(gateway, latch, protocol):
    gateway.start(puppet(end="sleep 20; log ended") + HANDLED + HELLO)
    exchanges = [gateway.connect(protocol).begin("GET", "/", script(f"{step} latch; respond 200 finished"))
                 for step in ("park", "offload - block")]
    latch.wait_for(2)
    gateway.signal(signal.SIGTERM)
    gateway.events.wait_for("draining")
    latch.open()
    assert [exchange.read_response().text for exchange in exchanges] == ["finished"] * 2
    gateway.drop_clients()
    assert gateway.wait_for_exit() == 0
    assert re.findall("ended|destroyed", gateway.events.text()) == ["ended", "ended", "destroyed"]


def test_the_drain_timeout_resumes_parked_hooks_as_cancelled(gateway, scripted, protocol):
    gateway.start(puppet(timeout="5m", end="log ended") + HANDLED + '[gateway]\ndrain_timeout = "100ms"\n')
    for step in ("sleep 300000", f"fetch - {scripted.url}/", "body 9"):
        gateway.connect(protocol).begin_upload("POST", "/", script(f"log parking; try {step}; log woke @"))
    gateway.events.wait_for("parking", count=3)
    gateway.signal(signal.SIGTERM)
    assert gateway.wait_for_exit() == 0
    assert len(gateway.events.matching(f"woke {CANCELLED}")) == len(gateway.events.matching("ended")) == 3


def test_offloaded_work_that_never_ends_does_not_keep_the_process(gateway, latch):
    gateway.start(puppet(request="offload - block latch") + HANDLED + '[gateway]\ndrain_timeout = "100ms"\n')
    gateway.http1().begin("GET", "/")
    latch.wait_for()
    gateway.signal(signal.SIGTERM)
    assert gateway.wait_for_exit() == 0
