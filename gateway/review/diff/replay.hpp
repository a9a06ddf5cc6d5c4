#pragma once

#include <iosfwd>

#include "setup/dry_run/dry_run.hpp"

namespace gatehouse::review {

// What an access log's requests would meet under two configurations.
struct Replay {
    struct Outcome {
        std::string route;  // Empty for none.
        std::string target;
        std::vector<std::string> filters;

        auto operator<=>(const Outcome&) const = default;
    };
    // A path is the forwarded one, or where a redirect leads. It is empty where there is neither.
    struct Example {
        std::string request;
        std::string path_before;
        std::string path_after;
    };
    struct Group {
        Outcome before;
        Outcome after;
        bool changes_path = false;
        std::size_t count = 0;
        std::vector<Example> examples;
    };

    static constexpr std::size_t max_groups = 1000;

    std::vector<Group> groups;  // The largest first.
    std::size_t requests = 0;
    std::size_t changed = 0;  // Also those for which there was no group left.
    std::size_t other_lines = 0;
    std::size_t first_other_line = 0;
};

// It holds one line at a time. `host` is for lines without one. `on_progress` gets the count of lines so far.
Replay replay(std::istream& log, const std::string& host, const setup::DryRunContext& before,
              const setup::DryRunContext& after, const std::function<void(std::size_t lines)>& on_progress);

}  // namespace gatehouse::review
