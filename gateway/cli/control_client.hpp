#pragma once

#include <boost/json/object.hpp>

#include "cli/commands.hpp"

namespace gatehouse::cli {

// The running daemon's report. If there is none, one that says why.
boost::json::object ask_daemon(const Options& options, const boost::json::object& command);

}  // namespace gatehouse::cli
