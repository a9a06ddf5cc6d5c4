#pragma once

#include "http/client/origin.hpp"
#include "http/message/uri.hpp"
#include "net/dns/resolver.hpp"

namespace gatehouse::http {

// Finds where a URL's connections go. For the control thread.
class UrlResolver : Pinned {
public:
    // The origin has no addresses if the name does not resolve. It is good for the time given.
    using Callback = std::function<void(const std::shared_ptr<Origin>& origin, Duration good_for)>;

    explicit UrlResolver(net::Loop& loop) : resolver_{loop} {}

    void use_nameservers(const std::vector<net::SocketAddress>& nameservers) {
        resolver_.use_nameservers(nameservers);
    }
    // Calls back at once or later, unless it is destroyed first.
    void find(const Url& url, const Callback& then);

private:
    net::Resolver resolver_;
    std::shared_ptr<const net::TlsClient> tls_;
};

// Keeps `kept`, and so its connections, unless `found` is a good answer that differs.
void update_origin(std::shared_ptr<Origin>& kept, std::shared_ptr<Origin> found);

}  // namespace gatehouse::http
