"""The api_key filter."""

from support.configs import proxy_to
from support.guards import (UNAUTHENTICATED, api_keys, everything_logged, filter_table, guarded, hashed,
                            key_of, uses, verdict)


def test_a_known_key_names_its_caller_and_no_other_passes(gateway, admin, backend, protocol):
    naming = 'request_headers.set.x-partner = "{var:api_key.name}"'
    gateway.start(filter_table("partners", "api_key", api_keys("acme", "zenith")) + admin.table
                  + proxy_to(backend, route=uses("partners") + naming) + '[log]\nlevel = "debug"\n')
    client = gateway.connect(protocol)
    for name in ("acme", "zenith"):
        response = client.get("/", {**key_of(name), "X-Partner": "root"})
        seen = backend.last_request.headers
        assert (seen["x-partner"], seen.get("x-api-key")) == (name, None)
        assert gateway.access.record_of(response)["user"] == name

    wrong = ["key-of-nobody", "key-of-acm", "KEY-OF-ACME", hashed("key-of-acme").strip('"'), "k" * 9000]
    cases = [({}, "missing"), ([*key_of("acme").items()] * 2, "repeated"),
             *(({"X-Api-Key": key}, "unknown_key") for key in wrong)]
    responses = [client.get("/", headers) for headers, _ in cases]
    assert {response.failure for response in responses} == {UNAUTHENTICATED}
    records = [gateway.access.record_of(response) for response in responses]
    assert [(record["filter"], record["reason"], record.get("user")) for record in records] == [
        ("partners", outcome, None) for _, outcome in cases]
    assert len(backend.requests) == 2

    metrics = admin.wait_for(2 + len(cases), "filter_requests_total", filter="partners", type="api_key")
    assert metrics.by("outcome", "filter_requests_total") == {
        "passed": 2, "missing": 1, "repeated": 1, "unknown_key": len(wrong)}
    assert "key-of" not in everything_logged(gateway).lower()


def test_a_key_may_come_in_a_cookie_or_the_query(gateway):
    keys = f"keys.acme = {hashed('key/of+acme')}"
    gateway.start(guarded("cookie", "api_key", keys, 'from = "cookie:key"')
                  + guarded("query", "api_key", keys, 'from = "query:key"'))
    cases = [("/cookie", {"Cookie": "a=1; key=key/of+acme"}, "passed"),
             ("/cookie", {"X-Api-Key": "key/of+acme"}, "missing"),
             ("/query?key=key%2Fof%2Bacme", {}, "passed"),
             ("/query?key=key%2Fof%2Bacme&key=other", {}, "repeated"),
             ("/query?monkey=key%2Fof%2Bacme", {}, "missing")]
    responses = [gateway.get(target, headers) for target, headers, _ in cases]
    assert [verdict(gateway, response) for response in responses] == [outcome for *_, outcome in cases]
    assert gateway.get("/query?key=").failure == UNAUTHENTICATED
    assert "Bacme" not in everything_logged(gateway)


def test_a_key_is_rotated_through_the_file_and_reloads(gateway):
    def write(*keys):
        others = "".join(f"partner-{number} = {hashed(str(number))}\n" for number in range(1000))
        (gateway.folder / "keys.toml").write_text(f"{others}acme = [{', '.join(map(hashed, keys))}]\n")

    def working():
        return [key for key in ("old", "new") if gateway.get("/partners", {"X-Api-Key": key}).status == 200]

    write("old")
    gateway.start(guarded("partners", "api_key", 'keys_file = "keys.toml"'))
    assert working() == ["old"]
    for keys in (["old", "new"], ["new"]):
        write(*keys)
        gateway.reload()
        assert working() == keys
    (gateway.folder / "keys.toml").write_text('acme = "in-the-clear"\n')
    assert not gateway.try_reload()
    assert working() == ["new"]
    assert "in-the-clear" not in everything_logged(gateway)
