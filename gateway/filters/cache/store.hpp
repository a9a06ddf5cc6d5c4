#pragma once

#include <functional>
#include <unordered_map>

#include "base/memory/linked_list.hpp"
#include "filters/cache/stored_response.hpp"

namespace gatehouse::filters {

// What is known of one URL. Immutable but for `was_used`: a change makes a new one.
struct Resource {
    std::vector<std::shared_ptr<const StoredResponse>> variants;  // The newest first.
    // Until when a call is not worth waiting for, since the last brought nothing to share. The second is for
    // personal requests.
    std::array<TimePoint, 2> is_uncacheable_until{};
    std::uint64_t version = 0;
    mutable std::atomic<bool> was_used{false};
};

// One cache's memory, for the whole process. It outlives reloads, and takes no lock.
//
// Each URL has one worker as its owner, which alone changes it, and lets one call at a time fetch it. Others
// reach the owner by message. They remember what they were told, without keeping it alive, so a hit needs no
// message. A write must be seen at once by all, so it also bumps a shared stamp, which makes them ask again.
class Store : public std::enable_shared_from_this<Store>, Pinned {
public:
    using Key = Sha256;
    // Runs `work` on that worker, in a later turn and in order.
    using Post = std::function<void(std::size_t worker, std::function<void()> work)>;

    struct Settings {
        std::size_t max_size;
        std::size_t max_entry;
        Duration collapse_timeout;
        std::size_t workers;
    };
    struct Question {
        std::size_t worker;
        // To fetch it, or to wait for whoever does, if it is still at this version. One that is absent is at
        // 0.
        std::optional<std::uint64_t> lead_from;
        TimePoint now;
    };
    struct Reply {
        // One that leads must conclude(). One that goes alone has waited, or would have for too long.
        enum class Kind : std::uint8_t { news, leads, goes_alone };
        Kind kind;
        std::shared_ptr<const Resource> resource;  // Null if there is none.
    };
    using OnReply = std::function<void(const Reply&)>;
    struct Conclusion {
        bool has_led = false;
        bool is_abandoned = false;  // Then another may lead.
        std::shared_ptr<const StoredResponse> added;
        std::shared_ptr<const StoredResponse> outdated;
        std::optional<TimePoint> uncacheable_until;
        bool is_personal = false;
        std::uint32_t stamp = 0;  // From before the backend was asked.
    };

    Store(const Settings& settings, Post post);

    // On that worker. Null if it does not know.
    std::shared_ptr<const Resource> recall(std::size_t worker, const Key& key) const;
    // `on_reply` is called once, on the worker that asks.
    void ask(const Key& key, const Question& question, OnReply on_reply);
    void conclude(std::size_t worker, const Key& key, Conclusion conclusion);
    void invalidate(const Key& key);

    std::uint32_t stamp_of(const Key& key) const { return stamps_[key.word(1) % stamps_.size()]; }
    std::shared_ptr<StoredBody> begin_body() const {
        return std::make_shared<StoredBody>(budget_, settings_.max_entry);
    }
    std::size_t size() const { return size_; }
    std::size_t url_count() const { return url_count_; }

private:
    struct Waiter {
        std::size_t worker;
        std::uint32_t stamp;
        OnReply on_reply;
    };
    struct Call {
        TimePoint since;
        std::vector<Waiter> waiting;
    };
    struct Entry : ListLink<> {
        Key key;
        std::shared_ptr<const Resource> resource;
        std::size_t size = 0;
    };
    struct LocalCopy {
        Key key;
        std::uint32_t stamp = 0;
        std::weak_ptr<const Resource> resource;
    };
    struct KeyHash {
        std::size_t operator()(const Key& key) const noexcept { return key.word(2); }
    };
    // One worker's.
    struct alignas(64) Part {
        std::vector<LocalCopy> local_copies;
        std::unordered_map<Key, Entry, KeyHash> entries;
        LinkedList<Entry> by_age;
        std::unordered_map<Key, Call, KeyHash> calls;
        std::uint64_t last_version = 0;
    };

    // These run on the key's owner.
    void answer(const Key& key, const Question& question, Waiter waiter);
    void reply(const Key& key, Waiter waiter, Reply::Kind kind);
    void update(const Key& key, const Conclusion& conclusion);
    void remove(const Key& key);
    void make_room(Part& part);
    std::shared_ptr<const Resource> find(const Key& key);

    std::size_t owner_of(const Key& key) const { return key.word(0) % parts_.size(); }
    Part& part_of(const Key& key) { return parts_[owner_of(key)]; }

    const Settings settings_;
    const Post post_;
    const std::shared_ptr<BodyBudget> budget_;
    std::vector<Part> parts_;
    std::vector<std::atomic<std::uint32_t>> stamps_;
    std::atomic<std::size_t> size_{0};
    std::atomic<std::size_t> url_count_{0};
};

}  // namespace gatehouse::filters
