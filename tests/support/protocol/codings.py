"""Decoders for content codings, and the configuration of the filter that applies them."""

import zlib
from collections.abc import Callable

import brotli  # type: ignore[import]
import zstandard

from support.protocol.messages import Response

ENCODINGS = ["zstd", "br", "gzip"]
COMPRESSED = 'filters = ["squeeze"]\n'
TEXT = {"Content-Type": "text/plain"}
LONG_TEXT = b"".join(b"line %d of a text that repeats itself\n" % number for number in range(500))


def compress(*keys: str) -> str:
    return "\n".join(["[filters.squeeze]", 'type = "compress"', *keys, ""])


def accepting(encodings: str) -> dict[str, str]:
    return {"Accept-Encoding": encodings}


class Decoder:
    """Gives all that can be decoded from the pieces so far."""

    def __init__(self, encoding: str) -> None:
        self.decode: Callable[[bytes], bytes]
        self.has_ended: Callable[[], bool]
        if encoding == "br":
            stream = brotli.Decompressor()
            self.decode, self.has_ended = stream.process, stream.is_finished
        else:
            stream = (zstandard.ZstdDecompressor().decompressobj() if encoding == "zstd"
                      else zlib.decompressobj(16 + zlib.MAX_WBITS))
            self.decode, self.has_ended = stream.decompress, lambda: bool(stream.eof)


def decoded(response: Response) -> bytes:
    """Fails unless the coding was brought to its end."""
    encoding = response.headers.get("content-encoding")
    if not encoding:
        return response.body
    decoder = Decoder(encoding)
    body = decoder.decode(response.body)
    assert decoder.has_ended(), f"the {encoding} stream has no end"
    return body


def varies_by(response: Response) -> list[str]:
    return sorted(name.strip().lower() for line in response.headers.all("vary") for name in line.split(","))
