#include "config/document.hpp"

#include <re2/re2.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/files.hpp"

namespace gatehouse::config {
namespace {

constexpr int max_depth = 32;
constexpr const char* too_deep = "tables and lists nest more than 32 deep";

// toml++ bounds the nesting of brackets, but would recurse once for each part of a dotted key.
std::optional<std::uint32_t> line_of_endless_key(const std::string& text) {
    static const RE2 endless_key{R"(((?:\.[ \t]*(?:[\w-]+|'[^'\n]*'|"(?:[^"\\\n]|\\.)*")[ \t]*){64}))"};
    re2::StringPiece key;
    if (!RE2::PartialMatch(text, endless_key, &key)) return std::nullopt;
    return 1 + std::count(text.data(), key.data(), '\n');
}

// For what editors and word processors do to a file.
std::string advice_for(const toml::parse_error& error, std::string_view text) {
    if (error.description().find("utf-8") != std::string_view::npos) return "; save the file as UTF-8";
    const std::string_view line = line_of(text, error.source().begin.line);
    if (std::ranges::none_of(line, [](unsigned char byte) { return byte > 0x7f; })) return "";
    return R"(; outside quotes only ASCII will do, so look for curly quotes, special spaces, or a name that needs "quotes")";
}

struct Converter {
    const SourceFile& file;
    Diagnostics& diagnostics;

    Position position_of(const toml::source_region& region) const {
        return {&file, region.begin.line, region.begin.column};
    }

    Value convert(const toml::node& node, int depth) const {
        using enum Value::Kind;
        Value value{.kind = other, .position = position_of(node.source())};
        value.key_position = value.position;
        if (depth > max_depth) {
            diagnostics.error(value.position, too_deep);
        } else if (const auto* text = node.as_string()) {
            value.kind = string;
            value.text = text->get();
        } else if (node.is_integer() || node.is_boolean()) {
            value.kind = node.is_integer() ? integer : boolean;
            value.number = node.value_or(std::int64_t{0});
        } else if (const auto* items = node.as_array()) {
            value.kind = list;
            for (const toml::node& item : *items) value.children.push_back(convert(item, depth + 1));
        } else if (const auto* entries = node.as_table()) {
            value.kind = table;
            value.children = convert_entries(*entries, depth + 1);
        }
        return value;
    }

    std::vector<Value> convert_entries(const toml::table& table, int depth) const {
        std::vector<Value> entries;
        for (const auto& [key, node] : table) {
            Value& entry = entries.emplace_back(convert(node, depth));
            entry.key = key.str();
            entry.key_position = position_of(key.source());
        }
        std::ranges::sort(entries, {}, [](const Value& entry) {
            return std::pair{entry.key_position.line, entry.key_position.column};
        });
        return entries;
    }
};

}  // namespace

Document::Document(std::string path, Diagnostics& diagnostics, Observer* observer)
    : source_{.path = std::move(path), .observer = observer}, diagnostics_{diagnostics} {
    auto text = read_file(source_.path);
    if (!text) {
        diagnostics_.error(root_.position, text.error().message);
        return;
    }
    source_.text = std::move(*text);
    parse();
}

Document::Document(SourceFile source, Diagnostics& diagnostics)
    : source_{std::move(source)}, diagnostics_{diagnostics} {
    parse();
}

void Document::parse() {
    if (const auto line = line_of_endless_key(source_.text)) {
        return diagnostics_.error({&source_, *line, 1}, too_deep);
    }
    const Converter converter{source_, diagnostics_};
    try {
        root_.children = converter.convert_entries(toml::parse(source_.text), 1);
        readable_ = true;
    } catch (const toml::parse_error& error) {
        diagnostics_.error(converter.position_of(error.source()),
                           without_secrets(error.description()) + advice_for(error, source_.text));
    }
}

}  // namespace gatehouse::config
