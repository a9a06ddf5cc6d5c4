"""A page in headless Chromium calls an API at another origin, through the cors filter."""

import json
import queue
from pathlib import Path

from interop.harness.chromium import browsing
from support.guards import filter_table, uses
from support.servers.backend import answer
from support.tokens import SECRET, bearer, signer

PAGE = Path(__file__).parent / "peers" / "browser" / "cors.html"
BROWSER_TIMEOUT = 90.0


class PageHandler:
    """A backend's behaviour: serves PAGE and its calls, and takes its report."""

    def __init__(self, calls):
        self.reports = queue.Queue()
        self._calls = calls

    def __call__(self, peer, request):
        if request.target == "/calls":
            peer.respond(200, json.dumps(self._calls).encode())
        elif request.target == "/report":
            peer.respond(200)
            self.reports.put(json.loads(request.body))
        else:
            peer.respond(200, PAGE.read_bytes(), {"content-type": "text/html", "set-cookie": "sid=1"})


def test_a_page_sees_what_the_filter_allows_and_no_more(gateway, new_backend, authority, tmp_path):
    def call(path, method="GET", **options):
        return {"url": gateway.https_url + path, "method": method, **options}

    token = bearer(signer("secret").token())
    calls = {
        "write": call("/ours/write", "PUT", headers=token, body="{}"),
        "write again": call("/ours/write", "PUT", headers=token, body="{}"),
        "no token": call("/ours/read"),
        "with credentials": call("/ours/cookie", headers=token, credentials="include"),
        "other method": call("/ours/delete", "DELETE", headers=token),
        "other header": call("/ours/header", headers={**token, "X-Other": "1"}),
        "other origin": call("/theirs/read"),
        "other origin's write": call("/theirs/write", "PUT"),
        "anyone": call("/anyone/write", "PATCH", headers={**token, "X-Other": "1"}),
        "anyone with credentials": call("/anyone/cookie", credentials="include"),
    }
    site = PageHandler(calls)
    page = new_backend("site", site)
    api = new_backend("api", answer(200, b"api", {"Access-Control-Allow-Origin": "*", "X-Hidden": "1"}))
    routes = {"ours": uses("login", "ours"), "theirs": uses("theirs"), "anyone": uses("anyone")}
    gateway.start(
        filter_table("login", "jwt", f'secret = "{SECRET}"')
        + filter_table("ours", "cors", f'origins = "{page.url}"', 'methods = ["GET", "PUT"]',
                       "credentials = true", 'headers = "authorization"', 'expose = "x-trace-id"',
                       'max_age = "1h"')
        + filter_table("theirs", "cors", 'origins = "https://other.test"')
        + filter_table("anyone", "cors", 'origins = "*"')
        + "".join(f'[routes.{name}]\npath = "/{name}/**"\nurl = "{api.url}"\n{filters}'
                  for name, filters in routes.items()))
    with browsing(page.url, authority.localhost, tmp_path):
        seen = site.reports.get(timeout=BROWSER_TIMEOUT)

    assert {name: each["status"] for name, each in seen.items() if each != "blocked"} == {
        "write": 200, "write again": 200, "no token": 401, "with credentials": 200, "anyone": 200}
    assert json.loads(seen["no token"]["text"])["cause"] == "unauthenticated"
    assert "x-trace-id" in seen["write"]["headers"] and "x-hidden" not in seen["write"]["headers"]
    assert api.targets == ["/ours/write", "/ours/write", "/ours/cookie", "/theirs/read", "/anyone/write",
                           "/anyone/cookie"]
    gateway.stop()
    assert len(gateway.access.records(method="OPTIONS", path="/ours/write")) == 1
