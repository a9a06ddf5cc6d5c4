#include "server/logs.hpp"

#include "telemetry/log.hpp"

namespace gatehouse::server {
namespace {

constexpr Duration report_period = 1s;

}  // namespace

Result<Logs::Outputs> Logs::open(const telemetry::LogSettings& settings) {
    auto events = telemetry::open_log_output(settings.output);
    if (!events) return events.error();
    // Exchanges that began before the access log was switched off still write to it.
    auto access = telemetry::open_log_output(settings.access.empty() ? "/dev/null" : settings.access);
    if (!access) return access.error();
    return Outputs{std::move(*events), std::move(*access)};
}

Logs::Logs(net::Loop& control)
    : report_timer_{control.timers(), [this, &control] {
                        telemetry::report_repeats(control.now());
                        report_drops();
                    }} {
    // Plugins may log while the first configuration is still being read.
    if (auto defaults = open({})) redirect(std::move(*defaults));
    telemetry::set_event_writer(&events_);
    report_timer_.start(report_period);
}

Logs::~Logs() {
    telemetry::report_repeats(TimePoint::max());
    report_drops();
    telemetry::set_event_writer(nullptr);
}

void Logs::use(const std::string& gateway_name, const telemetry::LogSettings& settings, Outputs outputs) {
    settings_ = settings;
    telemetry::configure_events(gateway_name, settings.level, settings.format);
    redirect(std::move(outputs));
}

void Logs::reopen() {
    auto outputs = open(settings_);
    if (!outputs) return log::error("{}; still writing to the old logs", outputs.error().message);
    redirect(std::move(*outputs));
    log::info("logs reopened");
}

void Logs::redirect(Outputs outputs) {
    telemetry::mark_levels_for_journal(telemetry::is_journal(outputs.events));
    events_.redirect(std::move(outputs.events));
    access_.redirect(std::move(outputs.access));
}

void Logs::report_drops() {
    report_timer_.start(report_period);
    const std::uint64_t drops = events_.dropped_lines() + access_.dropped_lines();
    if (drops == reported_drops_) return;
    log::warn(
        "{} log lines dropped because the output is slow or failing; in all {} access records and {} events",
        drops - reported_drops_, access_.dropped_lines(), events_.dropped_lines());
    reported_drops_ = drops;
}

}  // namespace gatehouse::server
