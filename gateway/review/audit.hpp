#pragma once

#include "review/inspection.hpp"

namespace gatehouse::review {

// Adds to its diagnostics what is allowed but probably not meant. It compares pairs of routes, so it is for
// `check` and not for a reload.
void audit(Inspection& inspection);

}  // namespace gatehouse::review
