#pragma once

#include "http/url_resolver.hpp"
#include "plugin/station.hpp"

namespace gatehouse::plugin {

// The control thread's part in running plugins: it has a station of its own, watches the workers', and
// resolves the URLs that hooks fetch.
class Supervisor : Pinned {
public:
    // The workers' stations outlive the running of `loop`.
    Supervisor(net::Loop& loop, Host& host, http::UrlResolver& resolver, std::vector<Station*> workers);
    ~Supervisor();

    Station& station() { return station_; }
    http::UrlResolver& resolver() { return resolver_; }
    // From now on, for as long as there are plugins.
    void look_at_workers();

private:
    net::Loop& loop_;
    Host& host_;
    http::Pools pools_{loop_};
    http::UrlResolver& resolver_;
    Station station_{loop_, pools_, host_, std::nullopt};
    net::Timer next_look_{loop_.timers(), [this] { look_at_workers(); }};
};

}  // namespace gatehouse::plugin
