#include "routing/pattern.hpp"

#include "catch.hpp"
#include "dice.hpp"
#include "routing/sample_request.hpp"
#include "routing/template.hpp"

namespace gatehouse::routing {
namespace {

using Use = Template::Use;
using Words = std::span<const std::string_view>;

std::string segments_of(std::string_view sent) {
    Arena arena;
    const auto path = Path::parse(sent, arena);
    if (!path) return "refused";
    std::string all;
    for (const Segment& segment : path->segments) all.append("<").append(segment.text) += ">";
    return all;
}

bool matches(std::string_view pattern, std::string_view sent) {
    Arena arena;
    return Pattern::parse(pattern)->matches(Path::parse(sent, arena).value());
}

std::string expanded(std::string_view text, Use use, std::string_view path_pattern, std::string_view target,
                     http::FieldList fields = {}) {
    const Pattern pattern = *Pattern::parse(path_pattern);
    const auto parsed =
        Template::parse(text, use, [&](std::string_view name) { return pattern.has_capture(name); });
    if (!parsed) return "malformed";
    const SampleRequest sample{"GET", "shop", target, fields};
    TextBuffer out;
    const bool done = parsed->expand(out, sample.request, [&](TextBuffer& to, std::string_view name) {
        return pattern.append_capture(to, name, sample.request.path);
    });
    return done ? std::string{out.view()} : "refused";
}

bool naively_fits(std::string_view glob, std::string_view text) {
    if (glob.empty()) return text.empty();
    if (glob[0] == '*')
        return naively_fits(glob.substr(1), text) || (!text.empty() && naively_fits(glob, text.substr(1)));
    return !text.empty() && (glob[0] == '?' || glob[0] == text[0]) &&
           naively_fits(glob.substr(1), text.substr(1));
}

bool naively_matches(Words globs, Words segments) {
    if (globs.empty()) return segments.empty();
    if (globs[0] == "**") {
        return naively_matches(globs.subspan(1), segments) ||
               (!segments.empty() && naively_matches(globs, segments.subspan(1)));
    }
    return !segments.empty() && naively_fits(globs[0], segments[0]) &&
           naively_matches(globs.subspan(1), segments.subspan(1));
}

std::string path_of(Words words) {
    std::string path;
    for (const std::string_view word : words) path.append("/").append(word);
    return path.empty() ? "/" : path;
}

TEST_CASE("every spelling of a path has the same segments") {
    for (const char* sent : {"/admin/a", "/%61dmin/%61", "//admin///a/", "/admin;x=1/;y/a;"}) {
        CAPTURE(sent);
        CHECK(segments_of(sent) == "<admin><a>");
    }
    CHECK(segments_of("/").empty());
}

TEST_CASE("escaped separators are data, and nothing is decoded twice") {
    CHECK(segments_of("/a%2fb/c%3bd/e\\f/%252e") == "<a%2Fb><c%3Bd><e%5Cf><%252e>");
    CHECK(segments_of("/.../.a/a..") == "<...><.a><a..>");
}

TEST_CASE("a dot segment in any spelling, or a bad escape, is refused") {
    for (const char* sent :
         {"/.", "/a/../b", "/%2e%2E/", "/.%2e", "/..;x/a", "/..%3Bx", "/a%2F..", "/..%2fa", "/a\\..\\b",
          "/a%5c.", "/a;x%2F..", "/%", "/%4", "/%g0", "/%+1", "/a%00", "/a;%"}) {
        CAPTURE(sent);
        CHECK(segments_of(sent) == "refused");
    }
}

TEST_CASE("what follows a prefix is as it was sent") {
    Arena arena;
    const Path path = Path::parse("//%61;x//b%2f/", arena).value();
    CHECK(path.after(0) == path.sent);
    CHECK(path.after(1) == "//b%2f/");
    CHECK(path.after(9) == "/");
}

TEST_CASE("a path has one other reading for each mix of liberties that would change it") {
    Arena arena;
    CHECK(other_readings("/a/%61;b", arena).empty());
    CHECK(std::ranges::is_permutation(other_readings("/a%2fb\\c", arena),
                                      std::vector<std::string_view>{"/a/b\\c", "/a%2fb/c", "/a/b/c"}));
}

TEST_CASE("a pattern agrees with a naive recursive matcher") {
    Dice dice{7};
    int matched = 0;
    for (int round = 0; round < 500; ++round) {
        std::vector<std::string_view> globs(dice.below(6));
        for (auto& glob : globs)
            glob = dice.pick({"a", "b", "ab", "*", "**", "**", "?", "a*", "*b", "?*a", "*.*"});
        const Pattern pattern = *Pattern::parse(path_of(globs));

        for (int sample = 0; sample < 30; ++sample) {
            std::vector<std::string_view> segments(dice.below(7));
            for (auto& segment : segments) segment = dice.pick({"a", "a", "b", "ab", "ba", "a.b"});
            const std::string sent = path_of(segments);
            CAPTURE(path_of(globs), sent);
            Arena arena;
            const bool expected = naively_matches(globs, segments);
            REQUIRE(pattern.matches(Path::parse(sent, arena).value()) == expected);
            if (expected) ++matched;
        }
    }
    CHECK(matched > 1000);
}

TEST_CASE("a wildcard takes any bytes, and an expression must match its whole segment") {
    CHECK(matches("/a*", "/a%ff%0A"));
    CHECK(matches("/caf%C3%A9", "/caf%c3%a9"));
    CHECK(matches("/{id:[0-9]{2}|x}", "/%312"));
    CHECK_FALSE(matches("/{id:[0-9]{2}|x}", "/123"));
    CHECK_FALSE(matches("/a.*", "/ab"));
    CHECK_FALSE(matches("/a", "/A"));
}

TEST_CASE("many double stars do not make matching explode") {
    const std::vector<std::string_view> segments(2000, "a");
    CHECK_FALSE(matches("/**/a/**/a/**/a/**/a/**/a/**/a/**/b", path_of(segments)));
}

TEST_CASE("a pattern that is malformed or could never match is refused") {
    for (const char* text : {"", "a", "/a**", "/***", "/{a", "/a}", "/{}", "/{*rest}", "/{a:(}", "/{a}/{a}",
                             "/..", "/a;b", "/100%"}) {
        CAPTURE(text);
        CHECK_FALSE(Pattern::parse(text));
    }
    CHECK(matches(path_of(std::vector<std::string_view>(64, "*")),
                  path_of(std::vector<std::string_view>(64, "a"))));
    CHECK_FALSE(Pattern::parse(path_of(std::vector<std::string_view>(65, "a"))));
}

TEST_CASE("a pattern's prefix ends at its first wildcard") {
    CHECK(Pattern::parse("/a/b/{id}/c/**")->prefix_length() == 2);
    CHECK(Pattern::parse("/a/b")->prefix_length() == 0);
}

TEST_CASE("captures go into a URL as they were sent") {
    CHECK(expanded("/v2/{id}/{**}", Use::url, "/a/{id}/**", "/a/%41%2f;p/b;q//c/") == "/v2/%41%2f/b;q//c/");
    CHECK(expanded("/{**}", Use::url, "/**/z", "/a/z/b/z") == "/a/z/b");
    CHECK(expanded("/{type}/{name}", Use::url, "/{name}.{type}", "/a%20%3F.txt") == "/txt/a%20%3F");
}

TEST_CASE("an empty rest takes its slash with it") {
    CHECK(expanded("/v2/{**}", Use::url, "/a/**", "/a") == "/v2");
    CHECK(expanded("/v2/{**}/edit", Use::url, "/a/**", "/a") == "/v2/edit");
    CHECK(expanded("/{**}", Use::url, "/a/**", "/a") == "/");
    CHECK(expanded("/{**}/edit", Use::url, "/a/**", "/a") == "/edit");
}

TEST_CASE("a value cannot break out of its place") {
    CHECK(expanded("/{**}", Use::url, "/a/**", "/a//\\host") == "/%5Chost");
    CHECK(expanded("/{header:x-a}", Use::url, "/", "/", {{"X-A", "/b?c#%"}}) == "/%2Fb%3Fc%23%25");
    CHECK(expanded("{id} {query:q}", Use::query_value, "/{id}", "/a&b+%20?q=c+%26") ==
          "a%26b%2B%20%20c%20%26");
    CHECK(expanded("{id}", Use::header_value, "/{id}", "/a%0D%0A") == "a%0D%0A");
    CHECK(expanded("{query:q}", Use::header_value, "/", "/?q=a%0D%0Ab") == "refused");
}

TEST_CASE("a template takes a key's first value, and fails without one") {
    CHECK(expanded(R"({"id":{cookie:id}})", Use::header_value, "/", "/", {{"Cookie", "xid=0; id=1; id=2"}}) ==
          R"({"id":1})");
    CHECK(expanded("{header:x-a}", Use::header_value, "/", "/") == "refused");
}

TEST_CASE("a template may name only what exists") {
    for (const char* text : {"/{other}", "/{**}", "/{heder:a}", "/{header:}", "/{id", "/a\n"}) {
        CAPTURE(text);
        CHECK(expanded(text, Use::url, "/{id}", "/a") == "malformed");
    }
}

}  // namespace
}  // namespace gatehouse::routing
