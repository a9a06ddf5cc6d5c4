#include "route/split.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/stable_hash.hpp"

namespace gatehouse::route {
namespace {

struct WrittenArm {
    config::Setting service;
    std::string service_name;
    upstream::Metadata metadata;
    Arm arm;
};

std::optional<WrittenArm> read_arm(config::Section section) {
    const auto service = section.require({"service", "The service of this arm"}, R"("orders")");
    const auto weight = section.require({"weight", "The arm's share of the callers"}, "95");
    const auto name = section.find({"name", "The arm's name in logs and metrics"});
    const upstream::Metadata metadata = upstream::parse_metadata(
        section.section({"metadata", "Uses only servers with all of this metadata"}));

    const auto service_name = service ? service->text() : std::nullopt;
    const auto share = weight ? weight->integer({0, 10'000}) : std::nullopt;
    const auto own_name = name ? name->text() : service_name;
    if (name && own_name == "") name->error("the name is empty");
    if (!service || !service_name || !share || !own_name) return std::nullopt;
    return WrittenArm{*service, *service_name, metadata, {.name = *own_name, .weight = *share}};
}

upstream::Selector selector_for(const WrittenArm& arm, const std::vector<WrittenArm>& siblings) {
    upstream::Selector selector{arm.metadata};
    for (const WrittenArm& sibling : siblings) {
        if (arm.metadata.empty() && !sibling.metadata.empty() &&
            equal_ignoring_case(sibling.service_name, arm.service_name))
            selector.unwanted.push_back(sibling.metadata);
    }
    return selector;
}

}  // namespace

std::vector<Arm> parse_split(const config::Setting& split, const ServerSetFinder& find_server_set) {
    const std::vector<config::Setting> items = split.at_least_one_item();
    if (items.size() > max_arms) split.error(fmt::format("a split has at most {} arms", max_arms));
    std::vector<WrittenArm> written;
    for (const config::Setting& item : items) {
        if (auto arm = read_arm(item.section())) written.push_back(std::move(*arm));
    }

    std::vector<Arm> arms;
    for (const WrittenArm& each : written) {
        if (std::ranges::count(arms, each.arm.name, &Arm::name) > 0)
            each.service.error(
                fmt::format(R"(two arms are called "{}"; give each its own "name")", each.arm.name));
        arms.emplace_back(each.arm).server_set = find_server_set(each.service, selector_for(each, written));
    }
    if (!arms.empty() && arms.size() == items.size() && !place_among(arms, {}, 0))
        split.error("every weight is 0, so no arm would get a request");
    return arms;
}

// Weighted rendezvous hashing: each arm draws a waiting time at a rate of its weight, and the shortest wins.
std::optional<std::size_t> place_among(std::span<const Arm> arms, ArmSet passed_over, std::uint64_t caller) {
    std::optional<std::size_t> best;
    double shortest = 0;
    for (std::size_t index = 0; index < std::min(arms.size(), max_arms); ++index) {
        const Arm& arm = arms[index];
        if (passed_over[index] || arm.weight == 0) continue;
        const double time = -std::log(fraction_from(stable_mix(caller, stable_hash(arm.name)))) /
                            static_cast<double>(arm.weight);
        if (best && time >= shortest) continue;
        best = index;
        shortest = time;
    }
    return best;
}

}  // namespace gatehouse::route
