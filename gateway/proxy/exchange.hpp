#pragma once

#include "http/server/server.hpp"
#include "proxy/filtering.hpp"
#include "proxy/upstream/upstream_request.hpp"
#include "route/snapshot.hpp"

namespace gatehouse::proxy {

// One request, from its head to its access record. It chooses the route, and when that fails, the
// fallback; its parts do the rest:
//
//   client --> Filtering --> Upload --> UpstreamRequest --> backend
//   client <-- Reply <-- Filtering <--- UpstreamRequest <-- backend
//
// It is made with new, and disposes of itself when its stream is over.
class Exchange final : public net::Disposable,
                       public http::RequestHandler,
                       UpstreamRequest::Owner,
                       Filtering::Owner,
                       public Recycled<Exchange> {
public:
    Exchange(WorkerContext& worker, std::shared_ptr<const route::Snapshot> snapshot,
             http::ResponseSink& client, const http::Peer& peer);

private:
    // What the access record says of where the request went.
    struct UpstreamInfo {
        const route::Arm* arm = nullptr;
        std::string_view server;
    };

    // From the client.
    http::Flow head(http::RequestHead& head) override;
    http::Flow body(std::string_view chunk) override;
    void end(const http::Headers& trailers) override;
    void resume() override;
    void abort(Failure why) override;
    void reject(Failure why) override;
    http::Headers permitted_trailers(const http::Headers& trailers) const;

    // From the call, in exchange_response.cpp.
    void on_interim(http::ResponseHead& head) override { reply_.interim(head); }
    void on_response(http::ResponseHead& head) override;
    http::Flow on_response_body(std::string_view chunk) override;
    void on_response_end(const http::Headers& trailers) override;
    void on_broken_off(Failure why) override;
    void on_upload_progress() override { restart_idle_timer(); }

    // From the filters.
    void drop_calls() override;
    void resume_backend() override;
    void on_progress() override { finish_if_over(); }

    // Who serves it, in exchange_routing.cpp.
    void route();
    void serve(route::RouteMatch choice);
    void on_filters_passed() override;
    void on_filter_failure(Failure why, bool is_from_handler) override;
    void forward();
    void on_failure(Failure why) override;
    std::optional<route::RouteMatch> next_fallback() const;
    void answer_with_first_failure();

    void answer(route::LocalReply response) override;
    void play(filters::ResponseSource& source) override;
    void pass_on(http::ResponseHead& head);
    http::Flow pass_on(std::string_view chunk);
    void edit_response(http::Headers& headers) const;
    void restart_idle_timer();
    void on_idle();
    void finish_if_over();
    void finish();
    void note_upstream_info();
    void note_matched_arm();
    void report_ending();
    void count(const filters::Ending& ending);

    route::Scope scope() const { return {request_.for_routing, *serving_.pattern}; }
    bool is_falling_back() const { return serving_.route != matched_.route; }
    bool is_uploading_after_reply() const;
    bool wants_body() const {
        return upload_.waits_for_client() || (filtering_ && filtering_->request_body().wants_more());
    }
    bool owes_body() const { return wants_body() && (!reply_.has_begun() || reply_.has_ended()); }
    filters::Interceptor* interceptor() const { return filtering_ ? filtering_->interceptor() : nullptr; }
    filters::Body* filtered_response() const { return filtering_ ? filtering_->response_body() : nullptr; }

    WorkerContext& worker_;
    std::shared_ptr<const route::Snapshot> snapshot_;
    http::StreamLink client_;
    route::Request request_;
    Upload upload_{client_};
    Reply reply_{worker_.loop, client_, request_};
    History history_;
    net::Timer idle_timer_{worker_.loop.timers(), [this] { on_idle(); }};
    net::Timer deadline_timer_{worker_.loop.timers(), [this] { reject(Failure::deadline_exceeded); }};

    route::RouteMatch matched_;
    route::RouteMatch serving_;
    route::AppQuotaSlot quota_slot_;
    std::unique_ptr<Filtering> filtering_;
    UpstreamRequestPtr upstream_;
    UpstreamRequestPtr failed_call_;  // The matched route's, while fallbacks are tried.
    UpstreamInfo upstream_info_;
    telemetry::Meter* meter_ = snapshot_->unrouted.get();
    std::uint64_t bytes_in_ = 0;
    std::optional<Failure> failure_;
    bool is_response_replaced_ = false;
    bool finished_ = false;
};

}  // namespace gatehouse::proxy
