#pragma once

// The filters that come with gatehouse. Each has a reader here, and a row in the table in catalog.cpp.

#include "discovery/catalog.hpp"
#include "filters/filter.hpp"
#include "filters/host.hpp"
#include "filters/tally.hpp"

namespace gatehouse::filters {

// One [filters.NAME] being read. Reading it starts nothing, and changes nothing that runs.
struct Blueprint {
    std::string name;  // With its app's.
    std::string type;
    config::Section& section;
    Host& host;
    discovery::Catalog& services;
    const std::string& gateway_name;
    std::size_t workers;
};

class Builtin : public Filter {
public:
    explicit Builtin(const Blueprint& blueprint, Role own_role = Role::other)
        : Filter{blueprint.name, blueprint.section, own_role},
          tally_{blueprint.host.tallies.find_or_make(blueprint.type + ' ' + name, name, blueprint.type)} {}

    // One that sets variables calls them "TYPE.NAME".
    bool may_set(std::string_view variable) const override {
        return variable.starts_with(tally_->type + '.');
    }

    void count(Outcome outcome) const { tally_->count(outcome); }
    // Ends the request with `why`, and tells the log and the metrics.
    void refuse(Passage& passage, Failure why, Outcome outcome) const {
        passage.failure = why;
        passage.notes.filter = name;
        passage.notes.reason = outcome.name;
        count(outcome);
    }

private:
    std::shared_ptr<Tally> tally_;
};

std::shared_ptr<Filter> read_api_key(const Blueprint& blueprint);
std::shared_ptr<Filter> read_cache(const Blueprint& blueprint);
std::shared_ptr<Filter> read_compress(const Blueprint& blueprint);
std::shared_ptr<Filter> read_cors(const Blueprint& blueprint);
std::shared_ptr<Filter> read_forward_auth(const Blueprint& blueprint);
std::shared_ptr<Filter> read_ip_access(const Blueprint& blueprint);
std::shared_ptr<Filter> read_jwt(const Blueprint& blueprint);
std::shared_ptr<Filter> read_rate_limit(const Blueprint& blueprint);

}  // namespace gatehouse::filters
