#include "admin/recent.hpp"

namespace gatehouse::admin {

// What came before a gap in the samples belongs to no second.
void Recent::begin_sample(const route::Snapshot& snapshot, TimePoint now, WallTime wall_time) {
    if (sampled_at_ && now - *sampled_at_ > window) sampled_at_.reset();
    sampling_ = {snapshot.routes, now, wall_time, sample("", snapshot.unrouted->read(), now)};
}

bool Recent::sample_some() {
    constexpr std::size_t routes_at_a_time = 2000;
    constexpr std::size_t seconds_kept = 600;
    Reading& all = sampling_.all;
    const TimePoint now = sampling_.began;
    sampling_.routes->for_each(
        [&](const route::Route& route) { all += sample(route.name(), read_meters_of(route), now); },
        sampling_.next_route, routes_at_a_time);
    sampling_.next_route += routes_at_a_time;
    if (sampling_.next_route < sampling_.routes->all.size()) return true;

    sampling_.routes = nullptr;
    std::erase_if(tracks_, [&](const auto& track) { return track.second.sampled_at != now; });
    if (!std::exchange(sampled_at_, now)) return false;
    history_.push_back({sampling_.wall_time, all.requests(), all.failures(), all.milliseconds_at(0.5),
                        all.milliseconds_at(0.99)});
    if (history_.size() > seconds_kept) history_.pop_front();
    return false;
}

// Returns what has changed.
Recent::Reading Recent::sample(const std::string& name, const Reading& reading, TimePoint now) {
    if (reading.requests() == 0) return {};
    Track& track = tracks_[name];
    track.sampled_at = now;
    const Reading change = reading.since(std::exchange(track.last, reading));
    std::erase_if(track.changes, [&](const auto& each) { return now - each.first > window - 500ms; });
    if (sampled_at_ && change.requests() > 0) track.changes.emplace_back(now, change);
    return change;
}

void Recent::note_failure(std::string json) {
    constexpr std::size_t failures_kept = 100;
    failures_.push_front(std::move(json));
    if (failures_.size() > failures_kept) failures_.pop_back();
}

Recent::Reading Recent::of_route(const std::string& name) const {
    Reading sum;
    if (const auto track = tracks_.find(name); track != tracks_.end()) {
        for (const auto& [time, change] : track->second.changes) sum += change;
    }
    return sum;
}

}  // namespace gatehouse::admin
