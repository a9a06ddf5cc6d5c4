#include "proxy/report/access_log.hpp"

#include "config/units.hpp"

namespace gatehouse::proxy {
namespace {

constexpr std::size_t batch_size = 32_KiB;
constexpr Duration batch_delay = 20ms;

}  // namespace

void AccessLog::add(const telemetry::AccessRecord& record, const telemetry::LogSettings& settings) {
    append_access_record(batch_, record, settings);
    if (batch_.size() >= batch_size) return flush();
    if (!timer_.is_running()) timer_.start(batch_delay);
}

void AccessLog::flush() {
    timer_.stop();
    if (!batch_.empty()) writer_.write(batch_.view());
    batch_.truncate(0);
}

}  // namespace gatehouse::proxy
