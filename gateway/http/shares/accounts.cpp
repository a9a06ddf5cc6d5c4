#include "http/shares/accounts.hpp"

#include <algorithm>

namespace gatehouse::http {

void Accounts::set_limits(const Limits& limits, std::size_t open_files) {
    const auto all = static_cast<std::int64_t>(std::clamp<std::size_t>(open_files, 64, INT32_MAX));
    // Asio's descriptors are not counted.
    const std::int64_t reserve = std::max<std::int64_t>(reserve_of(all, 256), 16) + 4 * worker_count();
    max_descriptors_ = all - std::min(reserve, all / 2);
    max_connections_ = std::min(static_cast<std::int64_t>(limits.max_connections), max_descriptors_ / 2);
    max_buffered_ = static_cast<std::int64_t>(std::min<std::uint64_t>(limits.max_buffered, INT64_MAX));
}

void Accounts::wake_workers(TimePoint now) {
    TimePoint due = next_waking_.load(std::memory_order_relaxed);
    if (now < due || !next_waking_.compare_exchange_strong(due, now + 10ms)) return;
    for (const Worker& each : workers_) each.wake();
}

double Accounts::heaviest(Resource resource) const {
    double most = 0;
    for (const Worker& each : workers_)
        most = std::max(most, each.heaviest.at(static_cast<std::size_t>(resource)).load());
    return most;
}

std::int64_t Accounts::buffered() const {
    std::int64_t sum = 0;
    for (const Worker& each : workers_) sum += each.buffered.load(std::memory_order_relaxed);
    return sum;
}

std::size_t Accounts::add_connection(const net::IpAddress& client) {
    const std::lock_guard lock{clients_mutex_};
    return ++connections_by_client_[client.client_prefix()];
}

void Accounts::remove_connection(const net::IpAddress& client) {
    const std::lock_guard lock{clients_mutex_};
    const auto entry = connections_by_client_.find(client.client_prefix());
    if (--entry->second == 0) connections_by_client_.erase(entry);
}

}  // namespace gatehouse::http
