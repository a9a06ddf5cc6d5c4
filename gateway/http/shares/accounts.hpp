#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/file_descriptor.hpp"
#include "base/memory/pinned.hpp"
#include "http/limits.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::http {

// What can run short, by the names that metrics give them.
enum class Resource : std::uint8_t { memory, descriptors, connections, pool, client_connections };
inline constexpr std::array<std::string_view, 5> resource_names{"memory", "descriptors", "connections",
                                                                "pool", "client_connections"};

// Who gave way: a client's request, one at a server that hangs, an idle connection, or one that was refused.
enum class Yielder : std::uint8_t { client, server, idle, newcomer };
inline constexpr std::array<std::string_view, 4> yielder_names{"client", "server", "idle", "newcomer"};

inline constexpr std::size_t many_streams = 8;

// The last `reserve` of something is kept from a client's connection that has many requests under way, and
// half of it from one that has any. This is how much a request must leave free, given the `others` on its
// connection.
constexpr std::int64_t kept_from(std::size_t others, std::int64_t reserve) {
    return others >= many_streams ? reserve : others > 0 ? reserve / 2 : 0;
}

// What is set aside of that many: a sixteenth, up to `usual_most`, and of very many a 128th.
constexpr std::int64_t reserve_of(std::int64_t limit, std::int64_t usual_most) {
    return std::max(std::min(limit / 16, usual_most), limit / 128);
}

// What all workers together hold, against the limits. For any thread.
class Accounts : Pinned {
public:
    // What one worker tells the others.
    struct alignas(64) Worker {
        std::atomic<std::int64_t> buffered{0};
        std::array<std::atomic<double>, resource_names.size()>
            heaviest{};              // Of its holders that may be shed.
        std::function<void()> wake;  // Set before any traffic.
    };

    explicit Accounts(std::size_t worker_count) : workers_(worker_count) {}

    // `open_files` is the process's limit. A part of that is left to the control thread and to libraries.
    void set_limits(const Limits& limits, std::size_t open_files);

    Worker& worker(std::size_t index) { return workers_[index]; }
    std::int64_t worker_count() const { return std::ssize(workers_); }
    // Has every worker look at what it holds, unless that has only just been asked for.
    void wake_workers(TimePoint now);
    double heaviest(Resource resource) const;

    std::int64_t max_buffered() const { return max_buffered_.load(std::memory_order_relaxed); }
    std::int64_t buffered() const;

    // For the workers. They are short when fewer than the reserve are free.
    std::int64_t max_descriptors() const { return max_descriptors_.load(std::memory_order_relaxed); }
    std::int64_t free_descriptors() const { return max_descriptors() - FileDescriptor::open_count(); }
    std::int64_t descriptor_reserve() const { return (max_descriptors() - descriptors_for_streams()) / 2; }
    std::int64_t descriptors_for_streams() const {
        return max_descriptors() - reserve_of(max_descriptors(), 256);
    }

    // Lowered, so that each has a descriptor for a backend connection.
    std::int64_t max_connections() const { return max_connections_; }
    std::int64_t connections_for_streams() const {
        return max_connections() - reserve_of(max_connections(), 128);
    }
    // Of HTTP/1 clients, from the request on. False if they now leave too few connections for requests.
    [[nodiscard]] bool add_tunnel() { return ++tunnels_ <= connections_for_streams(); }
    void remove_tunnel() { --tunnels_; }
    bool has_too_many_tunnels() const { return tunnels_ > connections_for_streams(); }

    // How many connections the client has then. These take a lock.
    std::size_t add_connection(const net::IpAddress& client);
    void remove_connection(const net::IpAddress& client);

    std::atomic<std::uint64_t>& shed(Resource resource, Yielder who) {
        return shed_.at(static_cast<std::size_t>(resource)).at(static_cast<std::size_t>(who));
    }

private:
    std::vector<Worker> workers_;
    std::atomic<std::int64_t> max_buffered_{INT64_MAX};
    std::atomic<std::int64_t> max_descriptors_{INT32_MAX};
    std::atomic<std::int64_t> max_connections_{0};
    alignas(64) std::atomic<std::int64_t> tunnels_{0};
    std::atomic<TimePoint> next_waking_{TimePoint{}};
    std::array<std::array<std::atomic<std::uint64_t>, yielder_names.size()>, resource_names.size()> shed_{};
    std::mutex clients_mutex_;
    std::map<net::IpAddress, std::size_t> connections_by_client_;
};

}  // namespace gatehouse::http
