#pragma once

#include <unordered_map>

#include "route/audit/guard.hpp"
#include "route/audit/pattern_index.hpp"
#include "route/edits/request_edits.hpp"

namespace gatehouse::route {

// The paths that are guarded at each server, as the server sees them. The audit has made sure that no open
// route leads to them as they are spelt; this is for the spellings that a lenient server takes for them,
// whichever routes those would meet. Immutable once the audit has filled it.
class GuardedPaths {
public:
    void add(const std::string& location, const routing::Pattern& at_backend, const AccessGuard& guard);
    // After all of those.
    void add_server_sets(const discovery::Locations& locations);

    // Whether a server of the route may take `backend_path` for one with a guard that the request has not
    // passed.
    bool may_be_taken_for_one(std::string_view backend_path, const routing::Request& request,
                              const RequestEdits& way) const {
        return !by_server_set_.empty() && look_at(backend_path, request, way);
    }

private:
    struct Entry {
        routing::Pattern pattern;
        const filters::Filter* filter;  // Only ever compared, since it may be gone.
        std::optional<routing::Condition> condition;
        bool is_certificate;

        bool is_passed_by(const routing::Request& request, const RequestEdits& way) const;
    };
    struct AtLocation {
        PatternIndex<std::vector<Entry>> entries;
        bool has_capitals = false;
    };

    bool look_at(std::string_view backend_path, const routing::Request& request,
                 const RequestEdits& way) const;

    std::map<std::string, AtLocation> by_location_;
    std::unordered_map<const upstream::ServerSet*, std::vector<const AtLocation*>> by_server_set_;
};

}  // namespace gatehouse::route
