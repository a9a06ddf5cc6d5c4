#include "telemetry/meter.hpp"

#include <algorithm>
#include <numeric>

namespace gatehouse::telemetry {

void Meter::record(const Ended& request) {
    auto& shard = shards_.local();
    const auto add = [&](std::size_t place, std::uint64_t amount) {
        if (amount > 0) shard[place].fetch_add(amount, std::memory_order_relaxed);
    };
    const auto* const bucket =
        std::ranges::find_if(bucket_bounds, [&](Duration bound) { return request.duration <= bound; });
    add(first_status_class + static_cast<std::size_t>(std::clamp(request.status / 100, 1, 5) - 1), 1);
    add(first_bucket + static_cast<std::size_t>(bucket - bucket_bounds.begin()), 1);
    add(microseconds, static_cast<std::uint64_t>(request.duration / 1us));
    add(retries, std::max<std::size_t>(request.attempts, 1) - 1);
    add(fallbacks, request.fell_back ? 1 : 0);
    add(bytes_in, request.bytes_in);
    add(bytes_out, request.bytes_out);
    if (request.failure)
        failures_[static_cast<std::size_t>(*request.failure)].fetch_add(1, std::memory_order_relaxed);
}

Meter::Reading Meter::read() {
    Reading reading;
    shards_.for_each([&](const auto& shard) {
        for (std::size_t place = 0; place < shard.size(); ++place)
            reading.counts[place] += shard[place].load(std::memory_order_relaxed);
    });
    std::copy(failures_.begin(), failures_.end(), reading.counts.begin() + first_failure);
    return reading;
}

std::uint64_t Meter::Reading::requests() const {
    return std::reduce(counts.begin() + first_bucket, counts.begin() + first_failure);
}

std::uint64_t Meter::Reading::blamed_on(Blame blame) const {
    std::uint64_t sum = 0;
    for (std::size_t index = 0; index < failure_count; ++index) {
        const std::uint64_t count = counts[first_failure + index];
        if (count > 0 && traits_of(static_cast<Failure>(index)).blame == blame) sum += count;
    }
    return sum;
}

std::optional<double> Meter::Reading::milliseconds_at(double quantile) const {
    using Milliseconds = std::chrono::duration<double, std::milli>;
    if (requests() == 0) return std::nullopt;
    double rank = quantile * static_cast<double>(requests());
    Milliseconds lower{0};
    for (std::size_t bucket = 0; bucket < bucket_bounds.size(); ++bucket) {
        const auto count = static_cast<double>(counts[first_bucket + bucket]);
        if (count > 0 && rank <= count)
            return (lower + (Milliseconds{bucket_bounds[bucket]} - lower) * rank / count).count();
        rank -= count;
        lower = bucket_bounds[bucket];
    }
    return lower.count();
}

Meter::Reading& Meter::Reading::operator+=(const Reading& other) {
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus{});
    return *this;
}

Meter::Reading Meter::Reading::since(const Reading& earlier) const {
    Reading change;
    std::ranges::transform(counts, earlier.counts, change.counts.begin(),
                           [](auto now, auto then) { return now - std::min(now, then); });
    return change;
}

}  // namespace gatehouse::telemetry
