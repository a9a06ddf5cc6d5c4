#pragma once

#include <boost/range/iterator_range_core.hpp>
#include <map>
#include <vector>

#include "config/observer.hpp"

namespace gatehouse::config {

// The settings that hold once a file has been read, defaults included, by their dotted names. The file must
// outlive it.
class EffectiveSettings final : public Observer {
public:
    struct Entry {
        Position position;     // Without a file for a default.
        std::string shown;     // Safe to print: ${...} stays as it is, and secrets are stars.
        std::string identity;  // Equal for equal values. It may be secret.
        std::vector<std::string> paths;
        std::map<std::string, std::string> substitutions;  // What each ${...} stands for.
        bool is_table = false;

        bool is_default() const { return position.file == nullptr; }
    };
    using Entries = std::map<std::string, Entry>;
    using Range = boost::iterator_range<Entries::const_iterator>;

    const Entry* find(const std::string& name) const;
    // At any depth. The root has no name.
    Range under(const std::string& table) const;
    // Gives a table the settings of another.
    void copy_table(const std::string& from, const std::string& to);
    void erase(const std::string& name);

    void on_key(const std::string& table, std::string_view key, const Value* written) override;
    void on_read(const std::string& name, const Value& value, const Type& type) override;
    void on_effect(const std::string& name, std::optional<std::string> value) override;
    void on_path(const std::string& name, const std::string& path) override;

private:
    // What is in a list belongs to the list's own entry.
    Entry* list_around(std::string_view name);

    Entries entries_;
};

}  // namespace gatehouse::config
