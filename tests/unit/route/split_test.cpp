#include "route/split.hpp"

#include "catch.hpp"

namespace gatehouse::route {
namespace {

std::string placements(std::initializer_list<std::int64_t> weights, ArmSet passed_over = {}) {
    std::vector<Arm> arms;
    for (const std::int64_t weight : weights)
        arms.push_back({.name = std::string(1, static_cast<char>('a' + arms.size())), .weight = weight});
    std::string names;
    for (std::uint64_t caller = 0; caller < 10'000; ++caller) {
        if (const auto index = place_among(arms, passed_over, caller)) names += arms[*index].name;
    }
    return names;
}

TEST_CASE("arms get callers by weight, and none with a weight of 0") {
    const std::string names = placements({90, 10, 0});
    CHECK(std::abs(std::ranges::count(names, 'b') - 1000) < 100);
    CHECK(std::ranges::count(names, 'c') == 0);
    CHECK(placements({90, 10, 0}, 0b011).empty());
}

TEST_CASE("raising an arm's weight only moves callers onto it") {
    CHECK(std::ranges::equal(placements({50, 5, 45}), placements({50, 40, 45}),
                             [](char before, char after) { return after == before || after == 'b'; }));
}

}  // namespace
}  // namespace gatehouse::route
