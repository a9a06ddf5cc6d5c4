#pragma once

// What a process has learnt about servers, for its successor: {"hosts": {NAME: [IP]}, "srv": {NAME: [[TARGET,
// PRIORITY, WEIGHT]]}, "registries": {NAME: SAVED_LIST}}.

#include <map>
#include <string>
#include <vector>

#include "net/dns/dns_answer.hpp"

namespace boost::json {
class value;
}

namespace gatehouse::discovery {

struct HandoverState {
    std::map<std::string, std::vector<net::IpAddress>> hosts;
    std::map<std::string, std::vector<net::SrvRecord>> srv;
    std::map<std::string, std::string> registries;

    // What cannot be read is left out.
    static HandoverState from(const boost::json::value& json);
    boost::json::value to_json() const;
};

// Empty if there is none.
template <typename T>
T take_out(std::map<std::string, T>& remembered, const std::string& name) {
    auto entry = remembered.extract(name);
    return entry ? std::move(entry.mapped()) : T{};
}

}  // namespace gatehouse::discovery
