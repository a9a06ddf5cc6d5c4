#include "http/http1/head_parser.hpp"

#include "http/limits.hpp"
#include "http/message/syntax.hpp"
#include "http/message/websocket.hpp"

namespace gatehouse::http::http1 {
namespace {

using Kind = Framing::Kind;

std::string_view take_line(std::string_view& block) {
    std::string_view line = take_until(block, '\n');
    if (!line.empty()) line.remove_suffix(1);
    return line;
}

// Nearly all names are of letters and dashes, which can be passed over many at a time.
std::size_t name_length(std::string_view text) {
    const std::size_t usual = bytes::find_first(
        text, [](auto c) { return (((c | 0x20) < 'a') | ((c | 0x20) > 'z')) & (c != '-'); });
    text.remove_prefix(usual);
    return usual + token_characters.run_length(text);
}

Result<Version, Failure> parse_version(std::string_view text) {
    const bool has_form = text.size() == 8 && text.starts_with("HTTP/") && decimal_digits.has(text[5]) &&
                          text[6] == '.' && decimal_digits.has(text[7]);
    if (!has_form) return Failure::bad_request;
    if (text[5] != '1') return Failure::version_not_supported;
    return text[7] == '0' ? Version::http1_0 : Version::http1_1;
}

Result<Framing, Failure> parse_transfer_coding(const Headers& headers, Version version) {
    if (version == Version::http1_0 || headers.has(Token::content_length) ||
        headers.count(Token::transfer_encoding) > 1) {
        return Failure::bad_request;
    }
    std::string_view codings = headers.value(Token::transfer_encoding);
    if (equal_ignoring_case(codings, "chunked")) return Framing{Kind::chunked};

    // "gzip, chunked" is well formed, and merely not supported.
    while (codings.find(',') != std::string_view::npos) {
        const std::string_view coding = trim(take_until(codings, ','));
        if (!is_token(coding) || equal_ignoring_case(coding, "chunked")) return Failure::bad_request;
    }
    return equal_ignoring_case(trim(codings), "chunked") ? Failure::not_implemented : Failure::bad_request;
}

// `undeclared` is how a body ends that has neither field.
Result<Envelope, Failure> parse_envelope(Headers& headers, Version version, Kind undeclared) {
    // Each name is compared with every field, so their number is bounded.
    constexpr std::ptrdiff_t max_connection_fields = 32;
    Envelope envelope{.framing = {undeclared}, .connection_fields = headers.joined(Token::connection)};
    bool closes = false;
    bool keeps_alive = version == Version::http1_1;
    bool upgrades = false;
    std::ptrdiff_t commas = 0;
    for (std::string_view rest = envelope.connection_fields; !rest.empty();) {
        const std::size_t size = rest.size();
        const std::string_view member = take_until(rest, ',');
        if (member.size() < size && ++commas >= max_connection_fields) return Failure::bad_request;
        const std::string_view option = trim(member);
        closes = closes || equal_ignoring_case(option, "close");
        keeps_alive = keeps_alive || equal_ignoring_case(option, "keep-alive");
        upgrades = upgrades || equal_ignoring_case(option, "upgrade");
    }
    if (headers.has(Token::transfer_encoding)) {
        const auto framing = parse_transfer_coding(headers, version);
        if (!framing) return framing.error();
        envelope.framing = *framing;
    } else if (const Field* const field = headers.find(Token::content_length)) {
        const auto length = parse_digits<std::uint64_t>(field->value);
        if (!length || *length > INT64_MAX || headers.count(Token::content_length) > 1)
            return Failure::bad_request;
        envelope.framing = {Kind::by_length, *length};
    }
    envelope.keep_alive = keeps_alive && !closes;
    envelope.upgrades_to_websocket =
        upgrades && version == Version::http1_1 && headers.lists(Token::upgrade, "websocket");
    return envelope;
}

// In the absolute form, "http://host/path", the target's authority overrides Host.
std::optional<Failure> set_target(RequestHead& head, std::string_view method, std::string_view target) {
    std::string_view authority = head.headers.value(Token::host);
    const std::size_t host_fields = head.headers.count(Token::host);
    bool is_host_sound = host_fields == 1 || (host_fields == 0 && head.version == Version::http1_0);

    if (starts_ignoring_case(target, "http://") || starts_ignoring_case(target, "https://")) {
        is_host_sound = is_host_sound && (authority.empty() || parse_authority(authority));
        target.remove_prefix(target.find('/') + 2);
        authority = target.substr(0, target.find_first_of("/?"));
        target.remove_prefix(authority.size());
        if (!target.starts_with('/')) target = head.headers.arena().join({"/", target});
        is_host_sound = is_host_sound && !authority.empty();
    }
    const auto failure = set_request_line(head, method, authority, target);
    return failure || is_host_sound ? failure : Failure::bad_request;
}

}  // namespace

[[gnu::flatten]] std::optional<Failure> parse_fields(std::string_view block, std::size_t max_fields,
                                                     Headers& fields) {
    while (!block.empty()) {
        const std::string_view name{block.data(), name_length(block)};
        block.remove_prefix(name.size());
        if (name.empty() || block.empty() || block[0] != ':') return Failure::bad_request;
        const bool has_space = block.size() > 1 && block[1] == ' ';
        block.remove_prefix(has_space ? 2 : 1);

        const std::string_view value{block.data(), field_value_length(block)};
        block.remove_prefix(value.size());
        if (block.size() < 2 || block[0] != '\r' || block[1] != '\n') return Failure::bad_request;
        block.remove_prefix(2);

        if (fields.size() == max_fields) return Failure::head_too_large;
        fields.add({.name = name, .value = trim(value), .token = token_of(name), .starts_a_line = has_space});
    }
    return std::nullopt;
}

Result<Envelope, Failure> parse_request_head(std::string_view block, std::size_t max_fields,
                                             RequestHead& head) {
    std::string_view line = take_line(block);
    const std::string_view method = take_until(line, ' ');
    const std::string_view target = take_until(line, ' ');
    const auto version = parse_version(line);
    if (!version) return version.error();
    head.version = *version;

    // The request line is stored even if a field is bad, so that the log can say what was refused.
    const auto field_failure = parse_fields(block, max_fields, head.headers);
    const auto target_failure = set_target(head, method, target);
    if (field_failure) return *field_failure;
    if (target_failure) return *target_failure;

    auto envelope = parse_envelope(head.headers, head.version, Kind::by_length);
    if (!envelope) return envelope;
    head.accepts_trailers = head.headers.lists(Token::te, "trailers");
    remove_connection_fields(head.headers);
    // Every other offer to upgrade has just been dropped, and the request goes on as an ordinary one.
    head.is_websocket =
        envelope->upgrades_to_websocket && head.method == "GET" && !envelope->framing.has_body();
    if (head.is_websocket) {
        const Field* const key = head.headers.find(websocket::key_field);
        if (key == nullptr || !websocket::is_key(key->value)) return Failure::bad_request;
        head.headers.remove(Token::content_length);
        *envelope = {.framing = {Kind::until_close}};
    }
    head.has_body = envelope->framing.has_body();
    if (head.version == Version::http1_0) head.headers.remove(Token::expect);
    return envelope;
}

std::optional<Envelope> parse_response_head(std::string_view block, bool answers_head_request,
                                            ResponseHead& head) {
    std::string_view line = take_line(block);
    const auto version = parse_version(take_until(line, ' '));
    const std::string_view code = take_until(line, ' ');
    head.status = code.size() == 3 ? parse_digits<std::uint16_t>(code).value_or(0) : 0;
    head.reason = line;
    if (!version || head.status < 100 || head.status > 599 || !is_field_value(head.reason))
        return std::nullopt;
    if (parse_fields(block, backend_head_limits.max_fields, head.headers)) return std::nullopt;

    auto envelope = parse_envelope(head.headers, *version, Kind::until_close);
    if (!envelope) return std::nullopt;
    if (answers_head_request || !status_allows_body(head.status)) envelope->framing = {};
    if (head.status == 101) envelope->framing = {Kind::until_close};
    if (envelope->framing.kind == Kind::until_close) envelope->keep_alive = false;
    head.has_body = envelope->framing.has_body();
    remove_connection_fields(head.headers);
    if (head.status < 200 || head.status == 204) head.headers.remove(Token::content_length);
    return *envelope;
}

std::string flaw_in_response_head(std::string_view block) {
    const auto version = parse_version(take_line(block).substr(0, std::string_view{"HTTP/1.1"}.size()));
    Headers fields;
    if (const auto failure = parse_fields(block, backend_head_limits.max_fields, fields))
        return failure == Failure::head_too_large
                   ? "it has too many headers"
                   : "header " + std::to_string(fields.size() + 1) + " has a bad name or value";
    return version && !parse_envelope(fields, *version, Kind::until_close)
               ? "Content-Length or Transfer-Encoding is not valid, or they disagree"
               : "the status line is not valid";
}

}  // namespace gatehouse::http::http1
