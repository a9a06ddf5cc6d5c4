#pragma once

// What the gateway must know of gRPC. The messages themselves are only a body.

#include <bitset>
#include <optional>
#include <string_view>

#include "base/failure.hpp"
#include "base/time.hpp"
#include "config/section.hpp"
#include "http/message/headers.hpp"

namespace gatehouse::http::grpc {

bool is_call(const Headers& request);

// From a trailers-only head, or from trailers.
std::optional<unsigned> status_in(const Headers& fields);
void add_status(Headers& fields, Failure failure);

std::optional<Duration> timeout_in(const Headers& request);
void set_timeout(Headers& request, Duration left);

using StatusSet = std::bitset<17>;
// A list of names, such as "unavailable".
void read_statuses(config::Section& section, config::Declaration key, StatusSet& statuses);

}  // namespace gatehouse::http::grpc
