#include "discovery/eureka/changes.hpp"

#include <algorithm>

namespace gatehouse::discovery::eureka {
namespace {

bool has_id(const Records& sorted, const std::string& id) {
    return std::ranges::binary_search(sorted, id, {}, &Record::id);
}

void add_records(Records& sorted, const Records& more) {
    sorted.insert(sorted.end(), more.begin(), more.end());
    std::ranges::stable_sort(sorted, {}, &Record::id);
}

bool is_serving(const Record& record) {
    return record.instance && !record.kept_until;
}

std::size_t count_records(const RecordsByService& services, const std::string& except_of) {
    std::size_t count = 0;
    for (const auto& [name, records] : services) count += name == except_of ? 0 : records.size();
    return count;
}

// `listed` has an entry, perhaps empty, for each of our services.
bool is_mass_disappearance(const Directory& ours, const RecordsByService& listed,
                           const std::string& own_name) {
    std::int64_t serving = 0;
    std::int64_t vanished = 0;
    int shrunk_services = 0;
    int vanished_services = 0;
    for (const auto& [name, before] : ours.services()) {
        if (name == own_name) continue;
        const Records& after = listed.at(name);
        const auto lost = std::ranges::count_if(
            before, [&](const Record& each) { return is_serving(each) && !has_id(after, each.id); });
        serving += std::ranges::count_if(before, is_serving);
        vanished += lost;
        if (lost > 0) ++shrunk_services;
        if (lost > 0 && after.empty()) ++vanished_services;
    }
    return (2 * vanished > serving && shrunk_services >= 2) ||
           (100 * vanished > 15 * serving && vanished_services >= 3) || count_records(listed, own_name) == 0;
}

}  // namespace

RecordsByService changes_from_delta(const Directory& ours, const Answer& delta) {
    RecordsByService changes;
    for (const RecordsByService* const mentioned : {&delta.deleted, &delta.listed}) {
        for (const auto& [name, records] : *mentioned) {
            std::set<std::string_view> ids;
            for (const Record& record : records) ids.insert(record.id);
            std::erase_if(changes.try_emplace(name, ours.records_of(name)).first->second,
                          [&](const Record& each) { return ids.contains(each.id); });
        }
    }
    for (const auto& [name, records] : delta.listed) add_records(changes[name], records);
    return changes;
}

Replacement changes_from_whole(const Directory& ours, RecordsByService listed,
                               std::optional<TimePoint> grace_end, const std::string& own_name) {
    for (const auto& [name, records] : ours.services()) listed.try_emplace(name);
    const bool keeps_more = grace_end && is_mass_disappearance(ours, listed, own_name);

    Replacement replacement{std::move(listed)};
    for (const auto& [name, before] : ours.services()) {
        Records& after = replacement.changes[name];
        Records kept;
        for (const Record& record : before) {
            const bool is_newly_kept = keeps_more && is_serving(record);
            if ((!is_newly_kept && !record.kept_until) || has_id(after, record.id)) continue;
            kept.emplace_back(record).kept_until = is_newly_kept ? grace_end : record.kept_until;
            if (is_newly_kept) ++replacement.newly_kept;
        }
        if (!kept.empty()) add_records(after, kept);
    }
    return replacement;
}

// Only the numbers count: an old list differs from a sound registry in every ID.
bool has_lost_most_of(const RecordsByService& saved, const RecordsByService& listed,
                      const std::string& own_name) {
    return 2 * count_records(listed, own_name) < count_records(saved, own_name);
}

RecordsByService changes_from_end_of_grace(const Directory& ours, TimePoint now) {
    const auto is_over = [now](const Record& record) {
        return record.kept_until && *record.kept_until <= now;
    };
    RecordsByService changes;
    for (const auto& [name, records] : ours.services()) {
        if (std::ranges::any_of(records, is_over)) std::erase_if(changes[name] = records, is_over);
    }
    return changes;
}

}  // namespace gatehouse::discovery::eureka
