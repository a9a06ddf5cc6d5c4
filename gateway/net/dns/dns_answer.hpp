#pragma once

#include <span>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net {

template <typename Record>
struct DnsAnswer {
    std::vector<Record> records;  // Sorted.
    Duration time_to_live = forever;

    void lives_at_most(std::int64_t seconds) {
        time_to_live = std::min<Duration>(time_to_live, seconds * 1s);
    }
};

struct SrvRecord {
    HostPort target;
    std::uint16_t priority = 0;
    std::uint16_t weight = 0;

    auto operator<=>(const SrvRecord&) const = default;
};

// The SRV records of a DNS message, one for each target, and without those that name no server.
Result<DnsAnswer<SrvRecord>> read_srv_records(std::span<const unsigned char> message);

}  // namespace gatehouse::net
