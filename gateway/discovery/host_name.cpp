#include "discovery/host_name.hpp"

#include <algorithm>

#include "telemetry/log.hpp"

namespace gatehouse::discovery {
namespace {

constexpr Duration shortest_refresh = 2s;
constexpr Duration longest_refresh = 1min;

}  // namespace

HostName::HostName(net::Loop& loop, net::Resolver& resolver, std::string host)
    : Subject{loop}, resolver_{resolver}, host_{std::move(host)} {
    if (const auto literal = net::IpAddress::parse(host_)) {
        addresses_ = {*literal};
        known_ = true;
    } else {
        refresh_.start(0s);
    }
}

void HostName::look_up() {
    resolver_.resolve(host_, [weak = weak_from_this()](const Result<net::Resolver::Answer>& answer) {
        if (const auto self = weak.lock()) self->take(answer);
    });
}

void HostName::take(const Result<net::Resolver::Answer>& answer) {
    if (!answer && !failing_) {
        log::warn("cannot resolve {}: {}{}", host_, answer.error().message,
                  addresses_.empty() ? "" : "; keeping its last addresses");
    }
    if (answer && failing_) log::info("{} resolves again", host_);
    failing_ = !answer;

    if (!known_ || (answer && answer->addresses != addresses_)) announce_change();
    known_ = true;
    if (answer) addresses_ = answer->addresses;
    refresh_.start(answer ? std::clamp(answer->time_to_live, shortest_refresh, longest_refresh)
                          : shortest_refresh);
}

}  // namespace gatehouse::discovery
