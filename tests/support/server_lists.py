"""Server lists whose entries have weights, zones or metadata, in a configuration or a watched file."""

from collections.abc import Mapping, Sequence

from support.configs import Server
from support.gateway import Gateway

Entry = Server | str


def entry(server: Server, *keys: str) -> str:
    return "{ " + ", ".join([f'address = "{server.address}"', *keys]) + " }"


def listing(*entries: Entry) -> str:
    return "servers = [" + ", ".join(one if isinstance(one, str) else entry(one) for one in entries) + "]\n"


def proxy_to_source(source: str, service: str = "", route: str = "") -> str:
    """Like `proxy_to`, for a service whose servers come from the key in `source`."""
    return f'[services.app]\n{source}{service}\n[routes.all]\npath = "/**"\nservice = "app"\n{route}\n'


class ServerFile:
    source = 'file = "servers.toml"\n'

    def __init__(self, gateway: Gateway, *entries: Entry) -> None:
        self._path = gateway.folder / "servers.toml"
        self.write(*entries)

    def write(self, *entries: Entry) -> None:
        draft = self._path.with_suffix(".draft")
        draft.write_text(listing(*entries))
        draft.rename(self._path)


def split_between(arms: Mapping[str, tuple[Sequence[Entry], int]], route: str = "") -> str:
    """Route `all` splits every path between services, each given by name with its servers and weight."""
    services = "".join(f"[services.{name}]\n{listing(*servers)}" for name, (servers, _) in arms.items())
    tables = ", ".join(f'{{ service = "{name}", weight = {weight} }}' for name, (_, weight) in arms.items())
    return f'{services}[routes.all]\npath = "/**"\nsplit = [{tables}]\n{route}\n'
