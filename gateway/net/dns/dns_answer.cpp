#include "net/dns/dns_answer.hpp"

#include <resolv.h>

#include "base/sort_unique.hpp"

namespace gatehouse::net {

// With the C library's parser, because that of c-ares drops the TTL.
Result<DnsAnswer<SrvRecord>> read_srv_records(std::span<const unsigned char> message) {
    constexpr int numbers_size = 6;
    const Error malformed{"the answer is malformed"};
    ns_msg parsed{};
    if (ns_initparse(message.data(), static_cast<int>(message.size()), &parsed) != 0) return malformed;

    DnsAnswer<SrvRecord> answer;
    for (int index = 0; index < ns_msg_count(parsed, ns_s_an); ++index) {
        ns_rr record{};
        if (ns_parserr(&parsed, ns_s_an, index, &record) != 0) return malformed;
        answer.lives_at_most(record.ttl);
        if (record.type != ns_t_srv) continue;

        std::array<char, NS_MAXDNAME> host{};
        if (record.rdlength <= numbers_size ||
            dn_expand(ns_msg_base(parsed), ns_msg_end(parsed), record.rdata + numbers_size, host.data(),
                      host.size()) < 0)
            return malformed;
        const auto number_at = [&](int offset) {
            return static_cast<std::uint16_t>(ns_get16(record.rdata + offset));
        };
        const auto target = HostPort::parse(host.data(), number_at(4));
        if (target && target->port != 0) answer.records.push_back({*target, number_at(0), number_at(2)});
    }
    sort_unique(answer.records, &SrvRecord::target, std::identity{});
    return answer;
}

}  // namespace gatehouse::net
