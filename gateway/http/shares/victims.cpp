#include "http/shares/victims.hpp"

#include <algorithm>
#include <map>

namespace gatehouse::http {

Victims::Victims(std::span<const Holding> holdings, const Measure& measure, TimePoint now,
                 std::size_t least_at_a_server) {
    std::map<std::pair<const OriginLoad*, net::IpAddress>, Holder> by_key;
    for (const Holding& holding : holdings) {
        const std::int64_t amount = measure(holding);
        if (amount == 0) continue;
        Holder& holder = holding.waits_for_server() ? by_key[{holding.server, {}}]
                                                    : by_key[{nullptr, holding.client.client_prefix()}];
        const std::chrono::duration<double> waited = std::max<Duration>(now - holding.since, 0s) + 1ms;
        const double weight = static_cast<double>(amount) * waited.count();
        holder.requests.push_back({&holding, amount, weight});
        holder.weight += weight;
    }
    for (auto& [key, holder] : by_key) {
        if (key.first != nullptr && holder.requests.size() < least_at_a_server) continue;
        for (const Victim& each : holder.requests) amount_ += each.amount;
        std::ranges::sort(holder.requests, {}, &Victim::weight);
        holders_.push_back(std::move(holder));
    }
    std::ranges::make_heap(holders_, {}, &Holder::weight);
}

Victims::Victim Victims::take() {
    std::ranges::pop_heap(holders_, {}, &Holder::weight);
    Holder& holder = holders_.back();
    const Victim victim = holder.requests.back();
    holder.requests.pop_back();
    amount_ -= victim.amount;
    if (holder.requests.empty()) {
        holders_.pop_back();
    } else {
        holder.weight = std::max(holder.weight - victim.weight, holder.requests.back().weight);
        std::ranges::push_heap(holders_, {}, &Holder::weight);
    }
    return victim;
}

}  // namespace gatehouse::http
