#include "resilience/bulkhead.hpp"

#include <algorithm>

namespace gatehouse::resilience {

BulkheadSettings parse_bulkhead(config::Section section) {
    BulkheadSettings bulkhead;
    section.read({"max_concurrent", "The most requests that await a response at once"},
                 bulkhead.max_concurrent, {1, 1'000'000});
    section.read({"queue", "The most requests that wait for a place"}, bulkhead.queue, {0, 1'000'000});
    return bulkhead;
}

// Whoever frees a place or changes a line calls call_next() afterwards, so no waiter is forgotten.

void Bulkhead::configure(const BulkheadSettings& settings) {
    limit_ = settings.max_concurrent;
    queue_limit_ = settings.queue;
    call_next();
}

Bulkhead::Place::Entry Bulkhead::Place::enter(Bulkhead& bulkhead, std::size_t worker, const Post& post) {
    if (bulkhead.queued_ == 0 && bulkhead.take_place()) {
        bulkhead_ = &bulkhead;
        return Entry::admitted;
    }

    // Waiters for whom a place is free, and who have yet to be woken, do not fill the queue.
    const std::int64_t free_places = std::max<std::int64_t>(bulkhead.limit_ - bulkhead.active_, 0);
    for (std::int64_t queued = bulkhead.queued_;;) {
        if (queued >= bulkhead.queue_limit_ + free_places) return Entry::refused;
        if (bulkhead.queued_.compare_exchange_weak(queued, queued + 1)) break;
    }
    bulkhead_ = &bulkhead;
    worker_ = worker;
    ticket_ = bulkhead.next_ticket_++;
    Line& line = bulkhead.lines_[worker];
    line.post = &post;
    line.waiters.push_back(*this);
    line.show_first_ticket();
    bulkhead.call_next();
    return Entry::queued;
}

void Bulkhead::Place::leave() {
    Bulkhead* const bulkhead = std::exchange(bulkhead_, nullptr);
    if (bulkhead == nullptr) return;
    if (is_queued()) {
        unlink();
        bulkhead->lines_[worker_].show_first_ticket();
        --bulkhead->queued_;
    } else {
        --bulkhead->active_;
    }
    bulkhead->call_next();
}

bool Bulkhead::take_place() {
    for (std::int64_t active = active_; active < limit_;) {
        if (active_.compare_exchange_weak(active, active + 1)) return true;
    }
    return false;
}

Bulkhead::Line* Bulkhead::line_with_oldest_waiter() {
    Line& line =
        *std::ranges::min_element(lines_, {}, [](const Line& each) { return each.first_ticket.load(); });
    return line.first_ticket == no_ticket ? nullptr : &line;
}

void Bulkhead::call_next() {
    Line* const line = queued_ > 0 && active_ < limit_ ? line_with_oldest_waiter() : nullptr;
    if (line == nullptr || line->is_woken.exchange(true)) return;
    (*line->post)([self = shared_from_this(), line] { self->admit_from(*line); });
}

void Bulkhead::admit_from(Line& line) {
    line.is_woken = false;
    while (line_with_oldest_waiter() == &line && take_place()) {
        Place& place = take_first(line.waiters);
        line.show_first_ticket();
        --queued_;
        place.on_admitted_();
    }
    call_next();
}

}  // namespace gatehouse::resilience
