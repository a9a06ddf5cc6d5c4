#include "discovery/handover_state.hpp"

#include "discovery/registry/json.hpp"

namespace gatehouse::discovery {
namespace {

const json::object& entries_of(const json::value& value) {
    static const json::object none;
    return value.is_object() ? value.get_object() : none;
}

std::optional<net::SrvRecord> srv_record_from(std::span<const json::value> parts) {
    if (parts.size() != 3) return std::nullopt;
    const auto target = net::HostPort::parse(text_of(parts[0]));
    const auto priority = parse_digits<std::uint16_t>(text_of(parts[1]));
    const auto weight = parse_digits<std::uint16_t>(text_of(parts[2]));
    return target && priority && weight ? std::optional{net::SrvRecord{*target, *priority, *weight}}
                                        : std::nullopt;
}

}  // namespace

HandoverState HandoverState::from(const json::value& json) {
    HandoverState memory;
    for (const auto& [name, addresses] : entries_of(member(json, "hosts"))) {
        for (const json::value& address : items_of(addresses)) {
            if (const auto parsed = net::IpAddress::parse(text_of(address)))
                memory.hosts[name].push_back(*parsed);
        }
    }
    for (const auto& [name, records] : entries_of(member(json, "srv"))) {
        for (const json::value& record : items_of(records)) {
            if (const auto parsed = srv_record_from(items_of(record))) memory.srv[name].push_back(*parsed);
        }
    }
    for (const auto& [name, list] : entries_of(member(json, "registries")))
        memory.registries[name] = text_of(list);
    return memory;
}

json::value HandoverState::to_json() const {
    json::object of_hosts;
    for (const auto& [name, addresses] : hosts) {
        json::array& list = of_hosts[name].emplace_array();
        for (const net::IpAddress& address : addresses) list.emplace_back(net::IpText{address}.view());
    }
    json::object of_srv;
    for (const auto& [name, records] : srv) {
        json::array& list = of_srv[name].emplace_array();
        for (const net::SrvRecord& record : records)
            list.emplace_back(json::array{record.target.text(), record.priority, record.weight});
    }
    json::object lists;
    for (const auto& [name, list] : registries) lists[name] = list;
    return json::object{
        {"hosts", std::move(of_hosts)}, {"srv", std::move(of_srv)}, {"registries", std::move(lists)}};
}

}  // namespace gatehouse::discovery
