#pragma once

// Eureka's JSON, in every spelling that its servers have used.

#include "base/result.hpp"
#include "discovery/registry/answer_parser.hpp"

namespace gatehouse::discovery::eureka {

// The answer to GET apps or GET apps/delta.
struct Answer {
    RecordsByService listed;  // Each sorted by ID.
    RecordsByService deleted;
    std::string hash;  // Of the whole registry.
};

enum class Extent : bool { whole, delta };

// A malformed instance becomes a record that says so.
AnswerFormat answer_format(Extent extent, bool prefer_ip);
Result<Answer> read_answer(Result<ParsedAnswer> parsed);

// As Eureka makes it: "DOWN_1_UP_7_". Records that it has lost do not count.
std::string hash_of(const RecordsByService& services);

}  // namespace gatehouse::discovery::eureka
