#include "proxy/upstream/open_uploads.hpp"

namespace gatehouse::proxy {
namespace {

bool is_slow(const OpenUploads::Entry& entry, TimePoint now) {
    constexpr double least_bytes_per_second = 4096;
    const std::chrono::duration<double> held = now - entry.since;
    return entry.upload.waits_for_client() && held > 1s &&
           static_cast<double>(entry.upload.size()) < held.count() * least_bytes_per_second;
}

}  // namespace

void OpenUploads::add(Entry& entry, const http::Origin& origin, TimePoint now) {
    entry.unlink();
    entry.origin = &origin;
    entry.since = now;
    entries_.push_back(entry);
}

// Each search goes on where the last one stopped.
bool OpenUploads::evict_a_slow_one(const http::Origin& origin, TimePoint now) {
    constexpr int max_looks = 64;
    for (int looks = 0; looks < max_looks && !entries_.empty(); ++looks) {
        Entry& entry = take_first(entries_);
        if (entry.origin == &origin && is_slow(entry, now)) {
            entry.evict();
            return true;
        }
        if (!entry.upload.has_ended()) entries_.push_back(entry);
    }
    return false;
}

}  // namespace gatehouse::proxy
