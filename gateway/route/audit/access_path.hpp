#pragma once

#include "discovery/plan.hpp"
#include "route/route.hpp"

namespace gatehouse::route {

// One way by which requests get to a service, to files or to a handler: under one pattern of a route, to that
// route's target, its fallback's or its mirror.
struct AccessPath {
    enum class Through : std::uint8_t { target, fallback, mirror };

    // All of them, for a route that is in the app of `claim`, if that is not null.
    static std::vector<AccessPath> of(const Route& route, const Route* claim,
                                      const discovery::Locations& locations);

    // The same, for only those of its paths that `pattern` may match. Nothing if there are none.
    std::optional<AccessPath> within(const routing::Pattern& pattern) const;
    // Where a request for `path` arrives, in matching form. The keys of a rewrite all have `key_value`.
    std::optional<std::string> backend_path(const std::string& path, std::string_view key_value = "x") const;
    // Paths that arrive there.
    std::vector<std::string> paths_to(const std::string& backend) const;

    RouteMatch matched;
    const Route* serving = nullptr;
    Through through = Through::target;

    std::string target;  // "the service orders", "the files"
    std::vector<std::string> locations;
    std::shared_ptr<const upstream::ServerSet> server_set;
    std::string base_path;
    std::string host;  // If the route names one to the server.
    const PathEdits* edits = nullptr;
    bool is_rewritten = false;  // A path that a rewrite's regex does not match takes a way of its own.
    std::string index;          // Of `files`, for the way by a folder's path.

    // Both may be wider than the truth.
    routing::Pattern paths;
    routing::Pattern backend_paths;

    // Most guards of a server lead to the same few questions.
    mutable std::map<std::string, std::vector<std::string>> known_paths_to;

private:
    std::vector<std::string> search_paths_to(const std::string& backend) const;
};

}  // namespace gatehouse::route
