#pragma once

#include <map>
#include <set>

#include "filters/builtin.hpp"
#include "filters/selection.hpp"

namespace gatehouse::filters {

// Reads [filters] of one file, and finds those or plugins by name.
class Catalog {
public:
    struct Surroundings {
        Host& host;
        discovery::Catalog& services;
        const std::string& gateway_name;
        std::size_t workers;
        std::string scope;  // What an app's names start with.
        std::vector<std::string> plugin_names;
        FilterFinder find_plugin;
    };

    Catalog(config::Section& root, Surroundings surroundings);

    // Null after a mistake.
    std::shared_ptr<const Filter> find(const config::Setting& name);
    const std::set<std::string>& used() const { return used_; }

private:
    std::shared_ptr<const Filter> read(const config::Setting& entry) const;

    Surroundings surroundings_;
    std::map<std::string, std::shared_ptr<const Filter>> filters_;
    std::set<std::string> used_;
};

}  // namespace gatehouse::filters
