#include "http/message/cache_control.hpp"

namespace gatehouse::http {
namespace {

// Up to the next comma outside quotes. A quote that is never closed must not hide a "private" behind it.
std::string_view take_directive(std::string_view& list) {
    std::size_t end = 0;
    bool is_quoted = false;
    for (; end < list.size() && (is_quoted || list[end] != ','); ++end) {
        if (list[end] == '"') is_quoted = !is_quoted;
        if (list[end] == '\\' && is_quoted) ++end;
    }
    if (is_quoted) return take_until(list, ',');
    const std::string_view directive = list.substr(0, end);
    list.remove_prefix(std::min(end + 1, list.size()));
    return directive;
}

void note_directive(CacheControl& control, std::string_view name, std::string_view value) {
    using Flag = std::pair<std::string_view, bool CacheControl::*>;
    using Time = std::pair<std::string_view, std::optional<Duration> CacheControl::*>;
    static constexpr std::array flags{Flag{"public", &CacheControl::is_public},
                                      Flag{"private", &CacheControl::is_private},
                                      Flag{"no-cache", &CacheControl::no_cache},
                                      Flag{"no-store", &CacheControl::no_store},
                                      Flag{"no-transform", &CacheControl::no_transform},
                                      Flag{"must-revalidate", &CacheControl::must_revalidate},
                                      Flag{"proxy-revalidate", &CacheControl::must_revalidate},
                                      Flag{"must-understand", &CacheControl::must_understand},
                                      Flag{"only-if-cached", &CacheControl::only_if_cached}};
    static constexpr std::array times{
        Time{"max-age", &CacheControl::max_age}, Time{"s-maxage", &CacheControl::s_maxage},
        Time{"max-stale", &CacheControl::max_stale}, Time{"min-fresh", &CacheControl::min_fresh},
        Time{"stale-if-error", &CacheControl::stale_if_error}};

    if (value.size() >= 2 && value.front() == '"' && value.back() == '"')
        value = value.substr(1, value.size() - 2);
    for (const auto& [known, flag] : flags) {
        if (equal_ignoring_case(name, known)) control.*flag = true;
    }
    for (const auto& [known, time] : times) {
        if (!equal_ignoring_case(name, known) || control.*time) continue;
        const bool is_unlimited = time == &CacheControl::max_stale && value.empty();
        control.*time = is_unlimited ? longest_delta : parse_delta_seconds(value).value_or(0s);
    }
}

}  // namespace

CacheControl CacheControl::of(const Headers& headers) {
    constexpr int max_directives = 64;
    CacheControl control;
    int count = 0;
    for (const Field& field : headers) {
        if (field.token != Token::cache_control) continue;
        for (std::string_view rest = field.value; !rest.empty();) {
            // What is left unread might forbid anything.
            if (++count > max_directives) return {.no_store = true, .no_transform = true};
            std::string_view directive = trim(take_directive(rest));
            const std::string_view name = trim(take_until(directive, '='));
            note_directive(control, name, directive);
        }
    }
    return control;
}

std::optional<Duration> parse_delta_seconds(std::string_view text) {
    if (text.empty() || !decimal_digits.has_all(text)) return std::nullopt;
    const std::chrono::seconds seconds{parse_digits<std::uint32_t>(text).value_or(UINT32_MAX)};
    return std::min(seconds, longest_delta);
}

}  // namespace gatehouse::http
