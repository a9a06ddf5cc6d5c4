#pragma once

#include <map>

#include "upstream/balancer.hpp"

namespace gatehouse::upstream {

inline constexpr TimePoint noon{1000h};

// Servers called a, b, c...
inline std::shared_ptr<const ServerList> list_of(std::initializer_list<std::uint32_t> weights,
                                                 const ServiceSettings& settings = {.eject = {.after = 1}}) {
    Servers servers;
    char name = 'a';
    for (const std::uint32_t weight : weights)
        servers.push_back(make_server({{std::string(1, name++), 80}, weight}, {}, nullptr));
    return std::make_shared<const ServerList>(servers, settings);
}

inline std::string picks(Balancer& balancer, int count, const std::vector<const ServerState*>& tried = {},
                         TimePoint now = noon) {
    std::string names;
    for (std::uint64_t key = 0; std::ssize(names) < count; ++key)
        names += balancer.pick({.now = now, .key = key, .tried = tried})->instance.endpoint.host;
    return names;
}

inline bool ejects(const ServerList& list, std::size_t server, Failure failure) {
    return list.record_failure(*list.servers().at(server), failure, 1ms, noon);
}

}  // namespace gatehouse::upstream
