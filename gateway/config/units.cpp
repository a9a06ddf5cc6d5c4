#include "config/units.hpp"

#include <fmt/core.h>

#include <cmath>
#include <span>

#include "base/text/text.hpp"

namespace gatehouse::config {
namespace {

struct Unit {
    std::string_view name;
    std::uint64_t worth;
};

// Largest first, which is the order that formatting tries.
constexpr std::uint64_t second = 1'000'000'000;
constexpr auto time_units = std::to_array<Unit>(
    {{"d", 86400 * second}, {"h", 3600 * second}, {"m", 60 * second}, {"s", second}, {"ms", second / 1000}});
constexpr auto size_units = std::to_array<Unit>({{"TiB", 1ULL << 40U},
                                                 {"TB", 1'000'000'000'000},
                                                 {"GiB", 1ULL << 30U},
                                                 {"GB", 1'000'000'000},
                                                 {"MiB", 1ULL << 20U},
                                                 {"MB", 1'000'000},
                                                 {"KiB", 1ULL << 10U},
                                                 {"KB", 1000},
                                                 {"B", 1}});

// The sum of one or more terms, each a number and a unit.
std::optional<std::uint64_t> parse_terms(std::string_view text, std::span<const Unit> units) {
    constexpr double largest = 1e18;
    double total = 0;
    do {
        double count = 0;
        const auto [end, error] = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
        if (error != std::errc{} || !decimal_digits.has(text.front())) return std::nullopt;
        text = {end, text.end()};

        const std::string_view name = text.substr(0, text.find_first_of("0123456789"));
        const auto unit = std::ranges::find_if(
            units, [&](const Unit& known) { return equal_ignoring_case(known.name, trim(name)); });
        if (unit == units.end()) return std::nullopt;
        total += count * static_cast<double>(unit->worth);
        text.remove_prefix(name.size());
    } while (!text.empty());
    if (total > largest) return std::nullopt;
    return std::llround(total);
}

std::string format_amount(std::uint64_t amount, std::span<const Unit> units) {
    const auto whole = std::ranges::find_if(
        units, [&](const Unit& unit) { return amount >= unit.worth && amount % unit.worth == 0; });
    const Unit& unit = whole == units.end() ? units.back() : *whole;
    return fmt::format("{}{}", amount / unit.worth, unit.name);
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
    const auto nanoseconds = parse_terms(text, time_units);
    if (!nanoseconds) return std::nullopt;
    return Duration{static_cast<Duration::rep>(*nanoseconds)};
}

std::string format_duration(Duration duration) {
    return format_amount(static_cast<std::uint64_t>(duration.count()), time_units);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
    return parse_terms(text, size_units);
}

std::string format_size(std::uint64_t bytes) {
    return format_amount(bytes, size_units);
}

}  // namespace gatehouse::config
