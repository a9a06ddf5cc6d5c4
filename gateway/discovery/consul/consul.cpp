#include "discovery/consul/consul.hpp"

#include "discovery/consul/blocking_query.hpp"
#include "discovery/consul/format.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::discovery::consul {
namespace {

struct Settings {
    RegistryAccess access;
    std::string datacenter;

    bool operator==(const Settings&) const = default;
};

class Follower final : public Registry {
public:
    Follower(Context& context, std::string name, SavedList::Settings saving)
        : Registry{context, std::move(name), std::move(saving)} {}

    void configure(const Settings& settings) {
        if (std::exchange(settings_, settings) == settings) return;
        queries_.use(std::make_shared<RegistryClient>(context(), "registry " + name(), settings.access),
                     settings.datacenter.empty() ? "" : "dc=" + escaped(settings.datacenter));
    }

private:
    std::shared_ptr<void> start_query(const std::string& service, Topic& topic) override {
        const auto accept = [this, service, &topic](ParsedAnswer& body) {
            auto error = service == all_names ? take_catalog(body) : take_instances(service, body);
            if (!error) note_answer(&topic);
            return error;
        };
        context().loop.defer(forget_unfollowed_);
        return std::make_shared<BlockingQuery>(
            queries_,
            service == all_names ? "v1/catalog/services"
                                 : "v1/health/service/" + escaped(service) + "?passing",
            BlockingQuery::Handler{service == all_names ? AnswerFormat{} : format_of_instances(), accept,
                                   [this, &topic] { note_that_no_node_answers(&topic); }});
    }

    std::optional<Error> take_catalog(const ParsedAnswer& body) {
        const auto names = read_catalog(body.document);
        if (!names) return names.error();
        store_names(*names);
        return std::nullopt;
    }

    std::optional<Error> take_instances(const std::string& service, ParsedAnswer& body) {
        auto records = read_instances(body);
        if (!records) return records.error();
        store({{service, std::move(*records)}});
        return std::nullopt;
    }

    // Only a new query can make the directory grow, so that is when it is cleared out.
    void forget_unfollowed() {
        if (!has_answered()) return;
        RecordsByService forgotten;
        for (const auto& [service, records] : directory().services()) {
            if (!is_followed(service)) forgotten.try_emplace(service);
        }
        store(std::move(forgotten));
    }

    Settings settings_;
    Queries queries_{context().loop};
    net::Task forget_unfollowed_{[this] { forget_unfollowed(); }};
};

}  // namespace

RegistryPlan plan_registry(const std::string& name, config::Section& section, const Identity& /*gateway*/) {
    Settings settings{.access = parse_registry_access(section, R"(["http://127.0.0.1:8500"])")};
    std::string token;
    section.read_with({"token", "The ACL token"}, token,
                      [](const config::Setting& setting) { return setting.parsed(http::parse_field_value); });
    if (!token.empty()) settings.access.headers.emplace_back("x-consul-token", token);
    section.read({"datacenter", "The datacenter to ask, instead of the agent's own"}, settings.datacenter);
    const auto saving = SavedList::Settings::parse(section, settings.access, settings.datacenter);
    return {make_starter<Follower>(name, saving, settings)};
}

}  // namespace gatehouse::discovery::consul
