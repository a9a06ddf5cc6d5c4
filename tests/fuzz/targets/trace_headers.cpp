// The input is a request's fields, each a line of the form "name:value".

#include "checks.hpp"
#include "http/message/tracing.hpp"

namespace gatehouse::fuzz {
namespace {

using http::Token;
using http::TracingSettings;
using telemetry::Sampling;
using telemetry::Trace;

bool is_id(std::string_view text, std::size_t size) {
    return text.size() == size && text.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
           text.find_first_not_of('0') != std::string_view::npos;
}

void require_sound(const Trace& trace, std::string_view input) {
    require(is_id(trace.id(), 32) || is_id(trace.id(), 16), "a trace ID is lower-case hex, and not zero");
    require(is_id(trace.wide_id(), 32) && trace.wide_id().ends_with(trace.id()), "a short ID is padded");
    require(is_id(trace.span_id(), 16), "a span ID is lower-case hex, and not zero");
    if (trace.source() == Trace::Source::started_here) {
        require(trace.parent_id().empty(), "a new trace has no parent");
        return;
    }
    require(is_id(trace.parent_id(), 16), "a parent ID is lower-case hex, and not zero");
    for (const std::string_view id : {trace.id(), trace.parent_id()})
        require(input.find(id) != std::string_view::npos, "a joined trace has the caller's IDs");
}

// What is passed on, read as the next gateway would read it.
void check_hop(std::string_view input, const TracingSettings& settings) {
    http::Headers fields = fields_in(input);
    const Trace trace = http::take_trace(fields, settings, false);
    require_sound(trace, input);
    require(settings.trusts_everyone || trace.source() == Trace::Source::started_here,
            "the trace of a caller who is not trusted is not joined");
    for (const http::Field& field : fields) {
        require(!http::is_trace_context(field.token) ||
                    (field.token == Token::tracestate && trace.source() == Trace::Source::w3c),
                "no stale trace field is passed on");
    }

    http::add_trace_fields(fields, trace, settings);
    const Trace next = http::take_trace(fields, {}, false);
    require_equal(next.wide_id(), trace.wide_id(), "the next hop joins the same trace");
    require_equal(next.parent_id(), trace.span_id(), "the next hop is a child of this one");
    if (settings.w3c) {
        require((next.sampling() == Sampling::no) == (trace.sampling() == Sampling::no),
                "sampling is off downstream only if the caller switched it off");
    } else {
        require(next.sampling() == trace.sampling(), "B3 carries the sampling decision");
    }
}

}  // namespace

void check_input(std::string_view input) {
    check_hop(input, {.w3c = true, .b3 = true});
    check_hop(input, {.w3c = false, .b3 = true});
    check_hop(input, {.w3c = false, .b3 = false, .b3_single = true});
    check_hop(input, {.trusts_everyone = false});
}

}  // namespace gatehouse::fuzz
