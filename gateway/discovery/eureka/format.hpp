#pragma once

// Eureka's JSON, in every spelling that its servers have used.

#include "base/result.hpp"
#include "discovery/registry/directory.hpp"

namespace gatehouse::discovery::eureka {

// The answer to GET apps or GET apps/delta.
struct Answer {
    RecordsByService listed;  // Each sorted by ID.
    RecordsByService deleted;
    std::string hash;  // Of the whole registry.
};

enum class Extent : bool { whole, delta };

// A malformed instance becomes a record that says so.
Result<Answer> parse_answer(std::string_view text, Extent extent, bool prefer_ip);

// As Eureka makes it: "DOWN_1_UP_7_". Records that it has lost do not count.
std::string hash_of(const RecordsByService& services);

}  // namespace gatehouse::discovery::eureka
