#include <fmt/core.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <fstream>

#include "base/text/json_writer.hpp"
#include "cli/report.hpp"

#include "review/diff/report.hpp"
#include "server/control/reports.hpp"

namespace gatehouse::cli {
namespace {

Result<review::Replay> replay_log(const Options& options, const setup::DryRunContext& before,
                                  const setup::DryRunContext& after) {
    std::ifstream log{options.log == "-" ? "/dev/stdin" : options.log};
    if (!log) return system_error("cannot read " + options.log);
    const bool shows_progress = isatty(STDERR_FILENO) == 1;
    review::Replay replay = review::replay(log, options.host.empty() ? "localhost" : options.host, before,
                                           after, [&](std::size_t lines) {
                                               if (shows_progress) fmt::print(stderr, "\r{} lines", lines);
                                           });
    if (shows_progress) fmt::print(stderr, "\r\x1b[K");
    if (log.bad()) return system_error("cannot read " + options.log);
    if (replay.requests == 0)
        return Error{options.log +
                     " holds no request in the JSON access format or the combined log format; "
                     "a compressed log can be piped to --requests -"};
    return replay;
}

std::vector<std::string> caveats_for(const review::Inspection& before, const review::Inspection& after) {
    std::set<std::string> caveats;
    for (const review::Inspection* const each : {&before, &after}) {
        if (each->plan.automatic)
            caveats.insert("the registry is taken to list every service that [auto_routes] admits");
        each->dry_run_context->snapshot.routes->for_each([&](const route::Route& route) {
            if (!route.matcher.conditions.empty() || !route.matcher.listeners.empty())
                caveats.insert(
                    "a log has no headers or listeners, and may lack query values, so routes that "
                    "ask for those may get other requests");
        });
    }
    return {caveats.begin(), caveats.end()};
}

}  // namespace

ExitStatus diff(const Options& options) {
    const auto refuse = [&](const std::string& message, const config::Diagnostics& diagnostics) {
        return print_report(options, server::report_of(false, message, diagnostics));
    };
    review::Inspection before{options.old_config, review::Inspection::Purpose::study};
    if (before.diagnostics.has_errors())
        return refuse(options.old_config + " has mistakes", before.diagnostics);
    review::Inspection after{options.new_config, review::Inspection::Purpose::study,
                             before.living.listener_ids};
    if (after.diagnostics.has_errors())
        return refuse(options.new_config + " has mistakes", after.diagnostics);

    review::Difference difference{changes_between(before, after), moves_between(before, after)};
    if (!options.log.empty()) {
        auto replay = replay_log(options, *before.dry_run_context, *after.dry_run_context);
        if (!replay) return refuse(replay.error().message, {});
        difference.replay = std::move(*replay);
        difference.caveats = caveats_for(before, after);
    }
    if (options.json) {
        fmt::print("{}\n", serialize(json_of(difference)));
    } else {
        for (const std::string& line : lines_of(difference)) fmt::print("{}\n", on_one_line(line));
    }
    return done;
}

}  // namespace gatehouse::cli
