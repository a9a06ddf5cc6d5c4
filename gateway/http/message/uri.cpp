#include "http/message/uri.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::http {

std::optional<char> leading_escape(std::string_view text) {
    if (text.size() < 3 || text[0] != '%') return std::nullopt;
    const auto byte = parse_digits<unsigned>(text.substr(1, 2), 16);
    return byte ? std::optional{static_cast<char>(*byte)} : std::nullopt;
}

void append_encoded(TextBuffer& out, std::string_view text, const CharSet& plain) {
    constexpr std::string_view hex = "0123456789ABCDEF";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (plain.has(c)) {
            out << c;
        } else {
            out << '%' << hex[byte / 16] << hex[byte % 16];
        }
    }
}

void append_decoded(TextBuffer& out, std::string_view text, Plus plus) {
    while (!text.empty()) {
        const std::optional<char> escaped = leading_escape(text);
        out << escaped.value_or(text[0] == '+' && plus == Plus::is_space ? ' ' : text[0]);
        text.remove_prefix(escaped ? 3 : 1);
    }
}

Result<std::string> parse_origin_target(std::string_view text) {
    if (!text.starts_with('/')) return Error{R"(a path starts with "/")"};
    if (!is_target(text)) return Error{"a path has no fragment, spaces or unescaped non-ASCII letters"};
    return std::string{text};
}

// Errors never quote the text, which may hold a password.
Result<Url> Url::parse(std::string_view text) {
    Url url{.scheme = lower_case(take_until(text, ':'))};
    if (!lists("http,https,ws,wss", url.scheme) || !text.starts_with("//"))
        return Error{R"(the URL must start with "http://" or "https://")"};
    text.remove_prefix(2);
    if (const std::string lower = lower_case(text);
        lower.find(",http") != std::string::npos || lower.find(", http") != std::string::npos)
        return Error{
            R"(this looks like several URLs; where there may be several, write ["http://a", "http://b"])"};

    // The last "@" ends the credentials, so that a password from the environment needs no escaping.
    const std::size_t at = text.rfind('@');
    if (at != std::string_view::npos) {
        if (at > text.find('/') && net::HostPort::parse(text.substr(0, text.find('/')), 80)) {
            return Error{
                R"(an "@" after a "/" is ambiguous; write %40 for one in the path, or %2F for a slash in the password)"};
        }
        TextBuffer credentials;
        append_decoded(credentials, text.substr(0, at), Plus::is_itself);
        url.credentials = credentials.view();
        text.remove_prefix(at + 1);
    }

    url.authority = text.substr(0, text.find_first_of("/?#"));
    const auto endpoint = net::HostPort::parse(url.authority, url.is_secure() ? 443 : 80);
    if (!endpoint) return endpoint.error();
    url.endpoint = *endpoint;

    text.remove_prefix(url.authority.size());
    if (!is_target(text) || text.find('?') != std::string_view::npos) {
        return Error{
            "the URL may have a path, but no query, fragment, spaces or unescaped non-ASCII letters"};
    }
    url.path = text.substr(0, text.find_last_not_of('/') + 1);
    return url;
}

}  // namespace gatehouse::http
