#include "http/client/url_resolver.hpp"

namespace gatehouse::http {

void UrlResolver::find(const Url& url, const Callback& then) {
    if (url.is_secure() && !tls_) tls_ = net::TlsClient::with({});
    const Transport transport{.tls = url.is_secure() ? tls_ : nullptr};
    const auto origin_at = [endpoint = url.endpoint,
                            transport](const std::vector<net::IpAddress>& addresses) {
        return std::make_shared<Origin>(endpoint.host, net::with_port(addresses, endpoint.port), transport);
    };
    if (const auto literal = net::IpAddress::parse(url.endpoint.host))
        return then(origin_at({*literal}), forever);
    resolver_.resolve(
        url.endpoint.host, [origin_at, then](const Result<net::DnsAnswer<net::IpAddress>>& answer) {
            if (!answer) return then(origin_at({}), 2s);
            then(origin_at(answer->records), std::clamp<Duration>(answer->time_to_live, 1s, 1min));
        });
}

void update_origin(std::shared_ptr<Origin>& kept, std::shared_ptr<Origin> found) {
    if (!kept || (!found->addresses.empty() && found->addresses != kept->addresses)) kept = std::move(found);
}

}  // namespace gatehouse::http
