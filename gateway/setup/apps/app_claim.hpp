#pragma once

#include <boost/json/value.hpp>
#include <set>

#include "discovery/plan.hpp"
#include "setup/apps/app_match.hpp"

namespace gatehouse::setup {

// What an app holds even while it is refused, so that no other route serves it without the app's guards.
struct AppClaim {
    AppMatch match;
    std::set<std::string> services;  // By their names in registries, in lower case, and by their servers.

    static AppClaim of(const AppMatch& match, const discovery::Plan& plan);
    // For a file with mistakes, in which any text may be meant as a service. Nothing if a service cannot be
    // told, and `needs_services`.
    static std::optional<AppClaim> guess(const AppMatch& match, const config::Value& file,
                                         bool needs_services);

    static std::optional<AppClaim> from(const boost::json::value& stored);
    boost::json::value to_json() const;
};

}  // namespace gatehouse::setup
