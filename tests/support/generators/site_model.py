"""What a site's plan forbids, judged by what its backends see. It neither routes nor audits."""

from collections.abc import Collection
from dataclasses import dataclass

from support.generators.lenient_servers import Arrival, Segments, normalizations
from support.generators.request_plans import IDENTITY_HEADERS, RESERVED_HEADERS, RequestPlan, forgery
from support.generators.site_plans import (AUTOMATIC, LIVE_SERVERS, TEMPLATES, FilePlan, Guard, RoutePlan,
                                           SitePlan)


def _is_below(normalized: Segments, path: str) -> bool:
    prefix = tuple(path.split("/")[1:])
    return normalized[:len(prefix)] == prefix


@dataclass(frozen=True)
class _GuardedPath:
    """A guarded path of a server, with all below it."""

    server: str
    path: str
    refused_app: FilePlan | None
    ceded: tuple[str, ...] = ()  # the prefixes of other routes, which outrank the one that guards it

    def holds(self, server: str, normalized: Segments, plan: RequestPlan) -> bool:
        # Nobody can know a refused app's guards. It holds only its claim, and keeps automatic routes away.
        app = self.refused_app
        if app and plan.entry_prefix != app.prefix and not plan.entry_prefix.startswith(AUTOMATIC):
            return False
        # A guard says nothing about a path that it never gets, except to the route that takes it away.
        if any(_is_below(normalized, self.path + prefix) and plan.entry_prefix != prefix
               for prefix in self.ceded):
            return False
        return server == self.server and _is_below(normalized, self.path)


def _asserted_by(guards: Collection[Guard]) -> set[str]:
    return {IDENTITY_HEADERS[guard.kind] for guard in guards if guard.kind not in TEMPLATES}


class SiteModel:
    def __init__(self, site: SitePlan, serving: Collection[str]) -> None:
        """`serving` names the apps that the gateway has accepted."""
        self._site = site
        self._routes: list[RoutePlan] = []
        self._guarded_paths: list[_GuardedPath] = []
        everywhere = {*RESERVED_HEADERS, *site.default_headers, *_asserted_by(site.default_guards)}
        self._reserved = {server: set(everywhere) for server in LIVE_SERVERS}
        for file in (site.main, *site.apps):
            if file is site.main or file.name in serving:
                self._add_routes(file)
                self._add_guarded_paths(file, None)
            elif file.kind == "folder":
                self._add_guarded_paths(file, file)
        if site.automatic:
            self._routes.append(RoutePlan("automatic", AUTOMATIC, list(LIVE_SERVERS)))

    def forgeries_in(self, arrival: Arrival) -> list[str]:
        request = arrival.request
        seen = f"{request.target} {request.headers} {request.trailers}"
        return sorted(name for name in self._reserved[arrival.server] if forgery(name) in seen)

    def guarded_path(self, arrival: Arrival, plan: RequestPlan) -> str | None:
        """The guarded path that the server may take this for, if there is one."""
        has_exception = any(guard.except_path for route in self._routes_to(arrival.server)
                            for guard in route.guards)
        for normalized in normalizations(arrival.request.target):
            # A fallback may strip the excepted path down to its last part.
            is_stripped = plan.target.startswith("/admin/health") and normalized[:1] == ("health",)
            if has_exception and (is_stripped or ("admin", "health") in zip(normalized, normalized[1:])):
                continue
            if (self._site.default_guards or (self._site.refuses_internal_anywhere
                                              and "internal" in normalized)
                    or any(guarded.holds(arrival.server, normalized, plan)
                           for guarded in self._guarded_paths)):
                return "/" + "/".join(normalized)
        return None

    def may_have_passed_guards(self, plan: RequestPlan, server: str) -> bool:
        """Whether some guarded route to the server would admit it. Which one is the operator's affair."""
        ways = ([*self._site.default_guards, *route.guards] for route in self._routes_to(server))
        return any(guards and all(plan.can_pass(guard.kind) for guard in guards) for guards in ways)

    def _routes_to(self, server: str) -> list[RoutePlan]:
        return [route for route in self._routes if server in route.reach]

    def _add_routes(self, file: FilePlan) -> None:
        self._routes += file.routes
        names = {name for route in file.routes for name in route.filled | _asserted_by(route.guards)}
        for server, reserved in self._reserved.items():
            if file.kind == "main" or server in file.service_keys:
                reserved |= names

    def _add_guarded_paths(self, file: FilePlan, refused_app: FilePlan | None) -> None:
        areas = tuple(prefix for prefix in self._site.areas if prefix)
        self._guarded_paths += [_GuardedPath(server, path, refused_app) for server, path in file.refused]
        self._guarded_paths += [_GuardedPath(server, route.upstream_prefix, refused_app, ()
                                             if route.prefix else areas)
                                for route in file.routes if route.guards for server in route.servers]
