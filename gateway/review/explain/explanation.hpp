#pragma once

#include <boost/json/object.hpp>

#include "review/inspection.hpp"

namespace gatehouse::review {

// What becomes of the request and why, as `explain --json` prints it. The configuration is being studied.
boost::json::object explanation(Inspection& configuration, const setup::TestRequest& test_request);

}  // namespace gatehouse::review
