#pragma once

#include "net/loop/loop.hpp"
#include "telemetry/access_record.hpp"
#include "telemetry/log_writer.hpp"

namespace gatehouse::proxy {

// One worker's access records, handed to the writer in batches so that a request costs no lock.
class AccessLog : Pinned {
public:
    AccessLog(net::Loop& loop, telemetry::LogWriter& writer)
        : writer_{writer}, timer_{loop.timers(), [this] { flush(); }} {}
    ~AccessLog() { flush(); }

    void add(const telemetry::AccessRecord& record, const telemetry::LogSettings& settings);

private:
    void flush();

    telemetry::LogWriter& writer_;
    TextBuffer batch_;
    net::Timer timer_;
};

}  // namespace gatehouse::proxy
