#include "plugin/abi/url_origins.hpp"

#include "plugin/runtime/supervisor.hpp"

namespace gatehouse::plugin {

std::shared_ptr<http::Origin> UrlOrigins::find(const http::Url& url, net::Task& retry) {
    const std::string key = url.scheme + url.endpoint.text();
    if (!entries_.contains(key)) make_room();
    Entry& entry = entries_[key];
    entry.last_use = loop_.now();
    if (loop_.now() >= entry.next_lookup) {
        entry.next_lookup = TimePoint::max();
        runtime_.to_control_thread->post([this, url, key] {
            runtime_.supervisor->resolver().find(
                url, [this, key](const std::shared_ptr<http::Origin>& origin, Duration good_for) {
                    loop_.post([this, key, origin, good_for] { take(key, origin, good_for); });
                });
        });
    }
    if (!entry.origin) entry.waiting.push_back(retry);
    return entry.origin;
}

// Those that are waited for are bounded by the number of fibers.
void UrlOrigins::make_room() {
    constexpr std::size_t most_entries = 256;
    while (entries_.size() >= most_entries) {
        const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& each) {
            return each.second.waiting.empty() ? each.second.last_use : TimePoint::max();
        });
        if (!oldest->second.waiting.empty()) return;
        entries_.erase(oldest);
    }
}

void UrlOrigins::take(const std::string& key, std::shared_ptr<http::Origin> origin, Duration good_for) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return;
    Entry& entry = found->second;
    http::update_origin(entry.origin, std::move(origin));
    entry.next_lookup = loop_.now() + good_for;
    while (!entry.waiting.empty()) loop_.defer(take_first(entry.waiting));
}

}  // namespace gatehouse::plugin
