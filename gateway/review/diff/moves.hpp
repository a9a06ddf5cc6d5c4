#pragma once

#include "review/inspection.hpp"

namespace gatehouse::review {

// Requests that one route had and another gets. A name is empty for no route.
struct Move {
    std::string before;
    std::string after;
    std::string example;
};

// Found by trying where the routes whose conditions have changed overlap with others, so a move that only an
// unusual request makes may be missed.
std::vector<Move> moves_between(const Inspection& before, const Inspection& after);

}  // namespace gatehouse::review
