"""Visits through each filter and plugin. Those that guard must refuse as reliably as they admit."""

import functools
import hmac
import random

from support.codings import ENCODINGS, accepting
from support.guards import forwarded_for, key_of
from support.tokens import bearer, from_now, signer, tampered

from .configuration import ALLOWED_ORIGINS, USERS, WEBHOOK_SECRET
from .orders import KIB, MIB, Order, content
from .visit import Steps, Visit
from .world import FILE_SIZES

CACHED_SIZES = [10, 900, 3 * KIB, 40 * KIB, 200 * KIB, 300 * KIB]
TOKEN_SECONDS = 30 * 24 * 3600


def _sometimes(share: float = 0.2) -> bool:
    return random.random() < share


def _guarded(visit: Visit, route: str, good: dict[str, str], user: str, bad: dict[str, str],
             refusal: int) -> Steps:
    if _sometimes():
        yield from visit.expect_refusal(visit.order(route), bad, refusal)
    else:
        yield from visit.place(visit.order(route, uploads=_sometimes()), good, user)


@functools.lru_cache(maxsize=64)
def _token(user: str) -> str:
    return signer(kid="lasting").token(sub=user, exp=from_now(TOKEN_SECONDS))


def jwt(visit: Visit) -> Steps:
    user = visit.name if _sometimes() else random.choice(USERS)
    bad = signer(kid="unknown").token() if _sometimes() else tampered(_token(user))
    yield from _guarded(visit, "jwt", bearer(_token(user)), user, bearer(bad), 401)


def api_key(visit: Visit) -> Steps:
    user = random.choice(USERS)
    yield from _guarded(visit, "key", key_of(user), user, key_of("nobody"), 401)


def ip_access(visit: Visit) -> Steps:
    yield from _guarded(visit, "office", forwarded_for("10.1.2.3"), "nobody", forwarded_for("10.9.2.3"), 403)


def forward_auth(visit: Visit) -> Steps:
    user = visit.name
    yield from _guarded(visit, "sso", {"authorization": user}, user, {"authorization": "nobody"}, 401)


def cors(visit: Visit) -> Steps:
    origin, order = ALLOWED_ORIGINS.replace("*", visit.name), visit.order("cors")
    if _sometimes():
        asking = {"origin": origin, "access-control-request-method": "PUT"}
        head = yield from visit.fetch(order.path, asking, b"", status=204, method="OPTIONS")
    else:
        head = yield from visit.place(order, {"origin": origin})
    assert head.headers["access-control-allow-origin"] == origin


def rate_limit(visit: Visit) -> Steps:
    """A new key has one request, whether Redis is there or not."""
    order, headers = visit.order("limit"), {"x-user": visit.name}
    yield from visit.place(order, headers, visit.name)
    yield from visit.expect_refusal(order, headers, 429)


def compress(visit: Visit) -> Steps:
    order, encoding = visit.order("compress", most=MIB), random.choice(ENCODINGS)
    head = yield from visit.place(order, accepting(encoding))
    assert order.size <= 2 * KIB or head.headers.get("content-encoding") == encoding, "it is not compressed"


def cache(visit: Visit) -> Steps:
    """Callers share a few URLs, whose bodies differ by a header in Vary and by a cookie that is not."""
    size = random.choice(CACHED_SIZES)
    order = Order("cache", visit.pool, f"shared{size}", size)
    headers = {"x-variant": random.choice("ab")}
    if _sometimes(0.1):
        headers["cookie"] = f"user={visit.name}"
    wanted = order.download("".join(headers.values()))
    if _sometimes():
        headers |= accepting(random.choice(ENCODINGS))
    yield from visit.fetch(order.path, headers, wanted)


def mirror(visit: Visit) -> Steps:
    yield from visit.place(visit.order("mirror", uploads=_sometimes(0.7), most=512 * KIB))


def files(visit: Visit) -> Steps:
    visit.pool = "none"
    size = random.choice(FILE_SIZES)
    path, whole = f"/files/{size}.txt", content(f"file {size}", size)
    if _sometimes(0.4):
        first, last = sorted(random.choices(range(size), k=2))
        yield from visit.fetch(path, {"range": f"bytes={first}-{last}"}, whole[first:last + 1], status=206)
    else:
        yield from visit.fetch(path, {}, whole)


def lua(visit: Visit) -> Steps:
    order = visit.order("lua", uploads=True, most=512 * KIB)
    headers = {"authorization": visit.name, "x-service": visit.pool}
    yield from visit.place(order, headers, visit.name, order.download().upper())


def sqlite_lookup(visit: Visit) -> Steps:
    user = random.choice(USERS)
    yield from _guarded(visit, "sqlite", key_of(user), user, key_of("nobody"), 403)


def webhook_signature(visit: Visit) -> Steps:
    order = visit.order("webhook", uploads=True, most=512 * KIB)
    signature = hmac.new(WEBHOOK_SECRET.encode(), order.upload(), "sha256").hexdigest()
    headers = {"x-hub-signature-256": f"sha256={signature}"}
    if _sometimes():
        yield from visit.expect_refusal(order, headers, 401)
    else:
        yield from visit.place(order, headers)


def stamp(visit: Visit) -> Steps:
    yield from visit.place(visit.order("stamp"))


def gather(visit: Visit) -> Steps:
    """The plugin gives its second fetch only 2 s, so that half may be missing."""
    visit.pool = "http1"
    order = visit.order("gather", most=64 * KIB)
    head = yield from visit.fetch(order.path, {}, None)
    part = order.download()
    assert head.body in [b'{"user":%s,"orders":%s}' % (part, second) for second in (part, b"null")], head
