#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"
#include "telemetry/trace.hpp"

namespace gatehouse::telemetry {

// Decides which warnings are written and which are only counted. In one period, a message is written five
// times, and the place in the code that it comes from has 256 different ones of each level. The time is
// passed in.
class Repeats {
public:
    static constexpr Duration period = 10s;

    // `place` is anything that tells the line of code.
    [[nodiscard]] bool admits(const void* place, Level level, std::string_view message, TimePoint now);

    struct Summary {
        Level level;
        std::string text;
    };
    // What has been counted in the periods that have ended. Those messages are then written again.
    std::vector<Summary> take_summaries(TimePoint now);

private:
    struct Message {
        Level level;
        std::string start;
        TimePoint since;
        std::uint64_t count = 0;
    };
    struct Place {
        std::unordered_map<std::size_t, Message> by_hash;
        std::optional<Message> overflow;
    };

    std::map<std::pair<const void*, Level>, Place> places_;
};

}  // namespace gatehouse::telemetry
