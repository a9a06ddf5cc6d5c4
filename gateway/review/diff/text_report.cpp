#include <fmt/format.h>

#include "review/diff/report.hpp"

namespace gatehouse::review {
namespace {

using Lines = std::vector<std::string>;

// "routes.{carts, orders}."
std::string owners_of(const std::vector<const Change*>& alike) {
    constexpr std::size_t max_named = 6;
    const std::string& first = alike.front()->owner;
    if (alike.size() == 1) return first.empty() ? "" : first + '.';
    const std::size_t start = first.find('.') + 1;
    std::vector<std::string> names;
    for (const Change* const change : std::span{alike}.first(std::min(alike.size(), max_named)))
        names.push_back(change->owner.substr(start));
    return fmt::format("{}{{{}{}}}.", first.substr(0, start), fmt::join(names, ", "),
                       alike.size() > max_named ? fmt::format(" and {} more", alike.size() - max_named) : "");
}

std::string line_for(const std::vector<const Change*>& alike) {
    const Change& change = *alike.front();
    const std::string name =
        (change.app.empty() ? "" : "app " + change.app + ": ") + owners_of(alike) + change.key;
    const std::string place = change.place ? "  (" + *change.place + ')' : "";
    if (!change.contents.empty()) return fmt::format("{} [{}]{}", change.before ? '-' : '+', name, place);
    if (!change.before) return fmt::format("+ {} = {}{}", name, change.after.value_or(""), place);
    if (!change.after) return fmt::format("- {} = {}", name, *change.before);
    if (change.before == change.after)
        return fmt::format("~ {}: {} has another value behind it{}", name, *change.after, place);
    return fmt::format("~ {}: {} -> {}{}", name, *change.before, *change.after, place);
}

void add_lines(Lines& lines, const std::vector<Change>& changes) {
    std::vector<std::vector<const Change*>> groups;
    std::map<std::string, std::size_t> index_by_likeness;
    for (const Change& change : changes) {
        const std::string likeness = fmt::format(
            "{}\n{}\n{}\n{}\n{}\n{}", change.app, change.owner.substr(0, change.owner.find('.')), change.key,
            change.before.value_or(""), change.after.value_or(""), change.place.value_or(""));
        const auto [entry, is_new] = index_by_likeness.try_emplace(likeness, groups.size());
        (is_new ? groups.emplace_back() : groups[entry->second]).push_back(&change);
    }
    for (const auto& alike : groups) {
        lines.push_back(line_for(alike));
        for (const std::string& setting : alike.front()->contents) lines.push_back("    " + setting);
    }
    if (changes.empty()) lines.emplace_back("no setting changes in effect");
}

std::string or_no_route(const std::string& route) {
    return route.empty() ? "no route" : route;
}

void add_lines(Lines& lines, const Replay::Group& group) {
    const auto outcome = [&](const Replay::Outcome& each) {
        const std::string filters = group.before.filters == group.after.filters ? ""
                                    : each.filters.empty()
                                        ? "; no filters"
                                        : fmt::format("; filters {}", fmt::join(each.filters, ", "));
        return fmt::format("{} ({}{})", or_no_route(each.route), each.target, filters);
    };
    lines.push_back(fmt::format("{:>9}  {}{}{}", group.count, outcome(group.before),
                                group.before == group.after ? "" : " -> " + outcome(group.after),
                                group.changes_path ? ", with another path" : ""));
    for (const Replay::Example& example : group.examples)
        lines.push_back(
            fmt::format("{:13}{}{}", "", example.request,
                        group.changes_path ? ": " + example.path_before + " -> " + example.path_after : ""));
}

void add_lines(Lines& lines, const Replay& replay) {
    lines.insert(lines.end(), {"", fmt::format("{} of {} would change", replay.changed,
                                               counted(replay.requests, "recorded request"))});
    std::size_t left = replay.changed;
    for (const Replay::Group& group : replay.groups) {
        add_lines(lines, group);
        left -= group.count;
    }
    if (left > 0) lines.push_back(fmt::format("{:>9}  in further groups", left));
    if (replay.other_lines > 0)
        lines.push_back(fmt::format("{} held no request; the first is line {}",
                                    counted(replay.other_lines, "line"), replay.first_other_line));
}

}  // namespace

Lines lines_of(const Difference& difference) {
    Lines lines;
    add_lines(lines, difference.changes);
    if (!difference.moves.all.empty()) lines.insert(lines.end(), {"", "requests that move"});
    for (const Move& move : difference.moves.all)
        lines.push_back(fmt::format("  {} -> {}, such as {}", or_no_route(move.before),
                                    or_no_route(move.after), move.example));
    if (!difference.moves.is_complete)
        lines.emplace_back("note: there are too many routes to look for every move");
    if (difference.replay) add_lines(lines, *difference.replay);
    for (const std::string& caveat : difference.caveats) lines.push_back("note: " + caveat);
    return lines;
}

}  // namespace gatehouse::review
