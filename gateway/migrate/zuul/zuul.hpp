#pragma once

#include "migrate/draft/draft.hpp"

namespace gatehouse::migrate {

// Everything under `zuul`, with Ribbon, Hystrix and the registry. What Zuul did unasked is written out.
void translate_zuul(Property root, Draft& draft);

}  // namespace gatehouse::migrate
