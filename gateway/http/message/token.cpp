#include "http/message/token.hpp"

#include "base/text/text.hpp"

namespace gatehouse::http {
namespace {

// In the order of Token.
constexpr auto names = std::to_array<std::string_view>({
    "",
    "connection",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "forwarded",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-port",
    "x-forwarded-prefix",
    "x-forwarded-proto",
    "traceparent",
    "tracestate",
    "b3",
    "x-b3-flags",
    "x-b3-parentspanid",
    "x-b3-sampled",
    "x-b3-spanid",
    "x-b3-traceid",
    "accept-encoding",
    "access-control-request-headers",
    "access-control-request-method",
    "authorization",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "date",
    "etag",
    "expect",
    "host",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "last-modified",
    "location",
    "max-forwards",
    "origin",
    "proxy-status",
    "range",
    "trailer",
    "vary",
    "via",
});
static_assert(names.size() == static_cast<std::size_t>(Token::via) + 1);

// An open-addressed table, sparse enough that most other names meet an empty slot.
constexpr std::size_t slot_count = 512;

constexpr std::size_t first_slot(std::string_view name) {
    const auto letter = [](char c) { return static_cast<std::size_t>(c | 0x20); };
    return (name.size() * 131 + letter(name.front()) * 31 + letter(name.back()) * 3) % slot_count;
}

constexpr auto slots = [] {
    std::array<Token, slot_count> table{};
    for (std::size_t token = 1; token < names.size(); ++token) {
        std::size_t slot = first_slot(names[token]);
        while (table[slot] != Token::other) slot = (slot + 1) % slot_count;
        table[slot] = static_cast<Token>(token);
    }
    return table;
}();

}  // namespace

Token token_of(std::string_view name) {
    if (name.empty()) return Token::other;
    std::size_t slot = first_slot(name);
    while (slots[slot] != Token::other &&
           !equal_ignoring_case(names[static_cast<std::size_t>(slots[slot])], name)) {
        slot = (slot + 1) % slot_count;
    }
    return slots[slot];
}

std::string_view name_of(Token token) {
    return names[static_cast<std::size_t>(token)];
}

}  // namespace gatehouse::http
