// Drives the real stages of a request between fake clients and fake servers, on a fake clock.
//
//   simulation [EXCHANGES [FIRST_SEED]]
//
// Each scenario has its own seed, and the next has the next. With one scenario, every event is printed.

#include <unistd.h>

#include <csignal>
#include <span>

#include "base/text/text.hpp"
#include "check.hpp"
#include "http/stream.hpp"
#include "scenario.hpp"

namespace gatehouse::simulation {
namespace {

// Kept ready, since a signal's handler may not format it.
std::string how_to_repeat;

void print_how_to_repeat() {
    std::ignore = ::write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat.size());
}

void on_fatal_signal(int number) {
    print_how_to_repeat();
    std::_Exit(128 + number);
}

// A run that never meets one of these has not shown what it is meant to.
void check_coverage() {
    for (const std::string_view event : {"a body filter pauses",
                                         "a fallback serves",
                                         "a filter reads a body",
                                         "a peer pauses",
                                         "a request is mirrored",
                                         "a response is cut",
                                         "a second attempt",
                                         "a server answers early",
                                         "an upload is cut",
                                         "attempt_timeout",
                                         "bad_request",
                                         "body_too_large",
                                         "breaker_open",
                                         "bulkhead_full",
                                         "cache hit",
                                         "cache stale",
                                         "client_closed",
                                         "client_timeout",
                                         "deadline_exceeded",
                                         "idle_timeout",
                                         "no failure",
                                         "plugin_failed",
                                         "response_timeout",
                                         "upstream_reset",
                                         "upstream_status"})
        check(tallies.contains(event), fmt::format(R"(the run has met "{}")", event));
}

void run(std::size_t exchanges, std::uint64_t first_seed) {
    http::StreamLink::is_breach_fatal = true;
#ifndef GATEHOUSE_SANITIZED
    std::signal(SIGSEGV, on_fatal_signal);
#endif
    std::signal(SIGABRT, on_fatal_signal);
    const std::size_t scenarios = (exchanges + exchanges_per_scenario - 1) / exchanges_per_scenario;
    is_tracing = scenarios == 1;
    for (std::uint64_t seed = first_seed; seed < first_seed + scenarios; ++seed) {
        how_to_repeat = fmt::format("the seed is {0}; repeat it with: simulation 1 {0}\n", seed);
        run_scenario(seed);
    }
    how_to_repeat.clear();
    fmt::print("{} exchanges have kept every promise\n", scenarios * exchanges_per_scenario);
    for (const auto& [event, count] : tallies) fmt::print("{:>10}  {}\n", count, event);
    if (exchanges >= 100'000) check_coverage();
}

}  // namespace
}  // namespace gatehouse::simulation

// The sanitizers call this before they end the process.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __sanitizer_report_error_summary(const char* summary) {
    fmt::print(stderr, "{}\n", summary);
    gatehouse::simulation::print_how_to_repeat();
}

int main(int count, char** values) {
    const std::span arguments{values, static_cast<std::size_t>(count)};
    const auto number = [&](std::size_t index, std::size_t otherwise) {
        return index < arguments.size() ? gatehouse::parse_digits<std::size_t>(arguments[index]) : otherwise;
    };
    const auto exchanges = number(1, 100'000);
    const auto first_seed = number(2, 1);
    if (!exchanges || !first_seed) {
        fmt::print(stderr, "usage: simulation [EXCHANGES [FIRST_SEED]]\n");
        return 2;
    }
    gatehouse::simulation::run(*exchanges, *first_seed);
}
