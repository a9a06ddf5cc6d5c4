#pragma once

#include "fake_peer.hpp"
#include "http/client/pools.hpp"

namespace gatehouse::simulation {

// Takes the place of a worker's pools. Each stream leads to a fake server that draws how it behaves.
class FakeServers final : public http::Pools {
public:
    explicit FakeServers(Scheduler& scheduler);
    ~FakeServers() override;

    Result<http::RequestSink*, Failure> open_stream(const std::shared_ptr<http::Origin>& origin,
                                                    const http::PoolSettings& settings,
                                                    const http::RequestHead& head,
                                                    http::ResponseSink& response, Reuse reuse,
                                                    const http::Peer* client) override;

    bool has_open_streams() const;

    bool may_repeat_posts = false;  // Some route allows that.

private:
    class Stream;
    // How often the servers may have acted on one client's request.
    struct Deliveries {
        int of_original = 0;
        std::map<std::string, int> by_service;
    };

    void note_delivery(const http::RequestHead& head, const std::string& service);

    Scheduler& scheduler_;
    const std::size_t failure_percent_ = scheduler_.one_of<std::size_t>({5, 30, 30, 70});
    std::vector<std::unique_ptr<Stream>> streams_;
    std::map<std::string, Deliveries, std::less<>> posts_;
};

}  // namespace gatehouse::simulation
