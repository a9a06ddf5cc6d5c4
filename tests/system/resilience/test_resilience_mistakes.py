"""Mistakes in the settings for balancing, health checks, retries, bulkheads and splits."""

import pytest

from support.diagnostics import diagnostics_of

SERVICE = '[services.orders]\nservers = ["127.0.0.1:8081"]\n'
ROUTE = SERVICE + '[routes.a]\npath = "/a"\nservice = "orders"\n'
UNTARGETED = SERVICE + '[routes.a]\npath = "/a"\n'
ARM = 'service = "orders", weight = 1'


def split(*arms):
    return UNTARGETED + "split = [" + ", ".join(f"{{ {keys} }}" for keys in arms) + "]"


def named_arms(count):
    return split(*(f'name = "arm-{number}", {ARM}' for number in range(count)))


# Each mistake is on the last line; the second item must appear in its message.
MISTAKES = {
    "unknown rule": (SERVICE + 'balance = "least_loded"', "least_loaded"),
    "unknown hash key": (SERVICE + 'balance = "hash"\nhash_key = "cokie:sid"', "cokie"),
    "no active requests": (SERVICE + "max_active = 0", "max_active"),
    "affinity as a zone": (SERVICE + 'zone_affinity = "a"', "zone_affinity"),
    "zone as a number": ("[gateway]\nzone = 1", "zone"),
    "empty subset": (SERVICE + "subset = { size = 0 }", "size"),
    "unknown subset key": (SERVICE + "subset = { sise = 2 }", '"size"'),
    "metadata as text": (SERVICE + 'subset = { metadata = "blue" }', "metadata"),
    "bare slow start": (SERVICE + "slow_start = 30", '"30s"'),
    "server of weight 0": ('[services.s]\nservers = [{ address = "127.0.0.1:1", weight = 0 }]', "weight"),
    "unknown server key": ('[services.s]\nservers = [{ address = "127.0.0.1:1", zoen = "a" }]', '"zone"'),
    "check of nothing": (SERVICE + 'health = { interval = "5s" }', "path"),
    "two kinds of check": (SERVICE + 'protocol = "http2"\nhealth = { path = "/h", grpc = true }', "grpc"),
    "relative check path": (SERVICE + 'health = { path = "health" }', "/"),
    "line break in a check path": (SERVICE + r'health = { path = "/h\r\nx: 1" }', "path"),
    "no interval": (SERVICE + 'health = { path = "/h", interval = "0s" }', "interval"),
    "no check timeout": (SERVICE + 'health = { path = "/h", timeout = "0s" }', "timeout"),
    "no rise": (SERVICE + 'health = { path = "/h", rise = 0 }', "rise"),
    "no fall": (SERVICE + 'health = { path = "/h", fall = 0 }', "fall"),
    "unknown health key": (SERVICE + 'health = { path = "/h", intervall = "5s" }', '"interval"'),
    "grpc as a number": (SERVICE + 'protocol = "http2"\nhealth = { grpc = 1 }', "grpc"),
    "long grpc name": (SERVICE + f'protocol = "http2"\nhealth.grpc = "{"x" * 128}"', "127"),
    "too many attempts": (ROUTE + "retry.attempts = 11", "10"),
    "bad retry status": (ROUTE + 'retry.statuses = ["6xx"]', "6xx"),
    "bad retry method": (ROUTE + 'retry.methods = ["GE T"]', "GE T"),
    "negative budget": (ROUTE + "retry.budget_percent = -1", "budget_percent"),
    "bare attempt timeout": (ROUTE + "retry.attempt_timeout = 2", '"2s"'),
    "back-off as a duration": (ROUTE + 'retry.backoff = "25ms"', "backoff"),
    "back-off max below base": (ROUTE + 'retry.backoff = { base = "1s", max = "10ms" }', "max"),
    "unknown back-off key": (ROUTE + 'retry.backoff = { base = "1s", mx = "2s" }', '"max"'),
    "unknown bulkhead": ('[bulkheads.legacy]\nqueue = 1\n' + ROUTE + 'bulkhead = "legcy"', '"legacy"'),
    "bulkhead as a number": (ROUTE + "bulkhead = 100", "bulkhead"),
    "no places": (ROUTE + "bulkhead.max_concurrent = 0", "max_concurrent"),
    "negative queue": ("[bulkheads.legacy]\nqueue = -1", "queue"),
    "unknown bulkhead key": ("[bulkheads.legacy]\nmax_concurent = 5", '"max_concurrent"'),
    "no arms": (split(), "split"),
    "too many arms": (named_arms(33), "32"),
    "arm without a service": (split('name = "canary", weight = 1'), "service"),
    "arm with an unknown service": (split('service = "ordres", weight = 1'), '"orders"'),
    "negative arm weight": (split(ARM, 'name = "b", service = "orders", weight = -1'), "weight"),
    "huge arm weight": (split(ARM, 'name = "b", service = "orders", weight = 10_001'), "weight"),
    "only weights of 0": (split('service = "orders", weight = 0'), "weight"),
    "arms with one name": (split(ARM, ARM + ', metadata = { version = "2" }'), "orders"),
    "unknown arm key": (split(ARM + ', metdata = { version = "2" }'), '"metadata"'),
    "unknown sticky key": (split(ARM) + '\nsticky = "cokie:sid"', "cokie"),
    "sticky without a split": (ROUTE + 'sticky = "cookie:sid"', "split"),
    "split among the defaults": (SERVICE + f"[defaults.routes]\nsplit = [{{ {ARM} }}]", "split"),
}

VALID = {
    "32 arms": named_arms(32),
    "extreme weights": split('service = "orders", weight = 10_000',
                             'name = "b", service = "orders", weight = 0'),
    "ten attempts": ROUTE + "retry.attempts = 10",
    "defaults switched off": (
        '[defaults.services]\nhealth.path = "/h"\n[defaults.routes]\nbulkhead.queue = 1\n'
        'retry.attempt_timeout = "1s"\n' + SERVICE + 'health = false\n[routes.a]\npath = "/a"\n'
        'service = "orders"\nbulkhead = false\nretry = { attempt_timeout = false, budget_percent = false }'),
}


@pytest.mark.parametrize("config, hint", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_once_on_its_line(tmp_path, config, hint):
    errors = diagnostics_of(tmp_path, config)
    assert [error["line"] for error in errors] == [config.count("\n") + 1], errors
    assert hint in errors[0]["message"]


def test_a_split_is_a_routes_only_target(tmp_path):
    [error] = diagnostics_of(tmp_path, split(ARM) + '\nservice = "orders"')
    assert "split" in error["message"] and "service" in error["message"]


@pytest.mark.parametrize("config", VALID.values(), ids=VALID)
def test_the_documented_extremes_are_accepted(tmp_path, config):
    assert diagnostics_of(tmp_path, config) == []


def test_check_makes_no_health_check(tmp_path, scripted):
    config = ROUTE.replace('"127.0.0.1:8081"]', f'"{scripted.address}"]\nhealth.path = "/health"')
    assert diagnostics_of(tmp_path, config) == []
    assert not scripted.has_waiting_connection()
