#pragma once

#include <string>

namespace gatehouse::cli {

enum ExitStatus : int { done = 0, failed = 1, wrong_usage = 2 };

struct Options {
    std::string config = "/etc/gatehouse/gatehouse.toml";
    bool strict = false;
    bool json = false;
};

ExitStatus run(const Options& options);
ExitStatus check(const Options& options);

}  // namespace gatehouse::cli
