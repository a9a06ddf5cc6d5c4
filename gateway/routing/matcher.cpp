#include "routing/matcher.hpp"

#include "base/sort_unique.hpp"
#include "http/message/methods.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::routing {
namespace {

Result<std::string> parse_host(std::string_view text) {
    const std::string_view wildcard = text.starts_with("*.") ? "*." : "";
    const std::string_view name = text.substr(wildcard.size());
    const auto authority = http::parse_authority(name);
    if (!authority) return Error{R"(expected a host such as "api.example.com" or "*.example.com", in ASCII)"};
    if (authority->host != name)
        return Error{R"(hosts match on any port; remove it, and choose ports with "listeners")"};
    Arena arena;
    return std::string{wildcard}.append(host_for_matching(name, arena));
}

// Sorted, without repeats and without the items that are wrong.
template <typename T, typename Parse>
std::vector<T> read_set(config::Section& section, config::Declaration key, Parse parse) {
    std::vector<T> values;
    const auto setting = section.find(key);
    for (const config::Setting& item :
         setting ? setting->at_least_one_item() : std::vector<config::Setting>{}) {
        if (auto value = parse(item)) values.push_back(std::move(*value));
    }
    sort_unique(values);
    return values;
}

}  // namespace

bool Matcher::takes_method(std::string_view method) const {
    return methods.empty() || std::ranges::find(methods, method) != methods.end();
}

bool Matcher::is_satisfied_by(const Request& request) const {
    return (listeners.empty() || std::ranges::find(listeners, request.listener) != listeners.end()) &&
           std::ranges::all_of(conditions,
                               [&](const Condition& condition) { return condition.holds(request); });
}

bool Matcher::is_satisfied_whenever(const Matcher& other) const {
    return (listeners.empty() ||
            (!other.listeners.empty() && std::ranges::includes(listeners, other.listeners))) &&
           std::ranges::all_of(conditions, [&](const Condition& condition) {
               return std::ranges::any_of(
                   other.conditions, [&](const Condition& given) { return condition.follows_from(given); });
           });
}

std::size_t Matcher::condition_count() const {
    return conditions.size() + (methods.empty() ? 0 : 1) + (listeners.empty() ? 0 : 1);
}

std::string Matcher::shape() const {
    std::vector<std::string> parts = methods;
    for (const Condition& condition : conditions) parts.push_back(condition.shape());
    for (const http::ListenerId listener : listeners) parts.push_back(":" + std::to_string(listener));
    std::ranges::sort(parts);
    std::string shape = std::to_string(priority);
    for (const std::string& part : parts) shape.append(1, '\0') += part;
    return shape;
}

bool covers(std::string_view host, std::string_view other) {
    return host == other || (host.starts_with('*') && other.ends_with(host.substr(1)));
}

bool may_share_a_host(const std::vector<std::string>& some, const std::vector<std::string>& others) {
    return some.empty() || others.empty() || std::ranges::any_of(some, [&](const std::string& host) {
               return std::ranges::any_of(others, [&](const std::string& other) {
                   return covers(host, other) || covers(other, host);
               });
           });
}

std::vector<std::string> parse_hosts(config::Section& section) {
    return read_set<std::string>(section, {"hosts", "The host names, each of which may start with \"*.\""},
                                 [](const config::Setting& item) { return item.parsed_quoting(parse_host); });
}

void read_priority(config::Section& section, Matcher& matcher) {
    section.read({"priority", "Of the routes that match, the one with the highest wins"}, matcher.priority,
                 {-1'000'000'000, 1'000'000'000});
}

Matcher parse_matcher(std::string name, config::Section& section, const ListenerIds& listeners) {
    using config::Setting;
    Matcher matcher{std::move(name)};
    if (const auto path = section.find({"path", "The patterns of the paths that the route takes"})) {
        for (const Setting& item : path->at_least_one_item()) {
            if (auto pattern = item.parsed_literally(Pattern::parse))
                matcher.patterns.push_back(std::move(*pattern));
        }
    }
    matcher.hosts = parse_hosts(section);

    if (const auto methods = section.find({"methods", "The methods that the route takes"}))
        matcher.methods = http::parse_methods(methods->at_least_one_item());
    for (const Setting& entry :
         section.section({"when", "Conditions on headers, the query, cookies or the client's address"})
             .entries("header:name")) {
        if (auto condition = Condition::parse(entry)) matcher.conditions.push_back(std::move(*condition));
    }
    matcher.listeners = read_set<http::ListenerId>(
        section, {"listeners", "The listeners that the route is on"}, [&](const Setting& item) {
            const http::ListenerId* const id = item.look_up(listeners, "listener");
            return id == nullptr ? std::nullopt : std::optional{*id};
        });
    read_priority(section, matcher);
    section.note_effect("hosts", [&] { return matcher.hosts; });
    section.note_effect("methods", [&] { return matcher.methods; });
    section.note_effect("path", [&] {
        std::vector<std::string> texts;
        for (const Pattern& pattern : matcher.patterns) texts.push_back(pattern.text());
        // Between two of these the order may decide, and with it what is captured.
        const auto has_expression = [](const Pattern& pattern) {
            return std::ranges::count(pattern.parts(), Pattern::Kind::expression, &Pattern::Part::kind) > 0;
        };
        if (std::ranges::count_if(matcher.patterns, has_expression) < 2) sort_unique(texts);
        return texts;
    });
    return matcher;
}

}  // namespace gatehouse::routing
