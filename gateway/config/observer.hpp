#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/value.hpp"

namespace gatehouse::config {

// What a feature reads a value as.
struct Type {
    enum class Kind : std::uint8_t { text, duration, size, choice, boolean, integer, list, table };

    Kind kind;
    std::int64_t least = 0;  // Both for an integer.
    std::int64_t most = 0;
    std::span<const std::string> choices;
};

// Is told how features read a file. Since asking for a key is what declares it, this is how anything learns
// of keys, types and defaults. A `table` or `name` is dotted, as in "routes.orders.retry", and the items of a
// list go by the list's name.
class Observer {
public:
    // `written` is null if the file lacks the key.
    virtual void on_key(const std::string& table, std::string_view key, const Value* written) = 0;
    virtual void on_read(const std::string& name, const Value& value, const Type& type) = 0;
    // The value that holds, written or not, in one spelling for each meaning. Nothing if the key is idle.
    virtual void on_effect(const std::string& name, std::optional<std::string> value) = 0;

    virtual void on_description(const std::string& /*table*/, std::string_view /*key*/,
                                std::string_view /*description*/) {}
    virtual void on_required(const std::string& /*table*/, std::string_view /*key*/) {}
    // The table's keys are names that the user chooses.
    virtual void on_names(const std::string& /*table*/, std::string_view /*example*/) {}
    virtual void on_path(const std::string& /*name*/, const std::string& /*path*/) {}

protected:
    ~Observer() = default;
};

inline Observer* observer_of(const Value& value) {
    return value.position.file == nullptr ? nullptr : value.position.file->observer;
}

}  // namespace gatehouse::config
