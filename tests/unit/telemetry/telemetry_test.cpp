#include "base/text/text.hpp"
#include "catch.hpp"
#include "telemetry/access_record.hpp"
#include "telemetry/trace.hpp"

namespace gatehouse::telemetry {
namespace {

const std::string trace_id = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string parent_id = "00f067aa0ba902b7";
const std::string ids = trace_id + "-" + parent_id;

AccessRecord record_in(const Trace& trace) {
    return {.time = WallTime{},
            .trace = trace,
            .client = "192.0.2.1",
            .protocol = "HTTP/1.1",
            .method = "GET",
            .host = "shop",
            .path = "/a",
            .status = 200,
            .route = "orders",
            .duration = 12034us,
            .bytes_in = 1,
            .bytes_out = 2};
}

// The record's line, from `start` on.
std::string line_from(std::string_view start, const AccessRecord& record, const LogSettings& settings = {}) {
    TextBuffer out;
    append_access_record(out, record, settings);
    return std::string{out.view().substr(out.view().find(start))};
}

TEST_CASE("a request without a trace starts one of its own") {
    const Trace trace{TraceFields{}};
    CHECK(trace.source() == Trace::Source::started_here);
    CHECK(trace.id().size() == 32);
    CHECK(trace.span_id().size() == 16);
    CHECK((decimal_digits + "abcdef").has_all(trace.id()));
    CHECK(trace.parent_id().empty());
    CHECK(trace.id() != Trace{TraceFields{}}.id());
}

TEST_CASE("without a trace every identifier is empty") {
    const Trace none;
    CHECK(none.id().empty());
    CHECK(none.wide_id().empty());
    CHECK(none.span_id().empty());
    CHECK(none.parent_id().empty());
}

TEST_CASE("a traceparent is joined with a new span, ahead of B3") {
    const Trace trace{{.traceparent = "00-" + ids + "-03", .b3 = "1111111111111111-2222222222222222-0"}};
    CHECK(trace.source() == Trace::Source::w3c);
    CHECK(trace.id() == trace_id);
    CHECK(trace.parent_id() == parent_id);
    CHECK(trace.span_id() != parent_id);
    CHECK(trace.sampling() == Sampling::yes);
    CHECK(Trace{{.traceparent = "00-" + ids + "-02"}}.sampling() == Sampling::no);
    CHECK(Trace{{.traceparent = "01-" + ids + "-01-later"}}.id() == trace_id);
}

TEST_CASE("a malformed traceparent starts a new trace") {
    for (const std::string& text :
         {"ff-" + ids + "-01", "00-" + ids + "-01-", "00-" + ids + "-1", "00-" + ids + "-0g",
          "01-" + ids + "-011", "00-" + upper_case(ids) + "-01",
          "00-" + std::string(32, '0') + "-" + parent_id + "-01",
          "00-" + trace_id + "-0000000000000000-01"}) {
        CAPTURE(text);
        const Trace trace{{.traceparent = text}};
        CHECK(trace.source() == Trace::Source::started_here);
        CHECK(trace.sampling() == Sampling::undecided);
    }
}

TEST_CASE("a short B3 identifier keeps its length, and is padded for W3C") {
    const Trace trace{{.b3 = "a3ce929d0e0e4736-" + parent_id + "-d-1111111111111111"}};
    CHECK(trace.source() == Trace::Source::b3_single);
    CHECK(trace.id() == "a3ce929d0e0e4736");
    CHECK(trace.wide_id() == "0000000000000000a3ce929d0e0e4736");
    CHECK(trace.sampling() == Sampling::debug);
}

TEST_CASE("B3 may come in several fields, or as a sampling decision alone") {
    const Trace trace{{.b3_trace_id = trace_id, .b3_span_id = parent_id, .b3_sampled = "true"}};
    CHECK(trace.source() == Trace::Source::b3_multi);
    CHECK(trace.id() == trace_id);
    CHECK(trace.sampling() == Sampling::yes);
    CHECK(Trace{{.b3 = "0"}}.sampling() == Sampling::no);
    CHECK(Trace{{.b3_sampled = "0", .b3_flags = "1"}}.sampling() == Sampling::debug);
}

TEST_CASE("an access record is one line of JSON, with null for what does not apply") {
    const Trace trace{{.b3 = ids}};
    CHECK(line_from("\"trace_id", record_in(trace)) ==
          R"("trace_id":")" + trace_id + R"(","span_id":")" + std::string{trace.span_id()} +
              R"(","client":"192.0.2.1","protocol":"HTTP/1.1","method":"GET","host":"shop","path":"/a",)"
              R"("query":null,"status":200,"route":"orders","service":null,"server":null,)"
              R"("duration_ms":12.034,"bytes_in":1,"bytes_out":2})"
              "\n");
}

TEST_CASE("an access record lists the attempts of a request that was retried") {
    const Trace trace;
    const std::vector<AttemptRecord> attempts{{"a:1", Failure::connect_refused, 5us}, {"b:1", {}, 1s}};
    AccessRecord record = record_in(trace);
    record.attempts = attempts;
    CHECK(line_from("\"cause", record) == R"("cause":null,"fallback":null,"attempts":[)"
                                          R"({"server":"a:1","cause":"connect_refused","duration_ms":0.005},)"
                                          R"({"server":"b:1","cause":null,"duration_ms":1000.000}]})"
                                          "\n");
}

TEST_CASE("query values are logged only when asked for") {
    const Trace trace;
    AccessRecord record = record_in(trace);
    record.query = "key=a=b&bare&c=";
    CHECK(line_from("\"query", record).starts_with(R"("query":"key=***&***&c=***",)"));
    CHECK(line_from("\"query", record, {.access_query_values = true})
              .starts_with(R"("query":"key=a=b&bare&c=",)"));
}

TEST_CASE("a text access record stays on one line") {
    const Trace trace;
    AccessRecord record = record_in(trace);
    record.route = "a\nb";
    record.status = 503;
    record.failure = Failure::no_servers;
    CHECK(line_from("192.0.2.1", record, {.access_format = LogFormat::text}) ==
          "192.0.2.1 GET /a HTTP/1.1 503 12.034ms host=shop route=a\\u000ab bytes_in=1 bytes_out=2 "
          "cause=no_servers attempts=0\n");
}

}  // namespace
}  // namespace gatehouse::telemetry
