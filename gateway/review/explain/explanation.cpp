#include "review/explain/explanation.hpp"

#include "base/sort_unique.hpp"
#include "base/text/json.hpp"
#include "review/explain/near_misses.hpp"
#include "review/explain/redactor.hpp"
#include "telemetry/masking.hpp"

namespace gatehouse::review {
namespace {

constexpr std::size_t max_near_misses = 20;

json::value place_of(const config::EffectiveSettings::Entry* entry) {
    return entry == nullptr || entry->is_default() ? json::value{} : json::value(entry->position.text());
}

class Explainer {
public:
    Explainer(Inspection& configuration, const setup::TestRequest& test_request)
        : configuration_{configuration},
          dry_run_{*configuration.dry_run_context, test_request},
          route_{dry_run_.route_match().route} {
        if (route_ == nullptr) return;
        table_ = dry_run_.is_automatic()
                     ? Inspection::Table{&configuration.effective_settings[""], "auto_routes"}
                     : configuration.table_of("routes", route_->name());
        redactor_ = Redactor{table_};
    }

    json::object explain() {
        const std::vector<NearMiss> misses = near_misses(dry_run_);
        json::array passed_over;
        for (const NearMiss& miss : std::span{misses}.first(std::min(misses.size(), max_near_misses)))
            passed_over.emplace_back(json::object{{"route", miss.route->name()},
                                                  {"reason", miss.reason},
                                                  {"place", place_of_route(*miss.route)}});
        return {{"ok", true},
                {"request", request()},
                {"route", route()},
                {"filters", filters()},
                {"target", dry_run_.target()},
                {"forwards", forwards()},
                {"answers", answers()},
                {"fallbacks", fallbacks()},
                {"passed_over", std::move(passed_over)},
                {"more_passed_over", misses.size() - std::min(misses.size(), max_near_misses)},
                {"settings", settings()}};
    }

private:
    json::value place_of_route(const route::Route& route) {
        const Inspection::Table table = configuration_.table_of("routes", route.name());
        return place_of(table.effective->find(table.name));
    }

    json::value request() const {
        const route::Request& request = dry_run_.request();
        const setup::ListenerSettings* const listener = dry_run_.listener();
        return {{"method", request.head.method},
                {"host", request.head.authority},
                {"path", fmt::format("{}", telemetry::MaskedPath{request.head.path})},
                {"listener", listener == nullptr ? json::value{} : json::value(listener->name)},
                {"client", request.caller.address_text}};
    }

    json::value route() {
        if (route_ == nullptr) return nullptr;
        return {{"name", route_->name()},
                {"pattern", dry_run_.route_match().pattern->text()},
                {"automatic", dry_run_.is_automatic()},
                {"place", place_of_route(*route_)}};
    }

    json::array filters() const {
        json::array all;
        for (const auto& filter : dry_run_.route_match().ordered_filters())
            all.emplace_back(json::object{{"name", filter->name},
                                          {"applies", filter->applies_to(dry_run_.request().for_routing)}});
        return all;
    }

    json::value forwards() const {
        const http::RequestHead* const head = dry_run_.forwarded();
        if (head == nullptr) return nullptr;
        return {{"method", head->method},
                {"host", redactor_.value("", head->authority)},
                {"path", fmt::format("{}", telemetry::MaskedPath{dry_run_.printable_path()})},
                {"query", redactor_.query(head->query)},
                {"headers", redactor_.fields(head->headers)}};
    }

    json::value answers() const {
        const route::LocalReply* const answer = dry_run_.answer();
        if (answer == nullptr) return nullptr;
        return {{"status", answer->head.status}, {"headers", redactor_.fields(answer->head.headers)}};
    }

    json::array fallbacks() {
        json::array chain;
        if (route_ == nullptr || (route_->is_canned() && route_->filters.empty())) return chain;
        const http::RequestHead& head = dry_run_.request().head;
        const auto* const forward = route_->target->forward();
        const bool may_repeat = forward == nullptr
                                    ? head.is_idempotent()
                                    : forward->retry.may_repeat(head.method, head.is_idempotent());
        for (const route::Route* next = route_->next_after(*route_); next != nullptr;
             next = next->next_after(*route_)) {
            const char* const serves = next->can_stand_in(head.method, {!may_repeat, true}) ? "yes"
                                       : next->can_stand_in(head.method, {false, true})     ? "if_unsent"
                                                                                            : "no";
            chain.emplace_back(
                json::object{{"route", next->name()}, {"serves", serves}, {"place", place_of_route(*next)}});
        }
        return chain;
    }

    json::array settings() {
        json::array all;
        if (route_ == nullptr) return all;
        add_settings(all, table_);
        if (const auto* const forward = route_->target->forward()) {
            if (forward->breaker && forward->breaker->is_shared)
                add_settings(all, configuration_.table_of("breakers", forward->breaker->name));
            if (forward->bulkhead && forward->bulkhead->is_shared)
                add_settings(all, configuration_.table_of("bulkheads", forward->bulkhead->name));
        }
        auto chain = dry_run_.route_match().ordered_filters();
        if (const filters::Filter* const handler = route_->target->handler()) chain.push_back(handler);
        for (const auto& filter : chain) {
            add_settings(all, configuration_.table_of("filters", filter->name));
            add_settings(all, configuration_.table_of("plugins", filter->name));
        }
        std::vector<std::string> services = dry_run_.services();
        sort_unique(services);
        for (const std::string& service : services) {
            configuration_.declare_service(service);
            add_settings(all, configuration_.table_of("services", service));
        }
        return all;
    }

    static void add_settings(json::array& all, const Inspection::Table& table) {
        for (const auto& [name, entry] : table.effective->under(table.name)) {
            if (entry.is_table || (entry.is_default() && entry.shown == "[]")) continue;
            all.emplace_back(json::object{{"table", table.name},
                                          {"key", name.substr(table.name.size() + 1)},
                                          {"value", entry.shown},
                                          {"place", place_of(&entry)}});
        }
    }

    Inspection& configuration_;
    const setup::DryRun dry_run_;
    const route::Route* route_;
    Inspection::Table table_{};
    Redactor redactor_;
};

}  // namespace

json::object explanation(Inspection& configuration, const setup::TestRequest& test_request) {
    return Explainer{configuration, test_request}.explain();
}

}  // namespace gatehouse::review
