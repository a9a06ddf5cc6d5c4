#include "config/setting.hpp"

#include <fmt/core.h>

#include "base/memory/limit.hpp"
#include "base/text/text.hpp"
#include "config/section.hpp"
#include "config/substitution.hpp"
#include "config/to_toml.hpp"
#include "config/units.hpp"

namespace gatehouse::config {

using Kind = Value::Kind;

Setting::Setting(const Value& value, std::string table, std::string key, Diagnostics& diagnostics)
    : value_{&value}, table_{std::move(table)}, key_{std::move(key)}, diagnostics_{&diagnostics} {}

std::optional<std::string> Setting::text() const {
    const auto written = literal_text();
    if (!written) return std::nullopt;
    return accept(substitute(*written, value_->position.file->path));
}

std::optional<std::string> Setting::literal_text() const {
    require_memory();
    note_read_as({Type::Kind::text});
    if (!expect(Kind::string, "a string in quotes")) return std::nullopt;
    return value_->text;
}

std::optional<std::string> Setting::path() const {
    return parsed([&](const std::string& path) -> Result<std::string> {
        if (path.empty()) return Error{"the path is empty"};
        std::string beside = path_beside(value_->position.file->path, path);
        if (Observer* const observer = observer_of(*value_)) observer->on_path(name(), beside);
        return beside;
    });
}

std::optional<bool> Setting::boolean() const {
    note_read_as({Type::Kind::boolean});
    if (!expect(Kind::boolean, "true or false, without quotes")) return std::nullopt;
    return is_true();
}

std::optional<std::int64_t> Setting::integer(Range<std::int64_t> range) const {
    note_read_as({Type::Kind::integer, range.least, range.most});
    if (!expect(Kind::integer, is(Kind::string) ? "a whole number, without quotes" : "a whole number"))
        return std::nullopt;
    if (value_->number >= range.least && value_->number <= range.most) return value_->number;
    error(fmt::format("must be from {} to {}", range.least, range.most));
    return std::nullopt;
}

std::optional<Duration> Setting::duration(Duration least) const {
    note_read_as({Type::Kind::duration});
    const auto written = text_with_unit("s", "ms");
    if (!written) return std::nullopt;
    const auto duration = parse_duration(*written);
    if (duration && *duration >= least) {
        note_effect(to_toml(*duration));
        return duration;
    }
    error(duration ? fmt::format("must be at least \"{}\"", format_duration(least))
                   : quoted() + R"( is not a duration; write one like "250ms", "30s" or "1m30s")");
    return std::nullopt;
}

std::optional<Duration> Setting::timeout() const {
    return is_false() ? forever : duration();
}

std::optional<std::uint64_t> Setting::size(Range<std::uint64_t> range) const {
    note_read_as({Type::Kind::size});
    const auto written = text_with_unit("B", "KiB");
    if (!written) return std::nullopt;
    const auto size = parse_size(*written);
    if (size && *size >= range.least && *size <= range.most) {
        note_effect(to_toml(format_size(*size)));
        return size;
    }
    error(size
              ? fmt::format(R"(must be from "{}" to "{}")", format_size(range.least), format_size(range.most))
              : quoted() + R"( is not a size; write one like "512B", "64KiB" or "10MB")");
    return std::nullopt;
}

std::vector<Setting> Setting::items() const {
    note_read_as({Type::Kind::list});
    if (!is(Kind::list)) return {*this};
    std::vector<Setting> items;
    for (const Value& item : value_->children) items.emplace_back(item, table_, key_, *diagnostics_);
    return items;
}

std::vector<Setting> Setting::at_least_one_item() const {
    if (is(Kind::list) && value_->children.empty()) error("the list is empty; add an item or remove the key");
    return items();
}

Section Setting::section() const {
    require_memory();
    note_read_as({Type::Kind::table});
    expect(Kind::table, "a table, such as { key = value }");
    return {*value_, name(), *diagnostics_};
}

Section Setting::section_over(const Value& defaults, const std::vector<std::string>& appending_keys) const {
    if (defaults.children.empty() || !is(Kind::table)) return section();
    require_memory();
    return {std::make_shared<const Value>(merged(defaults, *value_, appending_keys)), name(), *diagnostics_};
}

std::optional<std::size_t> Setting::index_among(const std::vector<std::string>& names) const {
    note_read_as({.kind = Type::Kind::choice, .choices = names});
    const auto word = text();
    if (!word) return std::nullopt;
    std::string all;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (equal_ignoring_case(names[i], *word)) return i;
        all += fmt::format("{}\"{}\"", i == 0 ? "" : ", ", names[i]);
    }
    error(fmt::format("{} is not one of {}{}", quoted(), all, suggestion(*word, names)));
    return std::nullopt;
}

void Setting::error(std::string_view problem) const {
    diagnostics_->error(value_->position, message(problem));
}

void Setting::warning(std::string_view problem) const {
    diagnostics_->warning(value_->position, message(problem));
}

std::string Setting::quoted() const {
    return '"' + without_secrets(value_->text) + '"';
}

void Setting::note_read_as(const Type& type) const {
    if (Observer* const observer = observer_of(*value_)) observer->on_read(name(), *value_, type);
}

void Setting::note_effect(const std::string& value) const {
    if (Observer* const observer = observer_of(*value_)) observer->on_effect(name(), value);
}

bool Setting::expect(Kind kind, std::string_view description) const {
    if (!is(kind)) error(fmt::format("expected {}", description));
    return is(kind);
}

std::optional<std::string> Setting::text_with_unit(std::string_view unit, std::string_view other_unit) const {
    if (!is(Kind::integer)) return text();
    error(fmt::format(R"(a bare number has no unit; write "{0}{1}" or "{0}{2}")", value_->number, unit,
                      other_unit));
    return std::nullopt;
}

std::string Setting::message(std::string_view problem) const {
    if (table_.empty()) return fmt::format("\"{}\": {}", key_, problem);
    return fmt::format("\"{}\" in [{}]: {}", key_, table_, problem);
}

std::string Setting::name() const {
    return dotted(table_, key_);
}

}  // namespace gatehouse::config
