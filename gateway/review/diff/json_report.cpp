#include <boost/json/array.hpp>

#include "review/diff/report.hpp"

namespace gatehouse::review {
namespace {

boost::json::value or_null(const std::optional<std::string>& text) {
    return text.value_or("").empty() ? boost::json::value{} : boost::json::value(*text);
}

boost::json::object json_of(const Replay::Group& group) {
    const auto outcome = [](const Replay::Outcome& each) {
        return boost::json::object{{"route", or_null(each.route)},
                                   {"target", each.target},
                                   {"filters", boost::json::array(each.filters.begin(), each.filters.end())}};
    };
    boost::json::array examples;
    for (const Replay::Example& each : group.examples)
        examples.emplace_back(boost::json::object{{"request", each.request},
                                                  {"old_path", or_null(each.path_before)},
                                                  {"new_path", or_null(each.path_after)}});
    return {{"count", group.count},
            {"old", outcome(group.before)},
            {"new", outcome(group.after)},
            {"changes_path", group.changes_path},
            {"examples", std::move(examples)}};
}

}  // namespace

boost::json::object json_of(const Difference& difference) {
    boost::json::array changes;
    for (const Change& change : difference.changes)
        changes.emplace_back(
            boost::json::object{{"app", or_null(change.app)},
                                {"setting", change.owner + (change.owner.empty() ? "" : ".") + change.key},
                                {"old", or_null(change.before)},
                                {"new", or_null(change.after)},
                                {"place", or_null(change.place)}});
    boost::json::array moves;
    for (const Move& move : difference.moves.all)
        moves.emplace_back(boost::json::object{
            {"old", or_null(move.before)}, {"new", or_null(move.after)}, {"example", move.example}});
    boost::json::object report{{"ok", true},
                               {"changes", std::move(changes)},
                               {"moves", std::move(moves)},
                               {"has_all_moves", difference.moves.is_complete}};
    if (!difference.replay) return report;

    boost::json::array groups;
    for (const Replay::Group& group : difference.replay->groups) groups.emplace_back(json_of(group));
    report["requests"] = {
        {"count", difference.replay->requests},
        {"changed", difference.replay->changed},
        {"other_lines", difference.replay->other_lines},
        {"groups", std::move(groups)},
        {"caveats", boost::json::array(difference.caveats.begin(), difference.caveats.end())}};
    return report;
}

}  // namespace gatehouse::review
