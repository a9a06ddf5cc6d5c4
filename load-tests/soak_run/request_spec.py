"""A request's path says what both of its bodies must be, so each end can check them alone."""

import hashlib
import random
from dataclasses import astuple, dataclass

KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class RequestSpec:
    route: str
    service: str
    name: str
    size: int = 0
    upload_size: int = 0
    mode: str = "sized"

    @staticmethod
    def parse(path: str) -> "RequestSpec":
        _, route, service, name, size, upload_size, mode = path.split("/")
        return RequestSpec(route, service, name, int(size), int(upload_size), mode)

    @property
    def path(self) -> str:
        return "".join(f"/{part}" for part in astuple(self))

    def upload(self) -> bytes:
        return content(f"up {self.name}", self.upload_size)

    def download(self, variant: str = "") -> bytes:
        return content(f"down {self.name} {variant}", self.size)


def content(name: str, size: int) -> bytes:
    """Text that never repeats, in itself or under another name, and compresses to half."""
    return hashlib.shake_128(name.encode()).hexdigest(size // 2 + 1).encode()[:size]


def any_size(most: int = 4 * MIB) -> int:
    [limit] = random.choices([4 * KIB, 128 * KIB, 4 * MIB], [84, 14, 2])
    return random.randint(1, min(limit, most))


def expect_same(what: str, got: bytes, wanted: bytes, is_whole: bool = True) -> None:
    if got == wanted or (not is_whole and wanted.startswith(got)):
        return
    shared = min(len(got), len(wanted))
    at = next((index for index in range(shared) if got[index] != wanted[index]), shared)
    raise AssertionError(f"{what} has {len(got)} bytes of {len(wanted)} and differs from byte {at}: "
                         f"{got[at:at + 80]!r}, not {wanted[at:at + 80]!r}")
