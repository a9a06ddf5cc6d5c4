#include "discovery/eureka_format.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <span>

#include "base/sort_unique.hpp"
#include "base/text.hpp"

namespace gatehouse::discovery {
namespace {

namespace json = boost::json;

const json::value& member(const json::value& object, std::string_view key) {
    static const json::value absent;
    const json::value* const found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
    return found == nullptr ? absent : *found;
}

// Numbers and booleans come bare or in quotes.
std::string text_of(const json::value& value) {
    if (value.is_string()) return std::string{value.get_string()};
    return value.is_number() || value.is_bool() ? json::serialize(value) : "";
}

// A list of one may come without its brackets.
std::span<const json::value> items_of(const json::value& value) {
    if (value.is_array()) return {value.get_array().data(), value.get_array().size()};
    return {&value, value.is_null() ? 0U : 1U};
}

bool is_up(const json::value& instance) {
    const json::value& status = member(instance, "status");
    return status.is_null() || equal_ignoring_case(text_of(status), "UP");
}

std::optional<net::HostPort> endpoint_of(const json::value& instance, bool prefer_ip) {
    const json::value& port = member(instance, "port");
    const auto number =
        port.is_null() ? 7001 : parse_digits<std::uint16_t>(text_of(member(port, "$"))).value_or(0);
    if (number == 0 || text_of(member(port, "@enabled")) == "false") return std::nullopt;

    std::string host = text_of(member(instance, prefer_ip ? "ipAddr" : "hostName"));
    if (host.empty()) host = text_of(member(instance, prefer_ip ? "hostName" : "ipAddr"));
    const auto endpoint =
        net::HostPort::parse(net::HostPort{host, static_cast<std::uint16_t>(number)}.text());
    return endpoint ? std::optional{*endpoint} : std::nullopt;
}

}  // namespace

Result<EurekaApplications> parse_eureka_applications(std::string_view text, bool prefer_ip) {
    json::monotonic_resource memory;
    json::error_code error;
    const json::value document = json::parse(text, error, &memory);
    if (error) return Error{"its answer is not JSON: " + error.message()};
    const json::value& applications = member(document, "applications");
    if (!applications.is_object())
        return Error{R"(its answer has no "applications"; does the URL end in /eureka/?)"};

    EurekaApplications result;
    std::unordered_map<std::string, Listing> by_application;
    for (const json::value& application : items_of(member(applications, "application"))) {
        Listing& of_application = by_application[lower_case(text_of(member(application, "name")))];
        for (const json::value& instance : items_of(member(application, "instance"))) {
            if (!is_up(instance)) continue;
            const auto endpoint = endpoint_of(instance, prefer_ip);
            if (!endpoint) {
                ++result.skipped_instances;
                continue;
            }
            of_application.push_back({*endpoint});
            const std::string vips = lower_case(text_of(member(instance, "vipAddress")));
            for (std::string_view rest = vips; !rest.empty();) {
                result.by_name[std::string{trim(take_until(rest, ','))}].push_back({*endpoint});
            }
        }
    }
    result.by_name.merge(by_application);
    for (auto& [name, listing] : result.by_name) sort_unique(listing, &upstream::Instance::endpoint);
    return result;
}

}  // namespace gatehouse::discovery
