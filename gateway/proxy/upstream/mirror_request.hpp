#pragma once

#include "route/mirror.hpp"
#include "upstream/service_fetch.hpp"

namespace gatehouse::proxy {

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
    static std::unique_ptr<MirrorRequest> of(const http::RequestHead& head, const route::Mirror& mirror,
                                             const Context& context);
    ~MirrorRequest() override;

    // False if the body is too large, and then it is of no more use.
    [[nodiscard]] bool take(std::string_view chunk);
    static void send(std::unique_ptr<MirrorRequest> whole);

private:
    MirrorRequest(const http::RequestHead& head, route::Mirror mirror, const Context& context);

    route::Mirror mirror_;
    Context context_;
    http::Fetch::Request request_;
    filters::Outcome outcome_ = "dropped";
    std::optional<upstream::ServiceFetch> fetch_;
};

}  // namespace gatehouse::proxy
