"""A backend whose pages tell a stored answer from a new one, and the configuration of a cache before it."""

from collections import Counter

from support.configs import Server, proxy_to
from support.gateway import Gateway
from support.protocol.messages import Fields, Headers, Request, Response
from support.servers.backend import Backend, Behaviour, answer
from support.servers.scripted_backend import Peer

CACHED = 'filters = ["recent"]\n'
OBEY_CLIENTS = "obey_clients = true"
FRESH = {"Cache-Control": "max-age=600"}
PUBLIC = {"Cache-Control": "public, max-age=600"}
EXPIRED = {"Cache-Control": "max-age=600", "Age": "700"}


def cache(*keys: str, name: str = "recent") -> str:
    return "\n".join([f"[filters.{name}]", 'type = "cache"', *keys, ""])


def cache_before(server: Server, *keys: str, route: str = "", service: str = "") -> str:
    return cache(*keys) + proxy_to(server, route=CACHED + route, service=service)


def outcomes(gateway: Gateway, *responses: Response) -> list[str | None]:
    return [gateway.access.record_of(response).get("cache") for response in responses]


def texts(gateway: Gateway, target: str, *requests: Fields) -> str:
    """The bodies for these sets of headers in turn, between spaces."""
    return " ".join(gateway.get(target, headers).text for headers in requests)


class CachedSite:
    """A page's body is the number of requests that its path has had, unless it is given another.

    A path without a page is fresh for ten minutes.
    """

    def __init__(self, backend: Backend) -> None:
        self.address = backend.address
        self.calls: Counter[str] = Counter()
        self.pages: dict[str, Behaviour] = {}
        backend.behaviour = self._behave

    def add(self, headers: Fields, status: int = 200, body: bytes | None = None) -> str:
        """Returns the new page's path."""
        path = f"/page-{len(self.pages)}"
        self.put(path, headers, status, body)
        return path

    def put(self, path: str, headers: Fields, status: int = 200, body: bytes | None = None) -> None:
        self.pages[path] = self._page(Headers(headers), status, body)

    def _page(self, headers: Headers, status: int, body: bytes | None) -> Behaviour:
        def behave(peer: Peer, request: Request) -> None:
            is_unchanged = any(asked in request.headers and request.headers[asked] == headers.get(validator)
                               for asked, validator in (("if-none-match", "etag"),
                                                        ("if-modified-since", "last-modified")))
            if is_unchanged or status == 204:
                peer.respond(304 if is_unchanged else 204, b"", headers.fields)
                return
            count = b"%d" % self.calls[_path_of(request)]
            answer(status, count if body is None else body, headers.fields)(peer, request)

        return behave

    def _behave(self, peer: Peer, request: Request) -> None:
        self.calls[_path_of(request)] += 1
        self.pages.get(_path_of(request), self._page(Headers(FRESH), 200, None))(peer, request)


def _path_of(request: Request) -> str:
    return request.target.partition("?")[0]
