#pragma once

#include "filters/filter.hpp"
#include "filters/filter_state.hpp"
#include "route/edits/request_edits.hpp"

namespace gatehouse::proxy {

// The one place that knows what the gateway has derived from a caller, and so who may share a response.
// `to_backend` is what `edits` have made of the request that passed the filters, on its way to `arm`.
filters::Audience audience_of(const http::RequestHead& to_backend, const route::Arm& arm,
                              const route::RequestEdits& edits, const filters::FilterState& filtered,
                              const route::Request& request);

}  // namespace gatehouse::proxy
