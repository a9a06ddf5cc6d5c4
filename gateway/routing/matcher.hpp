#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/section.hpp"
#include "routing/condition.hpp"
#include "routing/pattern.hpp"

namespace gatehouse::routing {

using ListenerIds = std::map<std::string, http::ListenerId>;

// The half of a route that says which requests are its own. An empty list does not restrict, except that
// without a pattern nothing matches.
struct Matcher {
    std::string name;
    std::vector<Pattern> patterns;
    std::vector<std::string> hosts;    // As host_for_matching() gives them; a wildcard starts with "*.".
    std::vector<std::string> methods;  // Sorted. GET brings HEAD.
    std::vector<Condition> conditions;
    std::vector<http::ListenerId> listeners;
    std::int64_t priority = 0;

    bool takes_method(std::string_view method) const;
    // The conditions and the listener.
    bool is_satisfied_by(const Request& request) const;
    // Whether it is, by every request that satisfies `other`.
    bool is_satisfied_whenever(const Matcher& other) const;
    // Each pair of a host and a pattern is an entry of the table.
    std::size_t entry_count() const { return std::max<std::size_t>(hosts.size(), 1) * patterns.size(); }
    // Methods and listeners each count as one.
    std::size_t condition_count() const;
    // Equal for matchers that differ at most in name, hosts and patterns.
    std::string shape() const;
};

// Whether `host`, which may be a wildcard, stands for all that `other` does.
bool covers(std::string_view host, std::string_view other);
// An empty list has any host.
bool may_share_a_host(const std::vector<std::string>& some, const std::vector<std::string>& others);

// Reads `hosts`.
std::vector<std::string> parse_hosts(config::Section& section);
void read_priority(config::Section& section, Matcher& matcher);
Matcher parse_matcher(std::string name, config::Section& section, const ListenerIds& listeners);

}  // namespace gatehouse::routing
