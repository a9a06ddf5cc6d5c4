#include "http/client/url_resolver.hpp"

namespace gatehouse::http {

void UrlResolver::resolve(Query query, Callback then) {
    loop_.post([this, query = std::move(query), then = std::move(then)] { look_up(query, then); });
}

void UrlResolver::look_up(const Query& query, const Callback& then) {
    if (query.is_secure && !query.tls && !default_tls_)
        default_tls_ = std::make_shared<const net::TlsClient>(net::TlsClient::Settings{});
    const Transport transport{.tls = !query.is_secure ? nullptr : query.tls ? query.tls : default_tls_};
    const auto origin_at = [endpoint = query.endpoint,
                            transport](const std::vector<net::IpAddress>& addresses) {
        return std::make_shared<Origin>(endpoint.host, net::with_port(addresses, endpoint.port), transport);
    };
    if (const auto literal = net::IpAddress::parse(query.endpoint.host))
        return then(origin_at({*literal}), forever);
    resolver_.resolve(
        query.endpoint.host, [origin_at, then](const Result<net::DnsAnswer<net::IpAddress>>& answer) {
            if (!answer) return then(origin_at({}), 2s);
            then(origin_at(answer->records), std::clamp<Duration>(answer->time_to_live, 1s, 1min));
        });
}

}  // namespace gatehouse::http
