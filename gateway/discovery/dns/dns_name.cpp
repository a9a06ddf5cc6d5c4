#include "discovery/dns/dns_name.hpp"

#include <algorithm>

#include "telemetry/log.hpp"

namespace gatehouse::discovery {

template <typename Record>
DnsName<Record>::DnsName(net::Loop& loop, net::Resolver& resolver, std::string name,
                         std::vector<Record> remembered)
    : Observable{loop}, resolver_{resolver}, name_{std::move(name)}, records_{std::move(remembered)} {
    refresh_.start(0s);
    if constexpr (std::is_same_v<Record, net::IpAddress>) {
        if (const auto literal = net::IpAddress::parse(name_)) {
            records_ = {*literal};
            refresh_.stop();
        }
    }
    known_ = !records_.empty();
}

template <typename Record>
void DnsName<Record>::look_up() {
    ticket_ = resolver_.resolve(
        name_, [weak = this->weak_from_this()](const Result<net::DnsAnswer<Record>>& answer) {
            if (const auto self = weak.lock()) self->take(answer);
        });
}

template <typename Record>
void DnsName<Record>::take(const Result<net::DnsAnswer<Record>>& answer) {
    if (!answer && !failing_) {
        log::warn("cannot resolve {}: {}{}", name_, answer.error().message,
                  records_.empty() ? "" : "; keeping its last addresses");
    }
    if (answer && failing_) log::info("{} resolves again", name_);
    failing_ = !answer;

    if (!known_ || (answer && answer->records != records_)) announce_change();
    known_ = true;
    if (answer) records_ = answer->records;
    refresh_.start(answer ? std::clamp<Duration>(answer->time_to_live, 1s, 1min) : 2s);
}

template class DnsName<net::IpAddress>;
template class DnsName<net::SrvRecord>;

}  // namespace gatehouse::discovery
