#pragma once

#include "proxy/stream_info.hpp"

namespace gatehouse::proxy {

// Puts the serving route's cache before its backend. A stored response comes out as any other would.
class CacheStage final : public http::Stage, public Recycled<CacheStage> {
public:
    // `on_miss` is called before the request goes on to `next`.
    CacheStage(StreamInfo& info, http::Stage& next, std::function<void()> on_miss)
        : info_{info}, cache_{*info.from_filters.cache}, next_{next}, on_miss_{std::move(on_miss)} {}

private:
    // In the first two, nothing has been answered.
    enum class Phase : std::uint8_t {
        looking_up,
        forwarding,
        filling,   // The backend's response goes to the client, and the cache sees it.
        draining,  // It is not wanted, but its end comes at once, and waiting for that keeps the connection.
        passing,
    };

    http::Flow head(http::RequestHead& head) override;
    void resume() override;
    void reject(Failure why) override;
    http::Flow on_response_head(http::ResponseHead& head) override;
    http::Flow on_response_body(const Chunk& chunk) override;
    void on_response_end(const http::Headers& trailers) override;
    void on_upstream_abort(Failure why) override;

    http::Flow look_up();
    http::Flow answer_from_cache();

    StreamInfo& info_;
    filters::Interceptor& cache_;
    http::Stage& next_;
    std::function<void()> on_miss_;
    http::RequestHead* to_backend_ = nullptr;
    const route::Arm* audiences_arm_ = nullptr;
    bool was_logged_in_ = false;
    Phase phase_ = Phase::looking_up;
    net::Task look_up_again_{[this] {
        if (downstream_.is_open() && phase_ == Phase::looking_up && look_up() == http::Flow::go)
            downstream_.resume();
    }};
};

}  // namespace gatehouse::proxy
