"""Transactions through each filter and plugin. Those that guard must refuse as reliably as they admit."""

import functools
import hmac
import random

from support.guards import forwarded_for, key_of
from support.protocol.codings import ENCODINGS, accepting
from support.tokens import bearer, from_now, signer, tampered

from .configuration import ALLOWED_ORIGINS, USERS, WEBHOOK_SECRET
from .deployment import FILE_SIZES
from .request_spec import KIB, MIB, RequestSpec, content
from .transaction import Steps, Transaction

CACHED_SIZES = [10, 900, 3 * KIB, 40 * KIB, 200 * KIB, 300 * KIB]
TOKEN_SECONDS = 30 * 24 * 3600


def _sometimes(share: float = 0.2) -> bool:
    return random.random() < share


def _guarded(txn: Transaction, route: str, good: dict[str, str], user: str, bad: dict[str, str],
             refusal: int) -> Steps:
    if _sometimes():
        yield from txn.expect_refusal(txn.spec(route), bad, refusal)
    else:
        yield from txn.send(txn.spec(route, uploads=_sometimes()), good, user)


@functools.lru_cache(maxsize=64)
def _token(user: str) -> str:
    return signer(kid="lasting").token(sub=user, exp=from_now(TOKEN_SECONDS))


def jwt(txn: Transaction) -> Steps:
    user = txn.name if _sometimes() else random.choice(USERS)
    bad = signer(kid="unknown").token() if _sometimes() else tampered(_token(user))
    yield from _guarded(txn, "jwt", bearer(_token(user)), user, bearer(bad), 401)


def api_key(txn: Transaction) -> Steps:
    user = random.choice(USERS)
    yield from _guarded(txn, "key", key_of(user), user, key_of("nobody"), 401)


def ip_access(txn: Transaction) -> Steps:
    yield from _guarded(txn, "office", forwarded_for("10.1.2.3"), "nobody", forwarded_for("10.9.2.3"), 403)


def forward_auth(txn: Transaction) -> Steps:
    user = txn.name
    yield from _guarded(txn, "sso", {"authorization": user}, user, {"authorization": "nobody"}, 401)


def cors(txn: Transaction) -> Steps:
    origin, spec = ALLOWED_ORIGINS.replace("*", txn.name), txn.spec("cors")
    if _sometimes():
        asking = {"origin": origin, "access-control-request-method": "PUT"}
        head = yield from txn.fetch(spec.path, asking, b"", status=204, method="OPTIONS")
    else:
        head = yield from txn.send(spec, {"origin": origin})
    assert head.headers["access-control-allow-origin"] == origin


def rate_limit(txn: Transaction) -> Steps:
    """A new key has one request, whether Redis is there or not."""
    spec, headers = txn.spec("limit"), {"x-caller": txn.name}
    yield from txn.send(spec, headers)
    yield from txn.expect_refusal(spec, headers, 429)


def compress(txn: Transaction) -> Steps:
    spec, encoding = txn.spec("compress", most=MIB), random.choice(ENCODINGS)
    head = yield from txn.send(spec, accepting(encoding))
    assert spec.size <= 2 * KIB or head.headers.get("content-encoding") == encoding, "it is not compressed"


def cache(txn: Transaction) -> Steps:
    """Callers share a few URLs, whose bodies differ by a header in Vary and by a cookie that is not."""
    size = random.choice(CACHED_SIZES)
    spec = RequestSpec("cache", txn.service, f"shared{size}", size)
    headers = {"x-variant": random.choice("ab")}
    if _sometimes(0.1):
        headers["cookie"] = f"user={txn.name}"
    wanted = spec.download("".join(headers.values()))
    if _sometimes():
        headers |= accepting(random.choice(ENCODINGS))
    yield from txn.fetch(spec.path, headers, wanted)


def mirror(txn: Transaction) -> Steps:
    yield from txn.send(txn.spec("mirror", uploads=_sometimes(0.7), most=512 * KIB))


def files(txn: Transaction) -> Steps:
    txn.service = "none"
    size = random.choice(FILE_SIZES)
    path, whole = f"/files/{size}.txt", content(f"file {size}", size)
    if _sometimes(0.4):
        first, last = sorted(random.choices(range(size), k=2))
        yield from txn.fetch(path, {"range": f"bytes={first}-{last}"}, whole[first:last + 1], status=206)
    else:
        yield from txn.fetch(path, {}, whole)


def lua(txn: Transaction) -> Steps:
    spec = txn.spec("lua", uploads=True, most=512 * KIB)
    headers = {"authorization": txn.name, "x-service": txn.service}
    yield from txn.send(spec, headers, txn.name, spec.download().upper())


def sqlite_lookup(txn: Transaction) -> Steps:
    user = random.choice(USERS)
    yield from _guarded(txn, "sqlite", key_of(user), user, key_of("nobody"), 403)


def webhook_signature(txn: Transaction) -> Steps:
    spec = txn.spec("webhook", uploads=True, most=512 * KIB)
    signature = hmac.new(WEBHOOK_SECRET.encode(), spec.upload(), "sha256").hexdigest()
    headers = {"x-hub-signature-256": f"sha256={signature}"}
    if _sometimes():
        yield from txn.expect_refusal(spec, headers, 401)
    else:
        yield from txn.send(spec, headers)


def stamp(txn: Transaction) -> Steps:
    yield from txn.send(txn.spec("stamp"))


def gather(txn: Transaction) -> Steps:
    """The plugin gives its second fetch only 2 s, so that half may be missing."""
    txn.service = "http1"
    spec = txn.spec("gather", most=64 * KIB)
    head = yield from txn.fetch(spec.path, {}, None)
    part = spec.download()
    assert head.body in [b'{"user":%s,"orders":%s}' % (part, second) for second in (part, b"null")], head
