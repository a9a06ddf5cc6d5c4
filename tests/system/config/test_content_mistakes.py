"""Mistakes in the settings for compress, cache, mirror and files."""

import pytest

from support.diagnostics import diagnostics_of

COMPRESS = '[filters.squeeze]\ntype = "compress"\n'
CACHE = '[filters.recent]\ntype = "cache"\n'
ROUTE = '[services.next]\nservers = ["127.0.0.1:3001"]\n[routes.a]\npath = "/a/**"\n'
FORWARDS = ROUTE + 'url = "http://127.0.0.1:3000"\n'


def mirror(keys):
    return FORWARDS + f'mirror = {{ service = "next", {keys} }}'


def files(keys):
    return ROUTE + f'files = {{ root = "site", {keys} }}'


# Each mistake is on the last line; the second item must appear in its message.
MISTAKES = {
    "unknown encoding": (COMPRESS + 'encodings = ["gzip", "brotli"]', "brotli"),
    "no encodings": (COMPRESS + "encodings = []", "encodings"),
    "size in words": (COMPRESS + 'min_size = "small"', "min_size"),
    "type without a slash": (COMPRESS + 'types = ["json"]', "json"),
    "unknown compress key": (COMPRESS + 'minsize = "1KiB"', '"min_size"'),
    "no room": (CACHE + 'max_size = "0B"', "max_size"),
    "entry over the whole": (CACHE + 'max_size = "1MiB"\nmax_entry = "2MiB"', "max_entry"),
    "bare ttl": (CACHE + "ttl = 10", '"10s"'),
    "stale_if_error as a switch": (CACHE + "stale_if_error = true", "stale_if_error"),
    "negative collapse_timeout": (CACHE + 'collapse_timeout = "-1s"', "collapse_timeout"),
    "unknown cache key": (CACHE + 'stale_if_eror = "1h"', '"stale_if_error"'),
    "mirror without a service": (FORWARDS + "mirror = { percent = 5 }", "service"),
    "unknown mirror service": (FORWARDS + 'mirror = { service = "nxt" }', '"next"'),
    "over 100 percent": (mirror("percent = 101"), "percent"),
    "negative percent": (mirror("percent = -1"), "percent"),
    "no places for copies": (mirror("max_concurrent = 0"), "max_concurrent"),
    "bare mirror timeout": (mirror("timeout = 5"), '"5s"'),
    "unknown mirror key": (mirror('maxbody = "1KiB"'), '"max_body"'),
    "files without a root": (ROUTE + 'files = { index = "index.html" }', "root"),
    "missing root": (ROUTE + 'files = { root = "nowhere" }', "nowhere"),
    "root that is a file": (ROUTE + 'files = { root = "gatehouse.toml" }', "gatehouse.toml"),
    "index outside": (files('index = "../index.html"'), "index"),
    "fallback outside": (files('fallback = "../index.html"'), "fallback"),
    "unknown files key": (files('indx = "a.html"'), '"index"'),
}

VALID = {
    "one encoding for any size": COMPRESS + 'encodings = "br"\nmin_size = "0B"',
    "a cache for failures alone": CACHE + 'ttl = "0s"\nstale_if_error = "1h"',
    "a small cache": CACHE + 'max_size = "512KiB"',
    "a mirror of nothing": mirror('percent = 0, max_body = "0B"'),
    "a fallback in a folder": files('fallback = "app/index.html"'),
}


@pytest.fixture(autouse=True)
def site(tmp_path):
    (tmp_path / "site").mkdir()


@pytest.mark.parametrize("config, hint", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_reported_once_on_its_line(tmp_path, config, hint):
    errors = diagnostics_of(tmp_path, config)
    assert [error["line"] for error in errors] == [config.count("\n") + 1], errors
    assert hint in errors[0]["message"]


def test_files_is_a_routes_only_target(tmp_path):
    [error] = diagnostics_of(tmp_path, FORWARDS + 'files.root = "site"')
    assert "files" in error["message"] and "url" in error["message"]


def test_a_root_must_not_hold_the_configuration(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    for root in (".", "..", "site/..", "link", tmp_path):
        [error] = diagnostics_of(tmp_path, ROUTE + f'files.root = "{root}"')
        assert error["line"] == ROUTE.count("\n") + 1 and "holds this configuration" in error["message"], root


@pytest.mark.parametrize("config", VALID.values(), ids=VALID)
def test_the_extremes_are_accepted(tmp_path, config):
    assert diagnostics_of(tmp_path, config) == []
