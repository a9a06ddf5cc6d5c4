#include "http/message/conditional.hpp"

#include "http/message/date.hpp"

namespace gatehouse::http {
namespace {

enum class Comparison : bool { weak, strong };

bool are_same_tag(std::string_view a, std::string_view b, Comparison comparison) {
    const auto opaque = [](std::string_view tag) { return tag.substr(tag.starts_with("W/") ? 2 : 0); };
    if (comparison == Comparison::strong && (a.starts_with("W/") || b.starts_with("W/"))) return false;
    return !a.empty() && opaque(a) == opaque(b);
}

// A tag may have commas between its quotes.
bool lists_tag(const Headers& headers, Token token, std::string_view tag, Comparison comparison) {
    for (const Field& field : headers) {
        for (std::string_view rest = field.token == token ? field.value : ""; !rest.empty();) {
            const std::size_t first = rest.find_first_of(",\"");
            const bool is_quoted = first != std::string_view::npos && rest[first] == '"';
            const std::string_view item =
                rest.substr(0, is_quoted ? rest.find(',', rest.find('"', first + 1)) : first);
            if (trim(item) == "*" || are_same_tag(trim(item), tag, comparison)) return true;
            rest.remove_prefix(std::min(item.size() + 1, rest.size()));
        }
    }
    return false;
}

std::optional<bool> is_modified_since(const Headers& response, std::string_view date) {
    const auto since = parse_date(date);
    const Token known = response.has(Token::last_modified) ? Token::last_modified : Token::date;
    const auto modified = since ? parse_date(response.value(known)) : std::nullopt;
    return modified ? std::optional{*modified > *since} : std::nullopt;
}

// The status that the request's conditions call for instead, if any.
std::optional<int> unmet_condition(const Headers& response, const Headers& request) {
    const std::string_view tag = response.value(Token::etag);
    if (request.has(Token::if_match)
            ? !lists_tag(request, Token::if_match, tag, Comparison::strong)
            : is_modified_since(response, request.value(Token::if_unmodified_since)) == true)
        return 412;
    if (request.has(Token::if_none_match)
            ? lists_tag(request, Token::if_none_match, tag, Comparison::weak)
            : is_modified_since(response, request.value(Token::if_modified_since)) == false)
        return 304;
    return std::nullopt;
}

// Nothing if the whole is to be sent, as it is for several ranges. Empty if the range is beyond the end.
std::optional<Slice> wanted_range(const Headers& response, std::uint64_t size, const Headers& request) {
    std::string_view range = request.value(Token::range);
    if (size == 0 || !equal_ignoring_case(take_until(range, '='), "bytes") ||
        range.find('-') == std::string_view::npos)
        return std::nullopt;
    if (const Field* const version = request.find(Token::if_range);
        version != nullptr &&
        !are_same_tag(version->value, response.value(Token::etag), Comparison::strong) &&
        !are_same_tag(version->value, response.value(Token::last_modified), Comparison::strong))
        return std::nullopt;

    const std::string_view from = trim(take_until(range, '-'));
    const auto first = parse_digits<std::uint64_t>(from);
    const auto last = parse_digits<std::uint64_t>(range);
    if (from.empty() && last) return Slice{size - std::min(*last, size), std::min(*last, size)};
    if (!first || (!range.empty() && last < first)) return std::nullopt;
    if (*first >= size) return Slice{};
    return Slice{*first, std::min(last.value_or(size), size - 1) - *first + 1};
}

// What says something about the body goes with it, and an error must not be cached as the resource.
void empty_out(ResponseHead& response, int status) {
    response.status = status;
    response.reason = {};
    response.headers.remove_if([&](const Field& field) {
        return field.token == Token::content_type || field.token == Token::content_encoding ||
               (status != 304 && (field.token == Token::cache_control || field.is_named("expires")));
    });
}

}  // namespace

Slice fit_to_request(ResponseHead& response, std::uint64_t size, const RequestHead& request) {
    Headers& headers = response.headers;
    Slice slice{0, size};
    const bool takes_range = response.status == 200 && request.method == "GET";
    if (const auto status =
            response.status / 100 == 2 ? unmet_condition(headers, request.headers) : std::nullopt) {
        empty_out(response, *status);
        slice = {};
    } else if (const auto range = takes_range ? wanted_range(headers, size, request.headers) : std::nullopt) {
        slice = *range;
        response.status = 206;
        response.reason = {};
        if (slice.size == 0) empty_out(response, 416);
        Arena& arena = headers.arena();
        const std::string_view part =
            slice.size == 0 ? "*"
                            : arena.join({Digits{slice.offset}, "-", Digits{slice.offset + slice.size - 1}});
        headers.set("content-range", arena.join({"bytes ", part, "/", Digits{size}}));
    }

    if (status_allows_body(response.status))
        headers.add(Token::content_length, headers.arena().copy(Digits{slice.size}));
    if (request.method == "HEAD") slice = {};
    response.has_body = slice.size > 0;
    return slice;
}

}  // namespace gatehouse::http
