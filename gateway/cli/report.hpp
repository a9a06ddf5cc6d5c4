#pragma once

#include <boost/json/object.hpp>

#include "cli/commands.hpp"

namespace gatehouse::cli {

// For a report that is a message, perhaps with diagnostics.
ExitStatus print_report(const Options& options, boost::json::object report);

}  // namespace gatehouse::cli
