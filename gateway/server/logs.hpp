#pragma once

#include <optional>

#include "net/loop/loop.hpp"
#include "telemetry/log_settings.hpp"
#include "telemetry/log_writer.hpp"

namespace gatehouse::server {

// The process's two logs, looked after by the control thread. It outlives every thread that logs.
class Logs : Pinned {
public:
    struct Outputs {
        FileDescriptor events;
        FileDescriptor access;
    };

    // Opening comes apart from using, so that a reload can still be refused.
    static Result<Outputs> open(const telemetry::LogSettings& settings);

    explicit Logs(net::Loop& control);
    ~Logs();

    void use(const std::string& gateway_name, const telemetry::LogSettings& settings, Outputs outputs);
    // For log rotation. If a file cannot be opened, the old ones stay in use.
    void reopen();

    telemetry::LogWriter& access() { return access_; }
    const telemetry::LogWriter& events() const { return events_; }

private:
    void redirect(Outputs outputs);
    void report_drops();

    telemetry::LogSettings settings_;
    telemetry::LogWriter events_{FileDescriptor{}};
    telemetry::LogWriter access_{FileDescriptor{}};
    std::uint64_t reported_drops_ = 0;
    net::Timer report_timer_;
};

}  // namespace gatehouse::server
