#include "proxy/report/reporter.hpp"

namespace gatehouse::proxy {

void Reporter::report(const telemetry::AccessRecord& record, const route::GlobalSettings& settings) {
    if (!settings.log.access.empty()) access_log_.add(record, settings.log);
    if (settings.span_export && settings.exports(record.trace))
        spans_.add(record, settings.span_export->format, settings.name);
    if (!record.failure || traits_of(*record.failure).blame == Blame::client || !has_room_for_a_failure())
        return;

    // The values of parameters stay masked, whatever the log may show.
    static const telemetry::LogSettings as_json;
    TextBuffer line;
    append_access_record(line, record, as_json);
    on_failure_(std::string{line.view()});
}

bool Reporter::has_room_for_a_failure() {
    constexpr int max_in_a_second = 20;
    if (loop_.now() - second_began_ >= 1s) {
        second_began_ = loop_.now();
        failures_in_this_second_ = 0;
    }
    return ++failures_in_this_second_ <= max_in_a_second;
}

}  // namespace gatehouse::proxy
