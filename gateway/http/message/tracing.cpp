#include "http/message/tracing.hpp"

#include "http/message/syntax.hpp"

namespace gatehouse::http {
namespace {

using telemetry::Sampling;
using telemetry::Trace;

telemetry::TraceFields fields_in(const Headers& headers) {
    return {.traceparent = headers.count(Token::traceparent) == 1 ? headers.value(Token::traceparent) : "",
            .b3 = headers.value(Token::b3),
            .b3_trace_id = headers.value(Token::x_b3_traceid),
            .b3_span_id = headers.value(Token::x_b3_spanid),
            .b3_sampled = headers.value(Token::x_b3_sampled),
            .b3_flags = headers.value(Token::x_b3_flags)};
}

template <typename... Parts>
[[gnu::always_inline]] inline void add_identifier(Headers& headers, Token token, const Parts&... parts) {
    headers.write_line(token, parts...).is_one_off = true;
}

void add_b3_multi(Headers& headers, const Trace& trace) {
    add_identifier(headers, Token::x_b3_traceid, trace.id());
    add_identifier(headers, Token::x_b3_spanid, trace.span_id());
    if (!trace.parent_id().empty()) add_identifier(headers, Token::x_b3_parentspanid, trace.parent_id());
    if (trace.sampling() == Sampling::debug) {
        headers.add(Token::x_b3_flags, "1");
    } else if (trace.sampling() != Sampling::undecided) {
        headers.add(Token::x_b3_sampled, trace.sampling() == Sampling::yes ? "1" : "0");
    }
}

void add_b3_single(Headers& headers, const Trace& trace) {
    // In the order of Sampling. A parent can only follow a decision.
    constexpr auto decisions = std::to_array<std::string_view>({"", "-0", "-1", "-d"});
    const std::string_view decision = decisions.at(static_cast<std::size_t>(trace.sampling()));
    const std::string_view parent = decision.empty() ? "" : trace.parent_id();
    add_identifier(headers, Token::b3, trace.id(), "-", trace.span_id(), decision, parent.empty() ? "" : "-",
                   parent);
}

std::optional<std::string> parse_response_header(const config::Setting& setting) {
    return setting.is_false() ? "" : setting.parsed(parse_editable_name);
}

}  // namespace

TracingSettings parse_tracing(config::Section& section, bool exports) {
    TracingSettings tracing;
    const std::initializer_list<config::EnumValue<bool*>> families{
        {"w3c", &tracing.w3c}, {"b3", &tracing.b3}, {"b3-single", &tracing.b3_single}};
    if (const auto propagate =
            section.find({"propagate", "The formats in which the trace is passed to backends"})) {
        tracing.w3c = tracing.b3 = false;
        for (const config::Setting& item :
             propagate->is_false() ? std::vector<config::Setting>{} : propagate->items()) {
            if (const auto family = item.choice(families)) **family = true;
        }
    }
    section.note_effect("propagate",
                        [&] { return config::names_of(families, [](const bool* is_on) { return *is_on; }); });
    section.read_with({"response_header", "The header that gives clients the trace ID"},
                      tracing.response_header, parse_response_header);
    section.read_choice({"trust", "Whose trace headers are continued"}, tracing.trusts_everyone,
                        {{"all", true}, {"trusted_proxies", false}});
    if (exports) tracing.sample_percent = 10;
    if (const auto percent = section.find({"sample_percent", "The share of new traces that are sampled"}))
        tracing.sample_percent = static_cast<unsigned>(percent->integer({0, 100}).value_or(0));
    if (exports) section.note_effect("sample_percent", [&] { return tracing.sample_percent; });
    return tracing;
}

Trace take_trace(Headers& headers, const TracingSettings& settings, bool from_trusted_proxy) {
    if (!headers.has_any(Token::traceparent, Token::x_b3_traceid)) return Trace::start();

    const bool is_believed = settings.trusts_everyone || from_trusted_proxy;
    const Trace trace = is_believed ? Trace{fields_in(headers)} : Trace::start();
    if (is_believed && !settings.w3c && !settings.b3 && !settings.b3_single) return trace;

    const bool keeps_state = settings.w3c && trace.source() == Trace::Source::w3c;
    headers.remove_if([&](const Field& field) {
        return is_trace_context(field.token) && !(field.token == Token::tracestate && keeps_state);
    });
    return trace;
}

void add_trace_fields(Headers& headers, const Trace& trace, const TracingSettings& settings) {
    if (settings.w3c) {
        // W3C cannot say "undecided", and "00" would switch sampling off all the way down.
        const std::string_view flags = trace.sampling() == Sampling::no ? "-00" : "-01";
        add_identifier(headers, Token::traceparent, "00-", trace.wide_id(), "-", trace.span_id(), flags);
    }
    if (settings.b3) add_b3_multi(headers, trace);
    if (settings.b3_single || (settings.b3 && trace.caller_sent_b3_single())) add_b3_single(headers, trace);
}

}  // namespace gatehouse::http
