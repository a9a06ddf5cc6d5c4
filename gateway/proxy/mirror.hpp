#pragma once

#include <atomic>

#include "discovery/catalog.hpp"
#include "filters/shared_state.hpp"
#include "filters/stats.hpp"
#include "upstream/service_fetch.hpp"

namespace gatehouse::proxy {

// The route setting `mirror`.
struct Mirror {
    static constexpr std::string_view mark = "x-mirror";

    // What one route's copies share.
    struct Account {
        std::shared_ptr<filters::FilterStats> stats;
        std::atomic<std::int64_t> in_progress{0};
    };

    static Mirror parse(config::Section section, discovery::Catalog& services);
    void open_account(const std::string& route, filters::SharedState& shared);

    std::shared_ptr<upstream::ServerSet> server_set;
    std::uint64_t percent = 100;
    std::size_t max_body = 64_KiB;
    std::int64_t max_concurrent = 100;
    Duration timeout = 5s;
    std::shared_ptr<Account> account;
};

// The copy of one request. It collects the body beside the real request, and from its end on is on its own.
class MirrorRequest final : public net::Disposable {
public:
    struct Context {
        net::Loop& loop;
        http::Pools& pools;
        std::size_t worker;
        net::OwningList<MirrorRequest>& under_way;
    };

    // Null if the request is not to be copied. Without an authority, `head` gets each server's.
    static std::unique_ptr<MirrorRequest> of(const http::RequestHead& head, const Mirror& mirror,
                                             const Context& context);
    ~MirrorRequest() override;

    // False if the body is too large, and then it is of no more use.
    [[nodiscard]] bool take(std::string_view chunk);
    static void send(std::unique_ptr<MirrorRequest> whole);

private:
    MirrorRequest(const http::RequestHead& head, Mirror mirror, const Context& context);

    Mirror mirror_;
    Context context_;
    http::Fetch::Request request_;
    filters::Outcome outcome_ = "dropped";
    std::optional<upstream::ServiceFetch> fetch_;
};

}  // namespace gatehouse::proxy
