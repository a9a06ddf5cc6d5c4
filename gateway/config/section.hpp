#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/setting.hpp"
#include "config/to_toml.hpp"
#include "config/units.hpp"

namespace gatehouse::config {

// A table being read. Asking for a key is what declares it: a feature asks for all of its keys, whether or
// not they are there, and then calls reject_unknown_keys(). A key that is absent or wrong leaves the
// default in place.
class Section {
public:
    Section(const Value& table, std::string name, Diagnostics& diagnostics);
    Section(std::shared_ptr<const Value> table, std::string name, Diagnostics& diagnostics);

    const Value& value() const { return *table_; }

    std::optional<Setting> find(std::string_view key);
    // For what false switches off.
    std::optional<Setting> find_unless_false(std::string_view key);
    // Reports it when it is missing, with `example` as its value.
    std::optional<Setting> require(std::string_view key, std::string_view example);
    // Absent, each of these reads as empty.
    Section section(std::string_view key);
    std::vector<Setting> items(std::string_view key);
    // For a table that is on by default.
    std::optional<Section> section_unless_false(std::string_view key);
    // For a table whose keys are names that the user chose, such as `example`.
    std::vector<Setting> entries(std::string_view example = "name") const;
    // The one of `keys` that is there. More than one is reported.
    std::optional<Setting> one_of(const std::vector<std::string>& keys);

    // Stores what `reader`, a member of Setting or a function of one, makes of the key.
    template <typename T, typename Reader, typename... Arguments>
    void read_with(std::string_view key, T& out, Reader reader, Arguments... arguments) {
        const auto setting = find(key);
        if (!setting) return note_default(key, out);
        if (auto value = std::invoke(reader, *setting, arguments...)) out = static_cast<T>(std::move(*value));
    }

    void read(std::string_view key, std::string& out) { read_with(key, out, &Setting::text); }
    void read(std::string_view key, bool& out) { read_with(key, out, &Setting::boolean); }
    void read(std::string_view key, Duration& out, Duration least = 1ms) {
        read_with(key, out, &Setting::duration, least);
    }
    template <std::integral T>
    void read(std::string_view key, T& out, Range<std::int64_t> range) {
        read_with(key, out, &Setting::integer, range);
    }
    void read_timeout(std::string_view key, Duration& out) { read_with(key, out, &Setting::timeout); }
    template <std::integral T>
    void read_size(std::string_view key, T& out, Range<std::uint64_t> range) {
        read_with(key, out, &Setting::size, range);
        note_effect(key, [&] { return format_size(out); });
    }
    template <typename T>
    void read_choice(std::string_view key, T& out, std::initializer_list<EnumValue<T>> choices) {
        read_with(key, out, &Setting::choice<T>, choices);
        note_effect(key, [&] { return std::ranges::find(choices, out, &EnumValue<T>::value)->name; });
    }

    // For `explain`, `diff` and the schema: what a key that is read with find() comes to, whether written or
    // not. `get` gives the value, which is no secret, and is called only if somebody asks.
    template <typename Get>
    void note_effect(std::string_view key, Get get) const {
        if (Observer* const observer = observer_of(*table_))
            observer->on_effect(dotted(name_, key), to_toml(get()));
    }
    void note_idle(const std::vector<std::string>& keys) const;

    // Returns whether there were any.
    bool reject_unknown_keys() const;
    // About the table as a whole: `[name] <problem>`.
    void error(std::string_view problem) const;
    void warning(std::string_view problem) const;

private:
    template <typename T>
    void note_default(std::string_view key, const T& value) const {
        if constexpr (std::same_as<T, std::string>) {
            if (value.empty()) return;
        }
        if constexpr (std::integral<T> || std::same_as<T, Duration> || std::same_as<T, std::string>)
            note_effect(key, [&] { return value; });
    }

    bool is_table() const { return table_->kind == Value::Kind::table; }
    std::string message(std::string_view problem) const;

    std::shared_ptr<const Value> owned_;
    const Value* table_;
    std::string name_;
    Diagnostics* diagnostics_;
    std::vector<std::string> known_keys_;
};

}  // namespace gatehouse::config
