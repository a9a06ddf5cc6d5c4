#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/living.hpp"
#include "discovery/subject.hpp"
#include "net/resolver.hpp"

namespace gatehouse::discovery {

// A host's addresses, looked up again as they expire. A failed lookup leaves the last good answer.
class HostName final : public Subject, public std::enable_shared_from_this<HostName> {
public:
    // `host` may be an IP address, which is known at once.
    HostName(net::Loop& loop, net::Resolver& resolver, std::string host);

    // Whether a first lookup has ended, well or not.
    bool is_known() const { return known_; }
    const std::vector<net::IpAddress>& addresses() const { return addresses_; }

private:
    void look_up();
    void take(const Result<net::Resolver::Answer>& answer);

    net::Resolver& resolver_;
    std::string host_;
    std::vector<net::IpAddress> addresses_;
    bool known_ = false;
    bool failing_ = false;
    net::Timer refresh_{loop().timers(), [this] { look_up(); }};
};

}  // namespace gatehouse::discovery
