#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>

#include "base/recycled.hpp"
#include "proxy/backend_request.hpp"
#include "proxy/held_response.hpp"
#include "proxy/route.hpp"
#include "proxy/upload.hpp"
#include "proxy/workbench.hpp"

namespace gatehouse::proxy {

// What the calls of one exchange have done so far.
struct History {
    boost::container::small_vector<telemetry::AttemptRecord, 4> attempts;
    // A backend may have acted on the request, and it is not one that can be repeated.
    bool forbids_resending = false;
};

// One route's try at getting a response from its service: the breaker, then attempts at servers, all under
// the response timeout. It tells its owner exactly one of:
//
//   on_response, on_response_body..., then on_response_end or on_broken_off
//   on_failure
//
// A response with a failure status is on_failure, and is held; release() then plays it as the first line.
class Call final : public net::Disposable, http::ResponseSink, public Recycled<Call> {
public:
    class Owner {
    public:
        virtual void on_interim(http::ResponseHead& head) = 0;
        virtual void on_response(http::ResponseHead& head) = 0;
        [[nodiscard]] virtual http::Flow on_response_body(std::string_view chunk) = 0;
        virtual void on_response_end(const http::Headers& trailers) = 0;
        // The stream was aborted after the response began, or after it ended and while the upload went on.
        virtual void on_broken_off(Failure why) = 0;
        virtual void on_failure(Failure why) = 0;
        // The backend has taken what it was sent.
        virtual void on_upload_progress() = 0;

    protected:
        ~Owner() = default;
    };

    // All of it outlives the call's work.
    struct Context {
        Workbench& workbench;
        Request& request;
        Upload& upload;
        History& history;
        Owner& owner;
    };

    // Its owner gets rid of it through this, from within any callback. It is silent from then on.
    struct Cancel {
        void operator()(Call* call) const;
    };

    // `route` forwards.
    Call(const Context& context, const Route& route, BackendRequest request);

    void start();
    // The upload may have begun or ceased to wait for the client, whose time is not the backend's.
    void adjust_timeout();
    // Ends the attempt for a cause, such as a timeout, that is the backend's fault.
    void give_up(Failure why);
    void resume_response() { backend_.resume(); }
    void release();

    // Whether the backend is still taking the request's body.
    bool is_uploading() const { return backend_.is_open() && context_.upload.is_going_to(backend_); }
    std::string_view service() const { return forward_.service->name(); }
    std::string_view server() const { return tried_.empty() ? std::string_view{} : tried_.back()->name; }

private:
    enum class State : std::uint8_t { waiting, holding, relaying, over };

    http::Flow head(http::ResponseHead& head) override;
    http::Flow body(std::string_view chunk) override;
    void end(const http::Headers& trailers) override;
    void resume() override;
    void abort(Failure why) override;

    void attempt(http::Pools::Reuse reuse);
    void retry_or_fail(Failure why);
    void record_attempt(std::optional<Failure> failure);
    bool is_failure(const http::ResponseHead& head) const;
    bool has_failure_grpc_status(const http::Headers& fields) const;
    void on_slow_probe();
    void log_failure(Failure why) const;
    void note_if_client_is_at_fault();
    void fail(Failure why);
    void tell_breaker(resilience::Breaker::Outcome outcome);
    TimePoint now() const { return context_.workbench.loop.now(); }

    Context context_;
    const Route& route_;
    const Forward& forward_;
    BackendRequest request_;
    std::shared_ptr<upstream::Balancer> balancer_;
    resilience::Breaker::Permit permit_;
    net::Timer slow_probe_{context_.workbench.loop.timers(), [this] { on_slow_probe(); }};

    http::StreamLink backend_;
    boost::container::static_vector<const upstream::Server*, resilience::RetrySettings::most_attempts> tried_;
    TimePoint attempt_start_;
    Duration time_left_;
    net::Timer timeout_{context_.workbench.loop.timers(), [this] { give_up(Failure::response_timeout); }};
    State state_ = State::waiting;
    int free_redos_ = 3;
    bool client_is_at_fault_ = false;
    HeldResponse held_;
};

using CallPtr = std::unique_ptr<Call, Call::Cancel>;

}  // namespace gatehouse::proxy
