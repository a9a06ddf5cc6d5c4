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

// A key, with the line about it that the schema gives to editors. The name alone is for looking again at a
// key that is declared elsewhere. A test holds that the schema has a description for every key.
struct Declaration {
    Declaration(std::string_view key, std::string_view about = {}) : name{key}, description{about} {}
    Declaration(const char* key) : name{key} {}
    Declaration(const std::string& key) : name{key} {}

    std::string_view name;
    std::string_view description;
};

// A table being read. A feature asks for all of its keys, whether or not they are there. A key that is absent
// or wrong leaves the default in place. A section in which any key has been declared reports, when it is
// destroyed, those that nobody has asked for.
class Section {
public:
    Section(const Value& table, std::string name, Diagnostics& diagnostics);
    Section(std::shared_ptr<const Value> table, std::string name, Diagnostics& diagnostics);
    Section(Section&& other) noexcept;
    Section& operator=(Section&&) = delete;
    ~Section();

    const Value& value() const { return *table_; }

    std::optional<Setting> find(Declaration key);
    // For what false switches off.
    std::optional<Setting> find_unless_false(Declaration key);
    // Reports it when it is missing, with `example` as its value.
    std::optional<Setting> require(Declaration key, std::string_view example);
    // Absent, each of these reads as empty.
    Section section(Declaration key);
    std::vector<Setting> items(Declaration key);
    // For a table that is on by default.
    std::optional<Section> section_unless_false(Declaration key);
    // For a table whose keys are names that the user chose, such as `example`.
    std::vector<Setting> entries(std::string_view example = "name") const;
    // The one of `keys` that is there. More than one is reported.
    std::optional<Setting> one_of(const std::vector<Declaration>& keys);

    // Stores what `reader`, a member of Setting or a function of one, makes of the key.
    template <typename T, typename Reader, typename... Arguments>
    void read_with(Declaration key, T& out, Reader reader, Arguments... arguments) {
        const auto setting = find(key);
        if (!setting) return note_default(key.name, out);
        if (auto value = std::invoke(reader, *setting, arguments...)) out = static_cast<T>(std::move(*value));
    }

    void read(Declaration key, std::string& out) { read_with(key, out, &Setting::text); }
    void read(Declaration key, bool& out) { read_with(key, out, &Setting::boolean); }
    void read(Declaration key, Duration& out, Duration least = 1ms) {
        read_with(key, out, &Setting::duration, least);
    }
    template <std::integral T>
    void read(Declaration key, T& out, Range<std::int64_t> range) {
        read_with(key, out, &Setting::integer, range);
    }
    void read_timeout(Declaration key, Duration& out) { read_with(key, out, &Setting::timeout); }
    template <std::integral T>
    void read_size(Declaration key, T& out, Range<std::uint64_t> range) {
        read_with(key, out, &Setting::size, range);
        note_effect(key.name, [&] { return format_size(out); });
    }
    template <typename T>
    void read_choice(Declaration key, T& out, std::initializer_list<EnumValue<T>> choices) {
        read_with(key, out, &Setting::choice<T>, choices);
        note_effect(key.name, [&] { return std::ranges::find(choices, out, &EnumValue<T>::value)->name; });
    }

    // For `explain`, `diff` and the schema: what a key that is read with find() comes to, whether written or
    // not. `get` gives the value, which is no secret, and is called only if somebody asks.
    template <typename Get>
    void note_effect(std::string_view key, Get get) const {
        if (Observer* const observer = observer_of(*table_))
            observer->on_effect(dotted(name_, key), to_toml(get()));
    }
    void note_idle(const std::vector<std::string>& keys) const;

    // Reports them at once, for a reader whose outcome depends on it. Returns whether there were any.
    bool reject_unknown_keys();
    // After a mistake that leaves open which keys the table has.
    void ignore_other_keys() { unknown_keys_ = UnknownKeys::settled; }
    // About the table as a whole: `[name] <problem>`.
    void error(std::string_view problem) const;
    void warning(std::string_view problem) const;

private:
    enum class UnknownKeys : std::uint8_t { not_ours, to_report, settled };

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
    UnknownKeys unknown_keys_ = UnknownKeys::not_ours;
};

}  // namespace gatehouse::config
