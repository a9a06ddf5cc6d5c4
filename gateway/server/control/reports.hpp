#pragma once

// What commands report, as JSON. Each is an object with "ok".

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "setup/apps/apps.hpp"

namespace gatehouse::server {

boost::json::array json_of(const config::Diagnostics& diagnostics);
// With "text", which is how the diagnostics read on a terminal.
boost::json::object report_of(bool ok, const std::string& message,
                              const config::Diagnostics& diagnostics = {});
// The message for a name that is not among the `known` ones.
std::string no_such(std::string_view what, const std::string& name, const std::vector<std::string>& known);
boost::json::object status_of_apps(const setup::Apps& apps, const setup::Configuration& main);

}  // namespace gatehouse::server
