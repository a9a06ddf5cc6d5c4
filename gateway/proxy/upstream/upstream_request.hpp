#pragma once

#include <boost/container/small_vector.hpp>

#include "base/memory/recycled.hpp"
#include "proxy/playback.hpp"
#include "proxy/upstream/backend_request.hpp"
#include "proxy/upstream/breaker_permits.hpp"
#include "proxy/upstream/held_response.hpp"
#include "proxy/upstream/server_selector.hpp"
#include "proxy/upstream/timeouts.hpp"
#include "route/route.hpp"

namespace gatehouse::proxy {

// What the calls of one exchange have done so far.
struct History {
    boost::container::small_vector<telemetry::AttemptRecord, 4> attempts;
    // A backend may have acted on the request, and it is not one that can be repeated.
    bool forbids_resending = false;
};

// One route's try at getting a response: the breakers, the bulkhead, and then attempts at servers, all under
// the response timeout. It tells its owner exactly one of:
//
//   on_response, on_response_body..., then on_response_end or on_broken_off
//   on_failure
//
// unless reject cuts that short. A response with a failure status is on_failure, and is held; release() then
// plays it as the first line.
class UpstreamRequest final : public net::Disposable, http::ResponseSink, public Recycled<UpstreamRequest> {
public:
    class Owner : public ResponseBodySink {
    public:
        virtual void on_interim(http::ResponseHead& head) = 0;
        virtual void on_response(http::ResponseHead& head) = 0;
        virtual void on_failure(Failure why) = 0;
        // The backend has taken what it was sent.
        virtual void on_upload_progress() = 0;
        // The client is at fault. The owner cancels the call.
        virtual void reject(Failure why) = 0;

    protected:
        ~Owner() = default;
    };

    // All of it outlives the call's work.
    struct Context {
        WorkerContext& worker;
        route::Request& request;
        Upload& upload;
        History& history;
        Owner& owner;
    };

    // Its owner gets rid of it through this, from within any callback. It is silent from then on.
    struct Cancel {
        void operator()(UpstreamRequest* call) const;
    };

    // `route` forwards.
    UpstreamRequest(const Context& context, const route::Route& route, BackendRequest request);

    // `chosen` takes the place of the route's arms, and outlives the call.
    void start(const route::Arm* chosen = nullptr);
    // The upload may have begun or ceased to wait for the client, whose time is not the backend's.
    void adjust_timeout();
    // Ends the attempt, or the wait for one, for a cause such as a timeout that is not the client's fault.
    void give_up(Failure why);
    void resume_response() { backend_.resume(); }
    void release();

    // Whether the backend is still taking the request's body.
    bool is_uploading() const { return backend_.is_open() && context_.upload.is_going_to(backend_); }
    const http::RequestHead& request_head() { return request_.head(); }
    const route::Arm* arm() const { return permits_.arm(); }
    std::string_view server() const { return selector_.server_name(); }

private:
    enum class State : std::uint8_t { queued, attempting, backing_off, holding, relaying, over };

    // From the backend, in call_response.cpp.
    http::Flow head(http::ResponseHead& head) override;
    http::Flow body(std::string_view chunk) override;
    void end(const http::Headers& trailers) override;
    void resume() override;
    void abort(Failure why) override;
    bool is_failure(const http::ResponseHead& head) const;
    bool has_failure_grpc_status(const http::Headers& fields) const;
    void on_slow_probe();

    // Getting there, in call.cpp.
    void go_on_after_waiting();
    void attempt();
    ServerSelector::Criteria choose_server();
    Result<http::RequestSink*, Failure> open_stream(const http::RequestHead& head);
    void retry_or_fail(Failure why);
    std::optional<Duration> claim_retry(Failure why);
    void back_off(Duration time);
    void record_attempt(std::optional<Failure> failure, int status = 0);
    void log_failure(Failure why, int status = 0) const;
    void note_whether_excused(Failure why);
    bool counts_against_breaker(Failure why) const;
    void fail(Failure why);
    void let_go();

    bool may_repeat() const;
    TimePoint now() const { return context_.worker.loop.now(); }
    net::TimerWheel& timers() const { return context_.worker.loop.timers(); }

    Context context_;
    const route::Route& route_;
    const route::Forward& forward_;
    BackendRequest request_;
    BreakerPermits permits_{forward_, context_.request, context_.worker};
    resilience::Bulkhead::Place place_{[this] { go_on_after_waiting(); }};
    ServerSelector selector_{context_.request, context_.worker};
    Timeouts timeouts_{timers(), forward_.response_timeout, forward_.retry.attempt_timeout,
                       [this](Failure why) { give_up(why); }};
    net::Timer backoff_{timers(), [this] { go_on_after_waiting(); }};
    net::Timer slow_probe_{timers(), [this] { on_slow_probe(); }};
    OpenUploads::Entry open_upload_{context_.upload,
                                    [this] { context_.owner.reject(Failure::client_timeout); }};

    http::StreamLink backend_;
    HeldResponse held_;
    State state_ = State::queued;
    std::optional<Failure> last_failure_;
    int free_redos_ = 3;
    bool was_queued_long_ = false;
    bool is_excused_ = false;  // The last failure says nothing about the backend.
};

using UpstreamRequestPtr = std::unique_ptr<UpstreamRequest, UpstreamRequest::Cancel>;

}  // namespace gatehouse::proxy
