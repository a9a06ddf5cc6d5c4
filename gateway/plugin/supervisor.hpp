#pragma once

#include "http/uri.hpp"
#include "net/resolver.hpp"
#include "plugin/station.hpp"

namespace gatehouse::plugin {

// The control thread's part in running plugins: it has a station of its own, watches the workers', and
// resolves the URLs that hooks fetch.
class Supervisor : Pinned {
public:
    // The workers' stations outlive the running of `loop`.
    Supervisor(net::Loop& loop, Host& host, std::vector<Station*> workers);
    ~Supervisor();

    Station& station() { return station_; }
    // After each change of the configuration.
    void configure(const std::vector<net::SocketAddress>& nameservers);
    // The origin has no addresses if the name does not resolve. It is good for the time given.
    void find_origin(const http::Url& url,
                     const std::function<void(std::shared_ptr<http::Origin>, Duration)>& then);

private:
    void look_at_workers();

    net::Loop& loop_;
    Host& host_;
    http::Pools pools_{loop_};
    net::Resolver resolver_{loop_};
    Station station_{loop_, pools_, host_, std::nullopt};
    std::shared_ptr<const net::TlsClient> tls_;
    net::Timer next_look_{loop_.timers(), [this] { look_at_workers(); }};
};

}  // namespace gatehouse::plugin
