#include "review/schema/probe.hpp"

#include <algorithm>

namespace gatehouse::review {

// Nothing can be below /dev/null, so no path in the file leads to anything.
Probe::Probe(std::string name, std::string file, const Load& load) : name_{std::move(name)} {
    load({.path = "/dev/null/probe.toml", .text = std::move(file), .observer = this});
}

void Probe::on_key(const std::string& table, std::string_view key, const config::Value* /*written*/) {
    if (table == name_ && std::ranges::count(keys, key) == 0) keys.emplace_back(key);
}

void Probe::on_read(const std::string& name, const config::Value& /*value*/, const config::Type& type) {
    if (name != name_) return;
    kinds.insert(type.kind);
    if (type.kind == config::Type::Kind::integer) std::tie(least, most) = std::pair{type.least, type.most};
    if (type.kind == config::Type::Kind::choice) choices.assign(type.choices.begin(), type.choices.end());
}

void Probe::on_effect(const std::string& name, std::optional<std::string> value) {
    if (value && name.starts_with(name_ + '.')) defaults[name.substr(name_.size() + 1)] = *value;
}

void Probe::on_description(const std::string& table, std::string_view key, std::string_view description) {
    if (table == name_) descriptions.emplace(key, description);
}

void Probe::on_required(const std::string& table, std::string_view key) {
    if (table == name_) required.emplace(key);
}

void Probe::on_names(const std::string& table, std::string_view example) {
    if (table == name_) example_name = example;
}

}  // namespace gatehouse::review
