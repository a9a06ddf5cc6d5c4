#pragma once

#include "http/client/origin.hpp"
#include "net/dns/resolver.hpp"

namespace gatehouse::http {

// Does for every thread's OriginCache what a worker must not: it looks names up, and loads the system's
// certificate authorities. It lives on the control thread.
class UrlResolver : Pinned {
public:
    struct Query {
        net::HostPort endpoint;
        bool is_secure = false;
        std::shared_ptr<const net::TlsClient> tls;  // If it is secure. Null for the default.
    };
    // The origin has no addresses if the name does not resolve.
    using Callback = std::function<void(const std::shared_ptr<Origin>& origin, Duration time_to_live)>;

    explicit UrlResolver(net::Loop& loop) : loop_{loop}, resolver_{loop} {}

    void use_nameservers(const std::vector<net::SocketAddress>& nameservers) {
        resolver_.use_nameservers(nameservers);
    }
    // From any thread. It calls back later, on its own, whose loop must not run once it is destroyed.
    void resolve(Query query, Callback then);

private:
    void look_up(const Query& query, const Callback& then);

    net::Loop& loop_;
    net::Resolver resolver_;
    std::shared_ptr<const net::TlsClient> default_tls_;
};

}  // namespace gatehouse::http
