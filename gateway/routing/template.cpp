#include "routing/template.hpp"

#include <fmt/core.h>

#include "config/substitution.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::routing {
namespace {

constexpr CharSet reference_characters = alphanumerics + "_-.:*[]";
constexpr CharSet url_characters = segment_characters + "/;?#[]";
// A browser takes a backslash for a slash, which would let "/\host" lead to another site.
constexpr CharSet captured_path_characters = segment_characters + "/;[]";
constexpr CharSet key_in_url_characters = http::unreserved_characters + ":";

// The name in the braces that `text` starts with, if that is what they hold.
std::optional<std::string_view> leading_reference(std::string_view text) {
    if (!text.starts_with('{')) return std::nullopt;
    const std::size_t size = reference_characters.run_length(text.substr(1));
    if (size == 0 || !text.substr(1 + size).starts_with('}')) return std::nullopt;
    return text.substr(1, size);
}

// Up to the next brace that is not part of a ${...}.
std::size_t literal_length(std::string_view text) {
    std::size_t at = text.starts_with('{') ? 1 : 0;
    while (at < text.size() && text[at] != '{') {
        const std::string_view rest = text.substr(at);
        at += rest.starts_with("${") ? std::min(rest.find('}'), rest.size()) : rest.starts_with("$$") ? 2 : 1;
    }
    return at;
}

}  // namespace

std::optional<Template> Template::read(const config::Setting& setting, Use use,
                                       const HasCapture& has_capture) {
    return setting.parsed_literally([&](std::string_view text) {
        return parse(text, use, has_capture, &setting.value().position.file->path);
    });
}

Result<Template> Template::parse(std::string_view text, Use use, const HasCapture& has_capture,
                                 const std::string* file) {
    Template result;
    result.use_ = use;
    while (!text.empty()) {
        const auto name = leading_reference(text);
        const std::size_t size = name ? name->size() + 2 : literal_length(text);
        if (!name) {
            const std::string written{text.substr(0, size)};
            const Result<std::string> literal =
                file == nullptr ? written : config::substitute(written, *file);
            if (auto error = literal ? result.add_literal(*literal) : literal.error()) return *error;
        } else if (auto key = Key::parse(*name)) {
            result.parts_.emplace_back(std::move(*key));
        } else if (name->find(':') != std::string_view::npos) {
            return key.error();
        } else if (has_capture(*name)) {
            result.parts_.emplace_back(Capture{std::string{*name}});
        } else {
            return Error{fmt::format("nothing in the path captures {{{}}}", *name)};
        }
        text.remove_prefix(size);
    }
    return result;
}

std::optional<Error> Template::add_literal(std::string_view text) {
    TextBuffer literal;
    if (use_ == Use::query_value) {
        http::append_encoded(literal, text);
    } else if (!http::is_field_value(text)) {
        return Error{"the text has a line break or another control character"};
    } else if (use_ == Use::header_value) {
        literal << text;
    } else if (text.find_first_of("{}") != std::string_view::npos) {
        return Error{
            "a brace is unmatched, or does not hold a capture or key such as {id} or {header:x-tenant}"};
    } else {
        http::append_encoded(literal, text, url_characters);
    }
    parts_.emplace_back(std::string{literal.view()});
    return std::nullopt;
}

std::vector<Key> Template::keys() const {
    std::vector<Key> keys;
    for (const Part& part : parts_) {
        if (const Key* const key = std::get_if<Key>(&part)) keys.push_back(*key);
    }
    return keys;
}

std::string Template::outline() const {
    std::string text;
    for (const Part& part : parts_) {
        const auto* const literal = std::get_if<std::string>(&part);
        const auto* const capture = std::get_if<Capture>(&part);
        text += literal != nullptr ? *literal : capture != nullptr && capture->name == "**" ? "**" : "*";
    }
    return text;
}

bool Template::starts_with(std::string_view text) const {
    const auto* const literal = parts_.empty() ? nullptr : std::get_if<std::string>(&parts_.front());
    return literal != nullptr && literal->starts_with(text);
}

bool Template::expand(TextBuffer& out, const Request& request, const AppendCapture& captures) const {
    const std::size_t start = out.size();
    return std::ranges::all_of(parts_, [&](const Part& part) {
        if (const auto* const capture = std::get_if<Capture>(&part)) return expand(out, *capture, captures);
        if (const auto* const key = std::get_if<Key>(&part)) return expand(out, *key, request);
        // Empty values must not turn "/{**}/edit" into "//edit", which names a host.
        const std::string_view literal = std::get<std::string>(part);
        out << literal.substr(
            use_ == Use::url && out.view().substr(start) == "/" && literal.starts_with('/') ? 1 : 0);
        return true;
    });
}

bool Template::expand(TextBuffer& out, const Capture& capture, const AppendCapture& captures) const {
    TextBuffer sent;
    if (!captures(sent, capture.name)) return false;
    if (use_ == Use::header_value) {
        out << sent.view();
    } else if (use_ == Use::query_value) {
        TextBuffer decoded;
        http::append_decoded(decoded, sent.view(), http::Plus::is_itself);
        http::append_encoded(out, decoded.view());
    } else if (sent.empty() && capture.name == "**" && out.view().ends_with('/') && out.size() > 1) {
        out.truncate(out.size() - 1);
    } else {
        http::append_encoded(out, sent.view(), captured_path_characters);
    }
    return true;
}

bool Template::expand(TextBuffer& out, const Key& key, const Request& request) const {
    const auto value = value_of(key, request);
    if (!value) return false;
    if (use_ == Use::header_value) {
        out << *value;
        return http::is_field_value(*value);
    }
    http::append_encoded(out, *value, use_ == Use::url ? key_in_url_characters : http::unreserved_characters);
    return true;
}

}  // namespace gatehouse::routing
