#pragma once

#include <memory>
#include <string>
#include <vector>

#include "discovery/observable.hpp"
#include "net/dns/resolver.hpp"

namespace gatehouse::discovery {

// A name's records, looked up again as they expire. A failed lookup leaves the last good answer.
template <typename Record>
class DnsName final : public Observable, public std::enable_shared_from_this<DnsName<Record>> {
public:
    // `remembered` is an earlier process's answer, if there is one.
    DnsName(net::Loop& loop, net::Resolver& resolver, std::string name, std::vector<Record> remembered);

    const std::string& name() const { return name_; }

    // Whether a first lookup has ended, well or not.
    bool is_known() const { return known_; }
    // Whether it is unknown only because other names come first. That is no sign of an outage.
    bool waits_its_turn() const { return !known_ && resolver_.has_yet_to_reach(ticket_); }
    const std::vector<Record>& records() const { return records_; }

private:
    void look_up();
    void take(const Result<net::DnsAnswer<Record>>& answer);

    net::Resolver& resolver_;
    std::string name_;
    std::vector<Record> records_;
    net::Resolver::Ticket ticket_ = UINT64_MAX;
    bool known_ = false;
    bool failing_ = false;
    net::Timer refresh_{loop().timers(), [this] { look_up(); }};
};

// It may be an IP address, which is known at once.
using HostName = DnsName<net::IpAddress>;
using SrvName = DnsName<net::SrvRecord>;

}  // namespace gatehouse::discovery
