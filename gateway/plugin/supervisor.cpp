#include "plugin/supervisor.hpp"

#include "plugin/abi.hpp"
#include "plugin/instances.hpp"

namespace gatehouse::plugin {

Supervisor::Supervisor(net::Loop& loop, Host& host, std::vector<Station*> workers)
    : loop_{loop}, host_{host} {
    host_.supervisor = this;
    host_.workers = std::move(workers);
    host_.to_control_thread->deliver_to(&loop_);
}

Supervisor::~Supervisor() {
    station_.stop();
    host_.to_control_thread->deliver_to(nullptr);
    host_.supervisor = nullptr;
}

void Supervisor::configure(const std::vector<net::SocketAddress>& nameservers) {
    resolver_.use_nameservers(nameservers);
    look_at_workers();
}

void Supervisor::look_at_workers() {
    for (Station* const worker : host_.workers) worker->watchdog.look(coarse_now());
    if (Instances::exist()) next_look_.start(Watchdog::longest_hold / 2);
}

void Supervisor::find_origin(const http::Url& url,
                             const std::function<void(std::shared_ptr<http::Origin>, Duration)>& then) {
    if (url.is_secure() && !tls_) tls_ = net::TlsClient::with({});
    const auto origin_at = [endpoint = url.endpoint, tls = url.is_secure() ? tls_ : nullptr](
                               const std::vector<net::IpAddress>& addresses) {
        return std::make_shared<http::Origin>(endpoint.host, net::with_port(addresses, endpoint.port),
                                              http::Transport{.tls = tls});
    };
    if (const auto literal = net::IpAddress::parse(url.endpoint.host))
        return then(origin_at({*literal}), forever);
    resolver_.resolve(
        url.endpoint.host, net::Resolver::Callback<net::IpAddress>{[origin_at, then](const auto& answer) {
            if (!answer) return then(origin_at({}), 2s);
            then(origin_at(answer->records), std::clamp<Duration>(answer->time_to_live, 1s, 1min));
        }});
}

}  // namespace gatehouse::plugin
