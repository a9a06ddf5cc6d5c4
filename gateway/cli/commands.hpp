#pragma once

#include <optional>
#include <string>

namespace gatehouse::cli {

enum ExitStatus : int { done = 0, failed = 1, wrong_usage = 2 };

struct Options {
    std::string config = "/etc/gatehouse/gatehouse.toml";
    std::string socket;
    std::string file;
    std::optional<std::string> name;
    std::string subject;
    std::size_t instances = 0;
    bool strict = false;
    bool json = false;
};

ExitStatus run(const Options& options);
ExitStatus check(const Options& options);
ExitStatus deploy(const Options& options);
ExitStatus undeploy(const Options& options);
ExitStatus status(const Options& options);

}  // namespace gatehouse::cli
