#pragma once

#include "migrate/draft/toml.hpp"

namespace gatehouse::migrate {

// Ribbon and Hystrix read a key in one spelling only. One in another is taken as it was meant, with a note.
Property netflix_setting(Property group, std::string_view key);

// One command's settings: its own, or else the default command's.
class HystrixCommand {
public:
    // Without a key it is the default command.
    HystrixCommand(Property root, const std::string& key);

    Property operator[](std::string_view name) const;
    Property timeout_setting() const { return (*this)["execution.isolation.thread.timeoutInMilliseconds"]; }
    // `forever` if it is switched off.
    Duration timeout(Duration usual) const;
    // A table, or false.
    Toml breaker() const;
    // `semaphores` is the limit that the caller gives a command, and `pool` its thread pool's key.
    Toml bulkhead(Property semaphores, bool uses_threads, const std::string& pool) const;

private:
    Property hystrix_;
    Property own_;
};

}  // namespace gatehouse::migrate
