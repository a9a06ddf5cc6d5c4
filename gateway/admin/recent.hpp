#pragma once

#include <deque>
#include <unordered_map>

#include "admin/overview.hpp"

namespace gatehouse::admin {

// What has happened lately, from a sample of the meters in each second.
class Recent {
public:
    using Reading = telemetry::Meter::Reading;
    static constexpr Duration window = 10s;

    struct Second {
        WallTime time;
        std::uint64_t requests;
        std::uint64_t failures;
        std::optional<double> p50_ms;
        std::optional<double> p99_ms;
    };

    void begin_sample(const route::Snapshot& snapshot, TimePoint now, WallTime wall_time);
    // Follows that, until it returns false.
    [[nodiscard]] bool sample_some();
    void note_failure(std::string json);

    // Within the window.
    Reading of_route(const std::string& name) const;
    const std::deque<Second>& history() const { return history_; }
    // The newest first.
    const std::deque<std::string>& failures() const { return failures_; }

private:
    // Only routes that have had a request have one.
    struct Track {
        Reading last;
        std::vector<std::pair<TimePoint, Reading>> changes;
        TimePoint sampled_at;
    };

    struct Sampling {
        std::shared_ptr<const route::Routes> routes;
        TimePoint began;
        WallTime wall_time;
        Reading all;
        std::size_t next_route = 0;
    };

    Reading sample(const std::string& name, const Reading& reading, TimePoint now);

    std::unordered_map<std::string, Track> tracks_;
    std::deque<Second> history_;
    std::deque<std::string> failures_;
    Sampling sampling_;
    std::optional<TimePoint> sampled_at_;
};

}  // namespace gatehouse::admin
