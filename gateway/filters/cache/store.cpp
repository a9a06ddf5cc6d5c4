#include "filters/cache/store.hpp"

namespace gatehouse::filters {
namespace {

constexpr std::size_t max_variants = 256;
constexpr std::size_t max_variants_of_an_audience = 16;
constexpr std::size_t max_waiting = 10'000;
constexpr std::size_t local_copies_per_worker = 4096;
constexpr std::size_t stamp_count = 16384;

}  // namespace

Store::Store(const Settings& settings, Post post)
    : settings_{settings},
      post_{std::move(post)},
      budget_{new BodyBudget{settings.max_size + std::max(settings.max_size / 2, settings.max_entry)}},
      parts_(settings.workers),
      stamps_(stamp_count) {
    for (Part& part : parts_) part.local_copies.resize(local_copies_per_worker);
}

std::shared_ptr<const Resource> Store::recall(std::size_t worker, const Key& key) const {
    const LocalCopy& known = parts_[worker].local_copies[key.word(3) % local_copies_per_worker];
    return known.key == key && known.stamp == stamp_of(key) ? known.resource.lock() : nullptr;
}

// Even the owner sends itself a message, so as not to overtake a write's.
void Store::ask(const Key& key, const Question& question, OnReply on_reply) {
    post_(owner_of(key), [self = shared_from_this(), key, question,
                          waiter = Waiter{question.worker, stamp_of(key), std::move(on_reply)}]() mutable {
        self->answer(key, question, std::move(waiter));
    });
}

void Store::answer(const Key& key, const Question& question, Waiter waiter) {
    using enum Reply::Kind;
    const auto resource = find(key);
    if (question.lead_from != (resource ? resource->version : 0)) return reply(key, std::move(waiter), news);
    const auto [place, is_first] = part_of(key).calls.try_emplace(key, Call{question.now});
    Call& call = place->second;
    if (is_first) return reply(key, std::move(waiter), leads);
    if (question.now - call.since >= settings_.collapse_timeout || call.waiting.size() >= max_waiting)
        return reply(key, std::move(waiter), goes_alone);
    call.waiting.push_back(std::move(waiter));
}

void Store::reply(const Key& key, Waiter waiter, Reply::Kind kind) {
    const std::size_t worker = waiter.worker;
    auto deliver = [self = shared_from_this(), key, waiter = std::move(waiter),
                    reply = Reply{kind, find(key)}] {
        if (reply.resource)
            self->parts_[waiter.worker].local_copies[key.word(3) % local_copies_per_worker] = {
                key, waiter.stamp, reply.resource};
        waiter.on_reply(reply);
    };
    worker == owner_of(key) ? deliver() : post_(worker, std::move(deliver));
}

void Store::conclude(std::size_t worker, const Key& key, Conclusion conclusion) {
    // The same client's next request may come before the owner has heard of this one.
    parts_[worker].local_copies[key.word(3) % local_copies_per_worker] = {};
    post_(owner_of(key), [self = shared_from_this(), key, conclusion = std::move(conclusion)] {
        // After a write, what the backend said before it may be out of date.
        const bool is_current = conclusion.stamp == self->stamp_of(key);
        if (is_current && (conclusion.added || conclusion.outdated || conclusion.uncacheable_until))
            self->update(key, conclusion);
        if (!conclusion.has_led) return;
        auto call = self->part_of(key).calls.extract(key);
        for (Waiter& waiter : call.mapped().waiting)
            self->reply(key, std::move(waiter),
                        conclusion.is_abandoned ? Reply::Kind::news : Reply::Kind::goes_alone);
    });
}

// The stamp moves before the message, for calls that are about to conclude, and after it, for those who ask.
void Store::invalidate(const Key& key) {
    std::atomic<std::uint32_t>& stamp = stamps_[key.word(1) % stamps_.size()];
    ++stamp;
    post_(owner_of(key), [self = shared_from_this(), key] { self->remove(key); });
    ++stamp;
}

void Store::update(const Key& key, const Conclusion& conclusion) {
    constexpr std::size_t for_the_allocator = 128;
    Part& part = part_of(key);
    auto next = std::make_shared<Resource>();
    next->version = ++part.last_version;
    if (conclusion.added) next->variants.push_back(conclusion.added);
    if (const auto earlier = find(key)) {
        next->is_uncacheable_until = earlier->is_uncacheable_until;
        std::size_t of_its_audience = 1;
        for (const auto& variant : earlier->variants) {
            const bool is_replaced = variant == conclusion.outdated ||
                                     (conclusion.added && conclusion.added->is_same_variant_as(*variant));
            if (is_replaced || next->variants.size() == max_variants) continue;
            const bool is_alike = conclusion.added && conclusion.added->audience == variant->audience;
            if (!is_alike || ++of_its_audience <= max_variants_of_an_audience)
                next->variants.push_back(variant);
        }
    }
    next->is_uncacheable_until.at(conclusion.is_personal ? 1 : 0) =
        conclusion.uncacheable_until.value_or(TimePoint{});

    remove(key);
    Entry& entry = part.entries[key];
    entry.key = key;
    entry.size = sizeof(Key) + sizeof(Entry) + sizeof(Resource) + for_the_allocator;
    for (const auto& variant : next->variants) entry.size += variant->size();
    entry.resource = std::move(next);
    part.by_age.push_back(entry);
    size_ += entry.size;
    ++url_count_;
    make_room(part);
}

void Store::remove(const Key& key) {
    const auto removed = part_of(key).entries.extract(key);
    if (removed.empty()) return;
    size_ -= removed.mapped().size;
    --url_count_;
}

// One that has been used since its last turn gets another, but not so many that this takes long.
void Store::make_room(Part& part) {
    int second_chances = 64;
    while (size_ > settings_.max_size && !part.by_age.empty()) {
        Entry& oldest = take_first(part.by_age);
        if (oldest.resource->was_used.exchange(false) && second_chances-- > 0) {
            part.by_age.push_back(oldest);
        } else {
            remove(Key{oldest.key});
        }
    }
}

std::shared_ptr<const Resource> Store::find(const Key& key) {
    const auto& entries = part_of(key).entries;
    const auto entry = entries.find(key);
    return entry == entries.end() ? nullptr : entry->second.resource;
}

}  // namespace gatehouse::filters
