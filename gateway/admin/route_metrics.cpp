#include "admin/metrics.hpp"

namespace gatehouse::admin {
namespace {

using telemetry::Meter;

struct Series {
    std::string labels;
    Meter::Reading reading;
};

std::vector<Series> series_in(const route::Snapshot& snapshot) {
    std::vector<Series> all;
    const auto add = [&](Meter& meter) {
        const Meter::Reading reading = meter.read();
        if (reading.requests() == 0) return;
        const auto& [route, arm, service] = meter.labels;
        all.push_back({Exposition::labels({{"route", route}, {"arm", arm}, {"service", service}}), reading});
    };
    add(*snapshot.unrouted);
    snapshot.routes->for_each([&](const route::Route& route) { route.for_each_meter(add); });
    return all;
}

void expose_durations(Exposition& out, const std::vector<Series>& all) {
    out.family("gatehouse_request_duration_seconds", "histogram", "From a request's head to its last byte.");
    for (const auto& [labels, reading] : all) {
        std::uint64_t so_far = 0;
        for (std::size_t bucket = 0; bucket < Meter::bucket_bounds.size(); ++bucket) {
            so_far += reading.counts[Meter::first_bucket + bucket];
            out.sample(fmt::format(R"({},le="{}")", labels, Meter::bucket_bounds[bucket] / 1.0s), so_far,
                       "_bucket");
        }
        out.sample(labels + R"(,le="+Inf")", reading.requests(), "_bucket");
        out.sample(labels, static_cast<double>(reading.counts[Meter::microseconds]) / 1e6, "_sum");
        out.sample(labels, reading.requests(), "_count");
    }
}

// Every class of status is there from a route's first request, so that a rate sees its first error.
void expose_outcomes(Exposition& out, const std::vector<Series>& all) {
    out.family("gatehouse_requests_total", "counter",
               "Requests that have ended, by the class of their status.");
    for (const auto& [labels, reading] : all) {
        for (std::size_t index = 0; index < 5; ++index)
            out.sample(fmt::format(R"({},status="{}xx")", labels, index + 1),
                       reading.counts[Meter::first_status_class + index]);
    }
    out.family("gatehouse_failures_total", "counter", "Requests that have a cause of failure.");
    for (const auto& [labels, reading] : all) {
        std::map<std::string_view, std::uint64_t> by_cause;
        for (std::size_t index = 0; index < failure_count; ++index) {
            const auto failure = static_cast<Failure>(index);
            if (reading.with(failure) > 0) by_cause[traits_of(failure).cause] += reading.with(failure);
        }
        for (const auto& [cause, count] : by_cause)
            out.sample(fmt::format(R"({},cause="{}")", labels, cause), count);
    }
}

void expose_counts(Exposition& out, const std::vector<Series>& all) {
    const auto counter = [&](std::string_view name, Meter::Count place, std::string_view help) {
        out.family(name, "counter", help);
        for (const Series& series : all) out.sample(series.labels, series.reading.counts[place]);
    };
    counter("gatehouse_retries_total", Meter::retries, "Attempts after a request's first.");
    counter("gatehouse_fallbacks_total", Meter::fallbacks, "Requests that a fallback served.");
    counter("gatehouse_request_bytes_total", Meter::bytes_in, "Bytes of request bodies.");
    counter("gatehouse_response_bytes_total", Meter::bytes_out, "Bytes of response bodies.");
}

void expose_guards(Exposition& out, const route::Routes& routes) {
    std::vector<std::pair<std::string, const resilience::Breaker*>> breakers;
    std::map<std::string, const route::RouteBulkhead*> bulkheads;
    routes.for_each([&](const route::Route& route) {
        route.for_each_breaker([&](std::string_view arm, const route::RouteBreaker& breaker) {
            breakers.emplace_back(Exposition::labels({{"route", route.name()}, {"arm", arm}}),
                                  breaker.state.get());
        });
        const auto* const forward = route.target->forward();
        if (forward != nullptr && forward->bulkhead)
            bulkheads[Exposition::labels({{"bulkhead", forward->bulkhead->name}})] = &*forward->bulkhead;
    });

    out.family("gatehouse_breaker_open", "gauge", "1 unless the breaker lets all requests through.");
    for (const auto& [labels, breaker] : breakers)
        out.sample(labels, breaker->state() == resilience::Breaker::State::closed ? 0 : 1);
    out.family("gatehouse_breaker_openings_total", "counter",
               "How often the breaker has opened from being closed.");
    for (const auto& [labels, breaker] : breakers) out.sample(labels, breaker->openings());
    out.family("gatehouse_bulkhead_active", "gauge", "Requests that have a place in the bulkhead.");
    for (const auto& [labels, bulkhead] : bulkheads) out.sample(labels, bulkhead->state->active());
    out.family("gatehouse_bulkhead_queued", "gauge", "Requests that wait for a place.");
    for (const auto& [labels, bulkhead] : bulkheads) out.sample(labels, bulkhead->state->queued());
    out.family("gatehouse_bulkhead_limit", "gauge", "The places that the bulkhead has.");
    for (const auto& [labels, bulkhead] : bulkheads) out.sample(labels, bulkhead->settings.max_concurrent);
}

}  // namespace

void expose_routes(Exposition& out, const route::Snapshot& snapshot) {
    const std::vector<Series> all = series_in(snapshot);
    expose_outcomes(out, all);
    expose_durations(out, all);
    expose_counts(out, all);
    out.family("gatehouse_requests_in_flight", "gauge", "Requests that have a route and have not ended.");
    snapshot.routes->for_each([&](const route::Route& route) {
        out.sample(Exposition::labels({{"route", route.name()}}),
                   route.meter->read().counts[Meter::in_flight]);
    });
    expose_guards(out, *snapshot.routes);
}

}  // namespace gatehouse::admin
