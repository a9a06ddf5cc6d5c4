"""Measures the filters that a public API puts on every request, and a hit in the cache."""

import time
from dataclasses import replace

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .. import added_cost, pacer, request_cost
from ..bench import Bench
from ..findings import Finding, require
from ..proxies import GATEHOUSE, PROXIES
from ..testbed import filled_config
from ..workloads import H1, TARGET
from . import ranking

USERS = 1000
ISSUER = "https://id.example.com"
SITE = "https://shop.example.com"
CACHE_HITS = replace(H1, name="cache-hit", detail="a cache hit", features=("cache", "counted"), goal=1.0)


def measure_guards(bench: Bench) -> list[Finding]:
    key = rsa.generate_private_key(65537, 2048)
    public_key = bench.testbed.folder / "issuer.pem"
    public_key.write_bytes(key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo))
    tables = filled_config("guards.toml", public_key=public_key, issuer=ISSUER, site=SITE)
    guarded = replace(GATEHOUSE, name="jwt, cors and rate_limit", more_config=tables)
    with bench.testbed.backend() as backend_port, bench.testbed.proxy(guarded, backend_port) as running:
        require(pacer.probe(running.plain_port).status == 401, "a request without a token was not refused")

    heads = tuple(pacer.head(TARGET, f"origin: {SITE}", f"authorization: Bearer {_token(key, user)}")
                  for user in range(USERS))
    workload = replace(H1, name="guards", heads=heads)
    samples = request_cost.compare(bench, workload, [replace(GATEHOUSE, name="no filter"), guarded])
    return added_cost.judge(f"Filters, with the RS256 tokens of {USERS:,} users", samples, {guarded: 0.25})


def measure_cache_hits(bench: Bench) -> list[Finding]:
    """The target names nginx, so it takes part whichever proxies were chosen."""
    proxies = [proxy for proxy in PROXIES if proxy.name in ("gatehouse", "nginx")]
    arrivals = bench.testbed.folder / "arrivals.log"
    findings = ranking.measure(CACHE_HITS, replace(bench, proxies=proxies))
    misses = len(arrivals.read_text().splitlines())
    runs = len(proxies) * (bench.rounds + bench.counts_syscalls)
    require(misses <= runs * CACHE_HITS.connections, f"{misses:,} requests were not hits")
    return findings


def _token(key: rsa.RSAPrivateKey, user: int) -> str:
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": "api", "sub": f"user-{user}", "iat": now, "exp": now + 86400,
              "scope": "orders profile", "email": f"user-{user}@example.com"}
    # Its annotation admits only PEM text, which it would parse and check again for each token.
    return jwt.encode(claims, key, "RS256")  # type: ignore[arg-type]
