#pragma once

#include "fake_peer.hpp"
#include "proxy/worker_context.hpp"

namespace gatehouse::simulation {

// Makes one request of a real exchange.
class FakeClient final : public FakePeer<http::ResponseHead> {
public:
    static constexpr std::string_view id_header = "x-client";

    // The last byte of its address is `id`, which is how its access record is found.
    FakeClient(Scheduler& scheduler, std::size_t id);

    void start(proxy::WorkerContext& worker);
    bool is_over() const { return exchange_ != nullptr && !is_open(); }
    // Of the final head. Without one it is 0.
    int status() const { return status_; }

private:
    http::Flow head(http::ResponseHead& head) override;
    void abort(Failure why) override;
    void break_off() override;

    http::RequestHead draw_head();
    void send_body(http::Flow flow);

    const std::size_t id_;
    http::Peer peer_;
    http::RequestHandler* exchange_ = nullptr;
    Payload payload_;
    int status_ = 0;
    bool is_head_request_ = false;
    bool awaits_continue_ = false;
};

}  // namespace gatehouse::simulation
