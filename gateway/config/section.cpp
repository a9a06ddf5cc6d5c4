#include "config/section.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gatehouse::config {

Section::Section(const Value& table, std::string name, Diagnostics& diagnostics)
    : table_{&table}, name_{std::move(name)}, diagnostics_{&diagnostics} {}

Section::Section(std::shared_ptr<const Value> table, std::string name, Diagnostics& diagnostics)
    : Section{*table, std::move(name), diagnostics} {
    owned_ = std::move(table);
}

std::optional<Setting> Section::find(std::string_view key) {
    known_keys_.emplace_back(key);
    const Value* const value = is_table() ? table_->find(key) : nullptr;
    if (value == nullptr) return std::nullopt;
    return Setting{*value, name_, value->key, *diagnostics_};
}

std::optional<Setting> Section::find_unless_false(std::string_view key) {
    auto setting = find(key);
    return setting && setting->is_false() ? std::nullopt : setting;
}

std::optional<Setting> Section::require(std::string_view key, std::string_view example) {
    auto setting = find(key);
    if (!setting) error(fmt::format(R"(needs "{0}", such as {0} = {1})", key, example));
    return setting;
}

Section Section::section(std::string_view key) {
    if (const auto setting = find(key)) return setting->section();
    const Value empty{.position = table_->position, .key_position = table_->key_position};
    return {std::make_shared<const Value>(empty),
            name_.empty() ? std::string{key} : fmt::format("{}.{}", name_, key), *diagnostics_};
}

std::vector<Setting> Section::items(std::string_view key) {
    const auto setting = find(key);
    return setting ? setting->items() : std::vector<Setting>{};
}

std::vector<Setting> Section::entries() const {
    std::vector<Setting> entries;
    if (!is_table()) return entries;
    for (const Value& entry : table_->children) entries.emplace_back(entry, name_, entry.key, *diagnostics_);
    return entries;
}

std::optional<Setting> Section::one_of(const std::vector<std::string>& keys) {
    std::optional<Setting> chosen;
    for (const std::string& key : keys) {
        auto setting = find(key);
        if (setting && chosen) setting->error(fmt::format(R"(cannot go with "{}"; keep one)", chosen->key()));
        if (!chosen) chosen = std::move(setting);
    }
    return chosen;
}

bool Section::reject_unknown_keys() const {
    if (!is_table()) return false;
    bool found = false;
    for (const Value& entry : table_->children) {
        if (std::ranges::count(known_keys_, entry.key) > 0) continue;
        std::string hint = suggestion(entry.key, known_keys_);
        if (hint.empty()) {
            for (const std::string& key : known_keys_)
                hint += (hint.empty() ? "; the keys here are " : ", ") + key;
        }
        const std::string place = name_.empty() ? "" : " in [" + name_ + "]";
        diagnostics_->error(entry.key_position,
                            fmt::format("unknown key \"{}\"{}{}", entry.key, place, hint));
        found = true;
    }
    return found;
}

void Section::error(std::string_view problem) const {
    // What is not a table has been reported as that, and lacks every key.
    if (is_table()) diagnostics_->error(table_->position, message(problem));
}

void Section::warning(std::string_view problem) const {
    diagnostics_->warning(table_->position, message(problem));
}

std::string Section::message(std::string_view problem) const {
    return name_.empty() ? fmt::format("the file {}", problem) : fmt::format("[{}] {}", name_, problem);
}

}  // namespace gatehouse::config
