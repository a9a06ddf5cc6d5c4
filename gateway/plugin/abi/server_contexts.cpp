#include "plugin/abi/server_contexts.hpp"

#include "base/sort_unique.hpp"

namespace gatehouse::plugin {
namespace {

constexpr Refusal no_server_yet{GH_INVALID, "add a server's address first"};

}  // namespace

Text ServersContext::get(gh_part part, std::string_view name, std::size_t index) {
    if (part == GH_SERVICE) return service_;
    if (part < GH_SERVER_ADDRESS || part > GH_SERVER_METADATA) return not_here;
    if (index >= servers_.size()) return absent;
    const upstream::Server& server = *servers_[index];
    if (part == GH_SERVER_ADDRESS) return std::string_view{server.name};
    if (part == GH_SERVER_ZONE) return std::string_view{server.instance.zone};
    const auto found = std::ranges::find_if(server.instance.metadata,
                                            [&](const auto& entry) { return entry.first == name; });
    return found == server.instance.metadata.end() ? Text{absent} : std::string_view{found->second};
}

Number ServersContext::get_number(gh_part part, std::string_view /*name*/, std::size_t index) {
    if (part == GH_SERVER_COUNT) return std::ssize(servers_);
    if (part == GH_CALLER_HASH && caller_) return static_cast<std::int64_t>(*caller_);
    if (part != GH_SERVER_WEIGHT && part != GH_SERVER_LOAD) return not_here;
    if (index >= servers_.size()) return absent;
    return part == GH_SERVER_WEIGHT ? servers_[index]->instance.weight
                                    : servers_[index]->state->requests_in_flight();
}

Refused ServersContext::set_number(gh_part part, std::int64_t value) {
    if (part != GH_SERVER_CHOSEN || !on_chosen_) return not_here;
    if (value < 0 || value >= std::ssize(servers_))
        return Refusal{GH_INVALID, "there is no server with that index"};
    on_chosen_(static_cast<std::size_t>(value));
    return std::nullopt;
}

discovery::Listing ListingContext::take_listing() {
    const auto endpoint_of = &upstream::ListedServer::endpoint;
    sort_unique(listing_, endpoint_of, endpoint_of);
    return std::move(listing_);
}

Text ListingContext::get(gh_part part, std::string_view /*name*/, std::size_t /*index*/) {
    return part == GH_SERVICE ? Text{service_} : not_here;
}

Refused ListingContext::edit(Edit how, gh_part part, std::string_view name, std::string_view value) {
    constexpr std::size_t max_servers = 100'000;
    if (how == Edit::add && part == GH_SERVER_ADDRESS) {
        const auto endpoint = upstream::parse_server_address(value);
        if (!endpoint) return Refusal{GH_INVALID, R"(a server's address is "host:port")"};
        if (listing_.size() >= max_servers) return Refusal{GH_INVALID, "a list has at most 100,000 servers"};
        listing_.push_back({*endpoint});
        return std::nullopt;
    }
    if (how != Edit::set || (part != GH_SERVER_ZONE && part != GH_SERVER_METADATA)) return not_here;
    if (listing_.empty()) return no_server_yet;
    (part == GH_SERVER_ZONE ? listing_.back().zone : listing_.back().metadata[std::string{name}]) =
        part == GH_SERVER_ZONE ? lower_case(value) : std::string{value};
    return std::nullopt;
}

Refused ListingContext::set_number(gh_part part, std::int64_t value) {
    if (part != GH_SERVER_WEIGHT) return not_here;
    if (listing_.empty()) return no_server_yet;
    if (value < 1 || value > upstream::ListedServer::max_weight)
        return Refusal{GH_INVALID, "a weight is from 1 to 1000"};
    listing_.back().weight = static_cast<std::uint32_t>(value);
    return std::nullopt;
}

}  // namespace gatehouse::plugin
