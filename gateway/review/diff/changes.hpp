#pragma once

#include "review/inspection.hpp"

namespace gatehouse::review {

// One setting, or one whole table, that differs in effect.
struct Change {
    std::string app;
    std::string owner;  // "routes.orders", if it is a setting of one route or service.
    std::string key;    // The rest of its dotted name.
    // As they may be shown. They are the same if the difference is a secret, or lies in a file.
    std::optional<std::string> before;
    std::optional<std::string> after;
    std::optional<std::string> place;   // In the new file.
    std::vector<std::string> contents;  // Of a table that comes or goes: "key = value".
};

// Both are being studied. What no longer matters is taken out of their effective settings.
std::vector<Change> changes_between(Inspection& before, Inspection& after);

}  // namespace gatehouse::review
