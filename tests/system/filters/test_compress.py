"""Which responses the compress filter encodes, and what it does to their heads."""

import gzip

import pytest

from support.configs import proxy_to
from support.programs import curl
from support.protocol.codings import (COMPRESSED, ENCODINGS, LONG_TEXT, TEXT, accepting, compress, decoded,
                                      varies_by)
from support.puppet import puppet, script
from support.servers.backend import answer

ANY = accepting("gzip, br, zstd")


@pytest.fixture
def start(gateway, backend):
    backend.behaviour = answer(200, LONG_TEXT, TEXT)
    return lambda *keys, extra="": gateway.start(compress(*keys) + proxy_to(backend, route=COMPRESSED)
                                                 + extra)


def encoding_of(response):
    return response.headers.get("content-encoding")


def test_curl_decodes_each_encoding_in_each_protocol(gateway, start, authority, tmp_path):
    start()
    for encoding in ENCODINGS:
        for version, url in (("--http1.0", gateway.http_url), ("--http1.1", gateway.http_url),
                             ("--http2", gateway.https_url)):
            report = curl(version, "--compressed", "--header", f"Accept-Encoding: {encoding}", "--cacert",
                          authority.root, "--output", tmp_path / "body", "--write-out",
                          "%header{content-encoding} %{size_download}", url).split()
            assert report[0] == encoding and int(report[1]) < len(LONG_TEXT) / 4, version
            assert (tmp_path / "body").read_bytes() == LONG_TEXT


def test_the_clients_preference_decides_and_then_the_filters_order(gateway, start):
    start()
    wanted = {
        "gzip, br, zstd": "zstd", "gzip, br": "br", "gzip, deflate": "gzip", "GZip": "gzip", "*": "zstd",
        "zstd;q=0.5, gzip": "gzip", "br;q=0.501, zstd;q=0.5": "br", "zstd;q=0, *": "br",
        "gzip ; Q=0.2 , br;q=0.1": "gzip", "*;q=0, gzip": "gzip", ",, gzip,": "gzip",
        "gzip;q=0": None, "gzip;q=0.000": None, "*;q=0": None, "identity": None, "deflate": None, "": None,
        "gzipped, abr": None, "identity, gzip;q=0.5": None}
    responses = {offer: gateway.get("/", accepting(offer)) for offer in wanted}
    assert {offer: encoding_of(response) for offer, response in responses.items()} == wanted
    assert all(decoded(response) == LONG_TEXT for response in responses.values())
    assert encoding_of(gateway.get("/")) is None
    assert encoding_of(gateway.get("/", [("Accept-Encoding", "deflate"), ("Accept-Encoding", "br")])) == "br"


def test_the_settings_narrow_what_is_compressed(gateway, backend, start):
    start('encodings = ["gzip", "br"]', 'min_size = "100B"', 'types = ["application/*+json", "font/ttf"]')
    assert encoding_of(gateway.get("/", ANY)) is None
    for kind, size, wanted in (("font/ttf", 100, "gzip"), ("font/ttf", 99, None), ("font/otf", 100, None),
                               ("application/hal+json", 100, "gzip"), ("application/json", 100, None)):
        backend.behaviour = answer(200, LONG_TEXT[:size], {"Content-Type": kind})
        assert encoding_of(gateway.get("/", ANY)) == wanted, (kind, size)
        assert encoding_of(gateway.get("/", accepting("zstd"))) is None


def test_by_default_text_of_a_kibibyte_is_compressed(gateway, backend, start):
    start()

    def is_compressed(kind, size=1024):
        backend.behaviour = answer(200, LONG_TEXT[:size], {"Content-Type": kind} if kind else {})
        return encoding_of(gateway.get("/", ANY)) is not None

    textual = ["text/html", "Text/HTML; charset=utf-8", "application/json", "application/problem+json",
               "application/xml", "application/javascript", "image/svg+xml", "application/x-ndjson",
               "application/wasm"]
    others = ["image/png", "application/zip", "application/octet-stream", "text/event-stream", None]
    assert [kind for kind in textual + others if is_compressed(kind)] == textual
    assert not is_compressed("text/html", 1023)


def test_what_is_encoded_partial_or_not_to_be_transformed_is_left_alone(gateway, backend, start):
    start('types = ["text/*", "application/*"]')
    for status, body, headers in (
            (200, gzip.compress(LONG_TEXT, 0), {**TEXT, "Content-Encoding": "gzip"}),
            (206, LONG_TEXT[:5000], {**TEXT, "Content-Range": f"bytes 0-4999/{len(LONG_TEXT)}"}),
            (200, LONG_TEXT, {**TEXT, "Cache-Control": "max-age=5, No-Transform"}),
            (200, LONG_TEXT, {"Content-Type": "application/grpc+proto"})):
        backend.behaviour = answer(status, body, {**headers, "ETag": '"1"'})
        response = gateway.get("/", ANY)
        assert (response.status, response.body, response.headers["etag"]) == (status, body, '"1"'), headers
        assert encoding_of(response) == headers.get("Content-Encoding")


def test_vary_is_added_once_and_an_encoded_response_has_a_weak_etag(gateway, backend, start):
    start()
    for vary, wanted in ((None, ["accept-encoding"]), ("Origin", ["accept-encoding", "origin"]),
                         ("origin, accept-encoding", ["accept-encoding", "origin"])):
        backend.behaviour = answer(200, LONG_TEXT, {**TEXT, **({"Vary": vary} if vary else {})})
        assert varies_by(gateway.get("/", ANY)) == varies_by(gateway.get("/")) == wanted
    for etag in ('"1"', 'W/"1"'):
        backend.behaviour = answer(200, LONG_TEXT, {**TEXT, "ETag": etag, "Accept-Ranges": "bytes"})
        assert gateway.get("/", ANY).headers["etag"] == 'W/"1"'
        assert gateway.get("/").headers["etag"] == etag
    backend.behaviour = answer(200, LONG_TEXT, {"Content-Type": "image/png"})
    assert varies_by(gateway.get("/", ANY)) == []


def test_responses_without_a_body_get_none_and_keep_the_connection(gateway, backend, start, protocol):
    start()
    client = gateway.connect(protocol)
    head = client.request("HEAD", "/", ANY)
    assert (head.status, head.body, varies_by(head)) == (200, b"", ["accept-encoding"])
    assert not (encoding_of(head) and head.headers.get("content-length") == str(len(LONG_TEXT)))
    for status in (204, 304, 200):
        backend.behaviour = answer(status, b"", {**TEXT, "ETag": '"1"'})
        response = client.get("/", ANY)
        assert (response.status, response.body, encoding_of(response)) == (status, b"", None)
    backend.behaviour = answer(404, LONG_TEXT, TEXT)
    response = client.get("/", ANY)
    assert (response.status, encoding_of(response), decoded(response)) == (404, "zstd", LONG_TEXT)


def test_a_file_is_compressed_and_still_answers_conditions_and_ranges(gateway, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "long.txt").write_bytes(LONG_TEXT * 50)
    gateway.start(compress() + f'[routes.all]\npath = "/**"\nfiles.root = "site"\n{COMPRESSED}')
    whole = gateway.get("/long.txt", ANY)
    assert (encoding_of(whole), decoded(whole)) == ("zstd", LONG_TEXT * 50)
    etag = whole.headers["etag"]
    unchanged = gateway.get("/long.txt", {**ANY, "If-None-Match": etag})
    assert unchanged.status == 304
    assert (unchanged.headers["etag"], varies_by(unchanged)) == (etag, ["accept-encoding"])
    part = gateway.get("/long.txt", {**ANY, "Range": "bytes=0-4999"})
    assert (part.status, part.body) == (206, LONG_TEXT[:5000])
    # Plain bytes must not be joined to the start of an encoded download.
    assert gateway.get("/long.txt", {**ANY, "Range": "bytes=100-", "If-Range": etag}).status == 200


def test_a_fixed_body_is_compressed_up_to_256_kibibytes(gateway, tmp_path):
    bodies = {"fits": b"a" * 256 * 1024, "over": b"a" * (256 * 1024 + 1)}
    for name, body in bodies.items():
        (tmp_path / name).write_bytes(body)
    gateway.start(compress() + "".join(
        f'[routes.{name}]\npath = "/{name}"\nrespond.file = "{name}"\n{COMPRESSED}' for name in bodies))
    for encoding in ENCODINGS:
        responses = [gateway.get(f"/{name}", accepting(encoding)) for name in bodies]
        assert [encoding_of(response) for response in responses] == [encoding, None]
        assert [decoded(response) for response in responses] == list(bodies.values())


@pytest.mark.parametrize("order", ['["squeeze", "puppet"]', '["puppet", "squeeze"]'])
def test_plugins_see_the_plain_body_wherever_the_filter_is_listed(gateway, backend, order):
    backend.behaviour = answer(200, LONG_TEXT, TEXT)
    gateway.start(compress() + puppet(file="streaming") + proxy_to(backend, route=f"filters = {order}"))
    for steps, wanted in (("body 99999; say end; set_body @", LONG_TEXT + b"|end"),
                          ("stream_body", LONG_TEXT.upper() + b"[%d]" % len(LONG_TEXT))):
        response = gateway.get("/", {**ANY, **script(response=steps)})
        assert (encoding_of(response), decoded(response)) == ("zstd", wanted)
    forbidden = gateway.get("/", {**ANY, **script(response="set_header cache-control no-transform")})
    assert forbidden.body == LONG_TEXT


def test_the_choice_is_logged_and_counted(gateway, admin, start):
    start('except_paths = ["/raw"]', extra=admin.table)
    for encoding in ENCODINGS:
        response = gateway.get("/", accepting(encoding))
        record = gateway.access.record_of(response)
        assert record["encoding"] == encoding and record["bytes_out"] < len(LONG_TEXT) / 4
    assert "encoding" not in gateway.access.record_of(gateway.get("/"))
    assert gateway.get("/raw", ANY).body == LONG_TEXT
    counts = admin.metrics().by("outcome", "filter_requests_total", filter="squeeze", type="compress")
    assert counts == {"zstd": 1, "br": 1, "gzip": 1, "plain": 1}


def test_a_cross_site_request_with_cookies_gets_its_response_as_it_is(gateway, start):
    start()
    requests = [{"Sec-Fetch-Site": "cross-site", "Cookie": "a=1"}, {"Sec-Fetch-Site": "cross-site"},
                {"Sec-Fetch-Site": "same-site", "Cookie": "a=1"}]
    assert [encoding_of(gateway.get("/", {**ANY, **each})) for each in requests] == [None, "zstd", "zstd"]
