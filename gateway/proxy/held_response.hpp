#pragma once

#include "base/memory/byte_queue.hpp"
#include "proxy/stream_info.hpp"

namespace gatehouse::proxy {

// Stands before the backend of a route that has a fallback, and passes everything on until hold(). From then
// on it keeps the response, paused, and gives it to the next stream that is opened to it.
class HeldResponse final : public http::Stage, public Recycled<HeldResponse> {
public:
    HeldResponse(StreamInfo& /*info*/, http::Stage& next) : next_{next} {}

    // From within the call that has passed `head` on.
    void hold(http::ResponseHead& head) { held_ = std::make_unique<Held>(head); }
    bool is_holding() const { return held_ != nullptr; }
    // If it is holding one.
    void discard();

private:
    struct Held {
        explicit Held(http::ResponseHead& taken) : head{std::move(taken)} {}

        http::ResponseHead head;
        ByteQueue body;
        std::optional<http::Headers> trailers;  // Once it has ended.
        std::optional<Failure> failure;         // If it broke off.
    };

    http::Flow head(http::RequestHead& head) override;
    void abort(Failure why) override;
    http::Flow on_response_body(const Chunk& chunk) override;
    void on_response_end(const http::Headers& trailers) override;
    void on_upstream_abort(Failure why) override;
    void release();

    http::Stage& next_;
    std::unique_ptr<Held> held_;
    bool was_released_ = false;
};

}  // namespace gatehouse::proxy
