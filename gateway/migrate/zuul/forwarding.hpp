#pragma once

// How Zuul sent a request on. `zuul` is the group of all its settings.

#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// The Host, and the headers that it held back. `settings` are the route's own, if it has any.
void write_zuul_headers(DraftRoute& route, Property zuul, Property settings);
// A URL as the target. It comes after the route's prefixes have been stripped.
void write_zuul_url(DraftRoute& route, Property zuul, Property location);

}  // namespace gatehouse::migrate
