#include "discovery/static_source.hpp"

#include <set>

#include "config/section.hpp"

namespace gatehouse::discovery {
namespace {

class StaticSource final : public Source {
public:
    explicit StaticSource(Listing listing) : listing_{std::move(listing)} {}
    std::optional<Listing> listing() const override { return listing_; }

private:
    Listing listing_;
};

std::optional<upstream::ListedServer> parse_server(const config::Setting& item) {
    upstream::ListedServer instance;
    std::optional<config::Setting> address = item;
    if (item.is(config::Value::Kind::table)) {
        config::Section section = item.section();
        address = section.require({"address", "The server's host and port"}, R"("10.0.0.1:8080")");
        section.read({"weight", "The server's share of the requests"}, instance.weight,
                     {1, upstream::ListedServer::max_weight});
        instance.metadata = upstream::parse_metadata(
            section.section({"metadata", "What subsets and splits select servers by"}));
        if (instance.metadata.contains("zone")) instance.zone = instance.metadata["zone"];
        section.read({"zone", "The zone that the server is in"}, instance.zone);
        instance.zone = lower_case(instance.zone);
    }
    const auto endpoint = address ? address->parsed_quoting(upstream::parse_server_address) : std::nullopt;
    if (!endpoint) return std::nullopt;
    instance.endpoint = *endpoint;
    return instance;
}

}  // namespace

Listing parse_servers(const config::Setting& setting) {
    Listing listing;
    std::set<net::HostPort> seen;
    for (const config::Setting& item : setting.items()) {
        const auto instance = parse_server(item);
        if (!instance) continue;
        if (!seen.insert(instance->endpoint).second)
            item.error("this server is listed twice; give it a weight instead");
        listing.push_back(*instance);
    }
    return listing;
}

SourcePlan plan_static_source(Listing listing) {
    return [listing = std::move(listing)](Context&, net::Task&) {
        return std::make_unique<StaticSource>(listing);
    };
}

}  // namespace gatehouse::discovery
