#pragma once

#include "review/inspection.hpp"

namespace gatehouse::review {

// Requests that one route had and another gets. A name is empty for no route.
struct Move {
    std::string before;
    std::string after;
    std::string example;
};

struct Moves {
    std::vector<Move> all;
    bool is_complete = true;  // The search did not run out of time.
};

// Found by trying where the routes whose conditions have changed overlap with others, so a move that only an
// unusual request makes may be missed.
Moves moves_between(const Inspection& before, const Inspection& after);

}  // namespace gatehouse::review
