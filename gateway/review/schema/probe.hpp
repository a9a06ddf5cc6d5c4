#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "config/observer.hpp"

namespace gatehouse::review {

// What the features make of one dotted `name` when a small file is loaded. Its mistakes do not matter, since
// reading goes on after them.
class Probe final : public config::Observer {
public:
    using Load = std::function<void(config::SourceFile)>;

    Probe(std::string name, std::string file, const Load& load);

    bool was_read_as(config::Type::Kind kind) const { return kinds.contains(kind); }

    // As a value.
    std::set<config::Type::Kind> kinds;
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::vector<std::string> choices;

    // As a table.
    std::vector<std::string> keys;
    std::set<std::string> required;
    std::map<std::string, std::string> defaults;
    std::map<std::string, std::string> descriptions;
    std::optional<std::string> example_name;

private:
    void on_key(const std::string& table, std::string_view key, const config::Value* written) override;
    void on_read(const std::string& name, const config::Value& value, const config::Type& type) override;
    void on_effect(const std::string& name, std::optional<std::string> value) override;
    void on_description(const std::string& table, std::string_view key,
                        std::string_view description) override;
    void on_required(const std::string& table, std::string_view key) override;
    void on_names(const std::string& table, std::string_view example) override;

    std::string name_;
};

}  // namespace gatehouse::review
