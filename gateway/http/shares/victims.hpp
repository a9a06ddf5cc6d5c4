#pragma once

// Who gives way when something runs short. No I/O; the time is passed in.
//
// A request's holder is the server that it waits for, or else its client. A holder's weight is what its
// requests hold, each times how long it has made no progress. So a balancer whose requests move weighs next
// to nothing.

#include <functional>
#include <span>

#include "http/shares/holding.hpp"

namespace gatehouse::http {

// A request has stalled once it has made no progress for this long.
inline constexpr Duration stall_time = 1s;

// How much of what is short a request holds. Zero spares it.
using Measure = std::function<std::int64_t(const Holding&)>;

class Victims {
public:
    // `holdings` outlives it. A server is spared unless `least_at_a_server` of its requests count.
    Victims(std::span<const Holding> holdings, const Measure& measure, TimePoint now,
            std::size_t least_at_a_server = 1);

    // Of the heaviest holder. Zero if there is none left.
    double weight() const { return holders_.empty() ? 0 : holders_.front().weight; }
    // What they all hold.
    std::int64_t amount() const { return amount_; }

    struct Victim {
        const Holding* holding;
        std::int64_t amount;
        double weight;
    };
    // The heaviest request of the heaviest holder. There must be one.
    const Victim& next() const { return holders_.front().requests.back(); }
    Victim take();

private:
    struct Holder {
        double weight = 0;
        std::vector<Victim> requests;  // The heaviest last.
    };

    std::vector<Holder> holders_;  // A heap.
    std::int64_t amount_ = 0;
};

}  // namespace gatehouse::http
