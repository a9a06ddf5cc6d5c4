#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/memory/linked_list.hpp"
#include "base/memory/pinned.hpp"
#include "config/section.hpp"

namespace gatehouse::resilience {

struct BulkheadSettings {
    std::int64_t max_concurrent = 100;
    std::int64_t queue = 0;
};

BulkheadSettings parse_bulkhead(config::Section section);

// A limit on concurrent calls, with a queue that is first come, first served. One for the whole process,
// used from every worker without a lock: each worker keeps its own waiters, and is woken when the oldest
// waiter of all is one of them and a place is free.
class Bulkhead : public std::enable_shared_from_this<Bulkhead>, Pinned {
public:
    // Runs `work` on one worker, in a later turn. Callable from any.
    using Post = std::function<void(std::function<void()> work)>;

    // One call's stay. It belongs to one worker.
    class Place : public ListLink<Place>, Pinned {
    public:
        enum class Entry : std::uint8_t { admitted, queued, refused };

        // `on_admitted` follows `queued`, unless the place is left first.
        explicit Place(std::function<void()> on_admitted) : on_admitted_{std::move(on_admitted)} {}
        ~Place() { leave(); }

        // `post` is for `worker`, and outlives the bulkhead's use.
        Entry enter(Bulkhead& bulkhead, std::size_t worker, const Post& post);
        void leave();
        bool is_queued() const { return is_linked(); }

    private:
        friend class Bulkhead;

        std::function<void()> on_admitted_;
        Bulkhead* bulkhead_ = nullptr;
        std::size_t worker_ = 0;
        std::uint64_t ticket_ = 0;
    };

    explicit Bulkhead(std::size_t workers) : lines_(workers) {}

    // From any thread. Until the first call it has no room. Lower limits turn nobody out.
    void configure(const BulkheadSettings& settings);

    std::int64_t active() const { return active_; }
    std::int64_t queued() const { return queued_; }

private:
    static constexpr std::uint64_t no_ticket = UINT64_MAX;

    struct Line {
        LinkedList<Place, Place> waiters;
        std::atomic<const Post*> post{nullptr};
        std::atomic<std::uint64_t> first_ticket{no_ticket};
        std::atomic<bool> is_woken{false};

        void show_first_ticket() { first_ticket = waiters.empty() ? no_ticket : waiters.front().ticket_; }
    };

    bool take_place();
    Line* line_with_oldest_waiter();
    void call_next();
    void admit_from(Line& line);

    std::atomic<std::int64_t> limit_{0};
    std::atomic<std::int64_t> queue_limit_{0};
    std::atomic<std::int64_t> active_{0};
    std::atomic<std::int64_t> queued_{0};
    std::atomic<std::uint64_t> next_ticket_{0};
    std::vector<Line> lines_;
};

}  // namespace gatehouse::resilience
