#pragma once

#include <string>
#include <vector>

#include "migrate/draft/draft.hpp"
#include "migrate/spring/environment.hpp"

namespace gatehouse::migrate {

// What became of each setting. It names keys and never quotes a value.
struct Report {
    struct Line {
        Place place;
        std::string key;  // Empty for a whole document.
        Verdict verdict;
        std::string note;
    };
    struct Blocked {
        Place place;
        std::string route;
        std::string why;
    };

    std::vector<Line> settings;  // In the order of the files.
    std::vector<Blocked> blocked;
    std::vector<std::string> decisions;
    std::vector<std::string> reminders;

    // What needs attention comes last, where a terminal leaves it in view.
    std::string text() const;
};

Report report_on(const Environment& environment, const Draft& draft);
std::string_view name_of(Verdict verdict);

// What to do about a gateway's setting that nothing has read. Nothing for one that is not a gateway's.
std::optional<std::string_view> advice_on(std::string_view key);

}  // namespace gatehouse::migrate
