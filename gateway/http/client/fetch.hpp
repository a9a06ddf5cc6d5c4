#pragma once

#include <functional>
#include <string>

#include "http/client/pools.hpp"

namespace gatehouse::http {

// One request of the gateway's own, with the whole response collected. It calls back once, in a later turn.
// Destroying it, which the callback may do, cancels it.
class Fetch final : ResponseSink, Pinned {
public:
    struct Request {
        RequestHead head;
        std::string body;

        // `target` is a path, with or without a query. All three are copied.
        static Request to(std::string_view method, std::string_view authority, std::string_view target);
    };
    struct Response {
        ResponseHead head;
        std::string body;
        Headers trailers;
    };
    using Callback = std::function<void(Result<Response>)>;

    struct Bounds {
        Duration timeout;
        std::size_t max_body;  // With 0, a body of any size is read and dropped.
        PoolSettings pool;
    };

    Fetch(net::Loop& loop, Pools& pools, std::shared_ptr<Origin> origin, Request request, Bounds bounds,
          Callback on_done);
    ~Fetch();

    // If an error was the connection's or the server's.
    std::optional<Failure> failure() const { return cause_; }

private:
    Flow head(ResponseHead& head) override;
    Flow body(std::string_view chunk) override;
    void end(const Headers& trailers) override;
    void resume() override;
    void abort(Failure why) override;

    void send(Pools::Reuse reuse);
    void fail(std::string why);
    void report();

    net::Loop& loop_;
    Pools& pools_;
    std::shared_ptr<Origin> origin_;
    Request request_;
    Bounds bounds_;
    Callback on_done_;

    StreamLink link_;
    Response response_;
    std::string failure_;
    std::optional<Failure> cause_;
    int redos_left_ = 2;
    net::Timer timer_{loop_.timers(), [this] { fail("it did not answer in time"); }};
    net::Task report_{[this] { report(); }};
};

}  // namespace gatehouse::http
