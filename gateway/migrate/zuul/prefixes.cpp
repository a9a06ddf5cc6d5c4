#include "migrate/zuul/prefixes.hpp"

#include <fmt/core.h>

#include "migrate/spring/live_text.hpp"
#include "routing/pattern.hpp"

namespace gatehouse::migrate {
namespace {

std::string tidy_prefix(Property setting) {
    setting.translated("it is in front of each path");
    std::string prefix;
    for (const std::string& segment : split_words(setting.text(), '/')) prefix += '/' + segment;
    return prefix;
}

std::size_t count_segments(std::string_view path) {
    return split_words(path, '/').size();
}

// Unlike Regex::quote(), it leaves slashes and hyphens readable.
std::string quoted_for_regex(std::string_view text) {
    std::string regex;
    for (const char c : text) regex.append(CharSet{R"(\.+*?()[]{}|^$)"}.has(c) ? 1 : 0, '\\') += c;
    return regex;
}

}  // namespace

Prefixes::Prefixes(Property root)
    : context_{tidy_prefix(root["server.servlet.contextPath"].or_else(root["server.contextPath"]))},
      global_{tidy_prefix(root["zuul.prefix"])},
      strips_global_{root["zuul.stripPrefix"].boolean().value_or(true)},
      announces_{root["zuul.addProxyHeaders"].boolean().value_or(true)} {}

void Prefixes::strip(DraftRoute& route, const std::string& pattern, bool strips_own, Property from) const {
    // Zuul takes off the text before the first star, less the one character that it expects to be a slash.
    const std::size_t star = pattern.find('*');
    std::string own = strips_own && star != std::string::npos && star > 1 ? pattern.substr(0, star - 1) : "";
    const bool has_wildcards = own.find_first_of("?{") != std::string::npos;
    if (has_wildcards) {
        own = pattern.substr(0, pattern.rfind('/', star));
        from.changed(
            "Zuul could not strip a prefix that has ? or {}; gatehouse strips the segments before the star");
    }
    const bool cuts_a_segment = !own.empty() && pattern[own.size()] != '/';
    const bool keeps_global = !strips_global_ && !global_.empty();
    const bool rewrites = !own.empty() && (keeps_global || cuts_a_segment);

    std::string stripped = context_;
    if (!keeps_global) stripped += global_ + (rewrites ? "" : own);
    if (const std::size_t count = count_segments(stripped); count > 0) {
        const auto parsed = routing::Pattern::parse(whole() + pattern);
        const bool is_up_to_wildcard = parsed && parsed->prefix_length() == count;
        route.keys.set("strip_prefix", is_up_to_wildcard ? Toml::boolean(true)
                                                         : Toml::number(static_cast<std::int64_t>(count)));
    }
    if (rewrites) {
        const std::string kept = keeps_global ? global_ : "";
        const std::string gone =
            has_wildcards ? fmt::format("(?:/[^/]+){{{}}}", count_segments(own)) : quoted_for_regex(own);
        Toml& rewrite = route.keys.table("rewrite");
        rewrite.set("regex",
                    Toml::pattern(quoted_for_regex(kept) + gone + (kept.empty() ? "/?(.*)" : "(.*)")));
        rewrite.set("to", Toml::pattern(kept.empty() ? "/{1}" : kept + "{1}"));
    }
    if (const std::string told = whole() + own; announces_ && told != stripped && !has_wildcards)
        route.keys.table("request_headers").table("set").set("x-forwarded-prefix", Toml::text(told));
}

void Prefixes::strip_automatic(DraftRoute& route) const {
    if (strips_global_ || global_.empty()) return;
    route.keys.set("strip_prefix", Toml::boolean(false));
    Toml& rewrite = route.keys.table("rewrite");
    rewrite.set("regex", Toml::pattern(quoted_for_regex(whole()) + "/[^/]+(.*)"));
    rewrite.set("to", Toml::pattern(global_ + "{1}"));
}

}  // namespace gatehouse::migrate
