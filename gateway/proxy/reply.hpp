#pragma once

#include <cstdint>

#include "http/stream.hpp"
#include "net/loop/loop.hpp"
#include "route/local_reply.hpp"

namespace gatehouse::filters {
class Chain;
}

namespace gatehouse::proxy {

// The response on its way to the client, whoever makes it. It adds what every response carries, and keeps
// count.
class Reply : Pinned {
public:
    Reply(net::Loop& loop, http::StreamLink& client, const route::Request& request);

    // They outlive its use.
    void have_stamped_by(filters::Chain& filters) { filters_ = &filters; }

    // The client will not send its body until it is told to, and not every backend tells it.
    void expect_to_continue();
    void stop_expecting_to_continue() { continue_timer_.stop(); }
    // At once, if it is waiting for that.
    void tell_client_to_continue();
    void interim(http::ResponseHead& head);

    void head(http::ResponseHead& head);
    [[nodiscard]] http::Flow body(std::string_view chunk);
    void end(const http::Headers& trailers = {});
    // A gRPC response that has begun ends with the failure as its status. Any other is left to be cut off.
    void end_with_status_if_possible(Failure why);

    // Sends it as fast as the client takes it, and ends.
    void send(route::LocalReply response);
    void resume();

    bool has_begun() const { return status_ != 0; }
    bool has_ended() const { return client_.has_sent_end(); }
    bool waits_for_client() const { return paused_; }
    int status() const { return status_; }
    std::optional<unsigned> grpc_status() const { return grpc_status_; }
    std::uint64_t size() const { return size_; }

private:
    void send_continue();
    void send_own_body();

    http::StreamLink& client_;
    const route::Request& request_;
    filters::Chain* filters_ = nullptr;
    net::Timer continue_timer_;
    std::optional<std::string_view> own_body_;
    std::uint64_t size_ = 0;
    int status_ = 0;
    std::optional<unsigned> grpc_status_;
    bool can_end_with_status_ = false;
    bool has_sent_continue_ = false;
    bool paused_ = false;
};

}  // namespace gatehouse::proxy
