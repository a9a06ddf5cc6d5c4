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
    std::string service;
    std::string address;
    std::string route;
    std::string value;
    std::string time;
    std::string timeout = "1m";
    std::size_t instances = 0;
    bool strict = false;
    bool json = false;
};

ExitStatus run(const Options& options);
ExitStatus check(const Options& options);
ExitStatus deploy(const Options& options);
ExitStatus undeploy(const Options& options);
ExitStatus status(const Options& options);
ExitStatus reload(const Options& options);
ExitStatus upgrade(const Options& options);
ExitStatus stop(const Options& options);
ExitStatus drain(const Options& options);
ExitStatus undrain(const Options& options);
ExitStatus breaker(const Options& options);
ExitStatus log_level(const Options& options);

}  // namespace gatehouse::cli
