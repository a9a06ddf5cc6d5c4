#pragma once

// What `diff` found, in both of its forms.

#include <boost/json/object.hpp>

#include "review/diff/changes.hpp"
#include "review/diff/moves.hpp"
#include "review/diff/replay.hpp"

namespace gatehouse::review {

struct Difference {
    std::vector<Change> changes;
    Moves moves;
    std::optional<Replay> replay;
    std::vector<std::string> caveats;  // About the replay.
};

boost::json::object json_of(const Difference& difference);
std::vector<std::string> lines_of(const Difference& difference);

}  // namespace gatehouse::review
