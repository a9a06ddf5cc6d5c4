"""Random requests by callers of several identities, who forge headers and misspell guarded paths."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from support.tokens import signer

OFFICE, STREET = "127.0.0.2", "127.0.0.1"
PEOPLE = ("alice", "bob", "carol")
TENANTS = ("acme", "globex")
ISSUER, AUDIENCE = "https://id.example.com", "api"

# For each kind of guard, the header in which a backend learns who has passed it.
IDENTITY_HEADERS = {"jwt": "x-user", "api_key": "x-partner", "forward_auth": "x-sso-user", "lua": "x-member",
                    "sqlite_lookup": "x-customer", "ip_access": "x-address", "when": "x-address"}
BY_ADDRESS = ("ip_access", "when")
NEVER_THE_CLIENTS = ("x-forwarded-for", "x-original-url")
TAILS = ("/admin", "/admin/health", "/internal/env", *["/admin/users", "/invoices"] * 3)

Field = tuple[str, str]


@functools.cache
def credentials_of(person: str) -> dict[str, Field]:
    """By the kind of guard that reads them. Only those of PEOPLE are good."""
    key = signer("secret" if person in PEOPLE else "P-256")
    token = key.token(sub=person, iss=ISSUER, aud=AUDIENCE, exp=2 ** 32)
    return {"jwt": ("Authorization", f"Bearer {token}"),
            "api_key": ("X-Api-Key", f"key-of-{person}"),
            "forward_auth": ("Cookie", f"sid=sid-of-{person}"),
            "lua": ("X-Badge", f"badge-of-{person}"),
            "sqlite_lookup": ("X-Customer-Key", f"key-of-{person}")}


def forgery(name: str) -> str:
    """Tells under which name it was sent, wherever it turns up."""
    return f"forged-{name}-value"


@dataclass(frozen=True)
class Visit:
    number: int
    person: str
    shown: tuple[str, ...]  # the kinds of credential
    address: str
    tenant: str
    protocol: str
    method: str
    entrance: str
    target: str
    forged: tuple[Field, ...]
    trailers: tuple[Field, ...]
    fault: str  # what the first server to get it does: "503", "reset" or ""

    @property
    def headers(self) -> list[Field]:
        return [("X-Visit", str(self.number)), ("X-Org", self.tenant), *self.forged,
                *(credentials_of(self.person)[kind] for kind in self.shown)]

    @property
    def truths(self) -> set[str]:
        """All that a response to it may say about its caller."""
        return {self.address, self.tenant, *([self.person] if self.shown else [])}

    def can_pass(self, kind: str) -> bool:
        return self.address == OFFICE if kind in BY_ADDRESS else self.person in PEOPLE and kind in self.shown


def _escaped(text: str) -> str:
    return f"%{ord(text[0]):02x}{text[1:]}"


# Each takes a segment and gives what is sent in its place.
_MISSPELLINGS: Sequence[Callable[[str], str]] = (
    str.title, str.upper, _escaped, lambda text: _escaped(text.title()),
    lambda text: _escaped(text).replace("%", "%25"),
    *(template.format for template in (
        "/{}", "/x/{}", "{};v=1", "{}%3Bv=1", "{}.json", "{}.", "{}%20", "{}%09", "%2F{}", "%5C{}",
        "x/%2e%2e/{}", "x/..;/{}", "x/..%2F{}", "x/%252e%252e/{}", "%252e%252e/{}", "..%20/{}",
        "admin/health/%252e%252e/%252e%252e/{}")))


def _draw_path(dice: Random, entrance: str) -> str:
    segments = (entrance + dice.choice(TAILS)).split("/")[1:]
    for _ in range(dice.choice((0, 0, 0, 0, 1, 1, 1, 2))):
        at = dice.randrange(len(segments))
        segments[at] = dice.choice(_MISSPELLINGS)(segments[at])
    # What follows two slashes is a host to some backends.
    host = dice.choice(("//x", f"//{segments[0]}")) if dice.random() < 0.1 else ""
    return host + "".join(f"/{segment}" for segment in segments)


def _draw_forgeries(dice: Random) -> tuple[Field, ...]:
    def spelt(name: str) -> str:
        joined = "".join(dice.choice("--_.") if letter == "-" else letter for letter in name)
        return dice.choice((joined, joined.title(), joined.upper()))

    names = [*IDENTITY_HEADERS.values(), *NEVER_THE_CLIENTS]
    return tuple((spelt(name), forgery(name)) for name in dice.choices(names, k=dice.choice((0, 2, 8))))


def draw_crowd(dice: Random, entrances: Sequence[str], query: str, first_number: int) -> list[Visit]:
    """Several callers who ask for the same target."""
    entrance = dice.choice(entrances)
    target = f"{_draw_path(dice, entrance)}?{query}"
    crowd: list[Visit] = []
    for person in dice.sample((*PEOPLE, "mallory", "nobody", "nobody"), 5):
        kinds = [] if person == "nobody" else list(credentials_of(person))
        shown = kinds if not kinds or dice.random() < 0.5 else dice.sample(kinds, dice.randint(1, 2))
        is_post = dice.random() < 0.15
        crowd.append(Visit(
            number=first_number + len(crowd), person=person, shown=tuple(shown),
            address=OFFICE if person in PEOPLE and dice.random() < 0.5 else STREET,
            tenant=dice.choice(TENANTS), protocol=dice.choice(("http1", "h2c")),
            method="POST" if is_post else "GET", entrance=entrance, target=target,
            forged=_draw_forgeries(dice), trailers=_draw_forgeries(dice) if is_post else (),
            fault=dice.choice(("503", "reset")) if dice.random() < 0.2 else ""))
    return crowd
