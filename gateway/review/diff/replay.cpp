#include "review/diff/replay.hpp"

#include <istream>

#include "review/diff/log_line.hpp"
#include "telemetry/masking.hpp"

namespace gatehouse::review {
namespace {

constexpr std::size_t longest_line = 256_KiB;
constexpr std::size_t examples_per_group = 3;
constexpr std::size_t lines_per_report = 50'000;

// One that is too long reads as its beginning.
std::optional<std::string_view> next_line(std::istream& log, std::vector<char>& buffer) {
    log.getline(buffer.data(), static_cast<std::streamsize>(buffer.size()));
    if (log.gcount() == 0) return std::nullopt;
    if (log.fail() && !log.bad()) {
        log.clear();
        log.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    }
    std::string_view line = without_byte_order_mark(buffer.data());
    return trim(take_until(line, '\r'));
}

Replay::Outcome outcome_in(const setup::DryRun& dry_run) {
    const route::Route* const route = dry_run.route_match().route;
    return {route == nullptr ? "" : route->name(), dry_run.target(), dry_run.filter_names()};
}

// Without the query, which may hold secrets.
std::string_view path_in(const setup::DryRun& dry_run) {
    if (dry_run.forwarded() != nullptr) return dry_run.forwarded()->path;
    std::string_view location =
        dry_run.answer() == nullptr ? "" : dry_run.answer()->head.headers.value(http::Token::location);
    return take_until(location, '?');
}

std::string printable(std::string_view text) {
    constexpr CharSet plain = alphanumerics + R"( !"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
    constexpr std::size_t longest = 200;
    TextBuffer room;
    text = telemetry::masked_path(text, room);
    TextBuffer shown;
    http::append_encoded(shown, text.substr(0, longest), plain);
    return std::string{shown.view()} + (text.size() > longest ? "..." : "");
}

std::string printable_path_in(const setup::DryRun& dry_run) {
    return dry_run.forwarded() == nullptr ? printable(config::without_secrets(path_in(dry_run)))
                                          : printable(dry_run.printable_path());
}

class Tabulator {
public:
    void add(const setup::TestRequest& test_request, const setup::DryRun& before,
             const setup::DryRun& after) {
        ++replay.requests;
        const bool changes_path =
            !path_in(before).empty() && !path_in(after).empty() && path_in(before) != path_in(after);
        const std::tuple key{outcome_in(before), outcome_in(after), changes_path};
        if (std::get<0>(key) == std::get<1>(key) && !changes_path) return;
        ++replay.changed;
        if (groups_.size() == Replay::max_groups && !groups_.contains(key)) return;

        Replay::Group& group = groups_[key];
        if (group.count++ == 0) std::tie(group.before, group.after, group.changes_path) = key;
        if (group.examples.size() == examples_per_group) return;
        const std::string request = printable(test_request.method + ' ' + test_request.host +
                                              test_request.target.substr(0, test_request.target.find('?')));
        if (std::ranges::count(group.examples, request, &Replay::Example::request) == 0)
            group.examples.push_back({request, printable_path_in(before), printable_path_in(after)});
    }

    Replay finish() {
        for (auto& [key, group] : groups_) replay.groups.push_back(std::move(group));
        std::ranges::stable_sort(replay.groups, std::greater{}, &Replay::Group::count);
        return std::move(replay);
    }

    Replay replay;

private:
    std::map<std::tuple<Replay::Outcome, Replay::Outcome, bool>, Replay::Group> groups_;
};

}  // namespace

Replay replay(std::istream& log, const std::string& host, const setup::DryRunContext& before,
              const setup::DryRunContext& after, const std::function<void(std::size_t)>& on_progress) {
    Tabulator tabulator;
    std::vector<char> buffer(longest_line);
    for (std::size_t number = 1; const auto line = next_line(log, buffer); ++number) {
        if (number % lines_per_report == 0) on_progress(number);
        if (const auto test_request = request_in(*line, host)) {
            tabulator.add(*test_request, {before, *test_request}, {after, *test_request});
        } else if (!line->empty() && tabulator.replay.other_lines++ == 0) {
            tabulator.replay.first_other_line = number;
        }
    }
    return tabulator.finish();
}

}  // namespace gatehouse::review
