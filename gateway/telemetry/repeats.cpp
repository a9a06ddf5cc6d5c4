#include "telemetry/repeats.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"

namespace gatehouse::telemetry {
namespace {

constexpr std::uint64_t times_written = 5;
constexpr std::size_t max_messages_of_a_place = 256;

// Not in the middle of a character.
std::string start_of(std::string_view message) {
    std::size_t size = 400;
    if (message.size() <= size) return std::string{message};
    while (size > 0 && (static_cast<unsigned char>(message[size]) & 0xc0U) == 0x80U) --size;
    return std::string{message.substr(0, size)} + "...";
}

}  // namespace

bool Repeats::admits(const void* place, Level level, std::string_view message, TimePoint now) {
    Place& here = places_[{place, level}];
    const std::size_t hash = std::hash<std::string_view>{}(message);
    if (const auto known = here.by_hash.find(hash); known != here.by_hash.end())
        return ++known->second.count <= times_written;
    if (here.by_hash.size() < max_messages_of_a_place)
        return here.by_hash.emplace(hash, Message{level, start_of(message), now, 1}).second;
    if (!here.overflow) here.overflow = {level, start_of(message), now};
    ++here.overflow->count;
    return false;
}

std::vector<Repeats::Summary> Repeats::take_summaries(TimePoint now) {
    std::vector<Summary> summaries;
    const auto has_ended = [now](const Message& message) { return message.since <= now - period; };
    for (auto& [place, here] : places_) {
        for (const auto& [hash, each] : here.by_hash) {
            if (!has_ended(each) || each.count <= times_written) continue;
            summaries.push_back({each.level, fmt::format("repeated {} in {} s: {}",
                                                         counted(each.count - times_written, "more time"),
                                                         period / 1s, each.start)});
        }
        std::erase_if(here.by_hash, [&](const auto& entry) { return has_ended(entry.second); });
        if (!here.overflow || !has_ended(*here.overflow)) continue;
        summaries.push_back({here.overflow->level, fmt::format("left out {} in {} s, like this one: {}",
                                                               counted(here.overflow->count, "more line"),
                                                               period / 1s, here.overflow->start)});
        here.overflow.reset();
    }
    std::erase_if(places_,
                  [](const auto& entry) { return entry.second.by_hash.empty() && !entry.second.overflow; });
    return summaries;
}

}  // namespace gatehouse::telemetry
