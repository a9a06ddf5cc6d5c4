#pragma once

#include <vector>

#include "discovery/registry/directory.hpp"
#include "plugin/abi/hook_context.hpp"
#include "upstream/rule.hpp"

namespace gatehouse::plugin {

// What choose_server, filter_servers and check_health are about.
class ServersContext final : public HookContext {
public:
    // Both outlive it. `on_chosen` gets an index into `servers`.
    ServersContext(std::string_view service, upstream::Candidates servers,
                   std::function<void(std::size_t)> on_chosen = nullptr,
                   std::optional<std::uint64_t> caller = std::nullopt)
        : service_{service}, servers_{servers}, on_chosen_{std::move(on_chosen)}, caller_{caller} {}

private:
    Text get(gh_part part, std::string_view name, std::size_t index) override;
    Number get_number(gh_part part, std::string_view name, std::size_t index) override;
    Refused set_number(gh_part part, std::int64_t value) override;

    std::string_view service_;
    upstream::Candidates servers_;
    std::function<void(std::size_t)> on_chosen_;
    std::optional<std::uint64_t> caller_;
};

// What list_servers is about.
class ListingContext final : public HookContext {
public:
    explicit ListingContext(std::string_view service) : service_{service} {}
    // Sorted, and one for each address.
    discovery::Listing take_listing();

private:
    Text get(gh_part part, std::string_view name, std::size_t index) override;
    Refused edit(Edit how, gh_part part, std::string_view name, std::string_view value) override;
    Refused set_number(gh_part part, std::int64_t value) override;

    std::string_view service_;
    discovery::Listing listing_;
};

}  // namespace gatehouse::plugin
