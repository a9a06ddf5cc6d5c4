#pragma once

#include <string>

#include "setup/listener_settings.hpp"

namespace gatehouse::setup {

// A request that is only described: on the command line, in [[tests]] or in a log.
struct TestRequest {
    std::string method;
    std::string host = "localhost";  // With its port, if it has one.
    std::string target;
    std::string fields;  // A line for each.
    std::optional<bool> is_secure;
    std::string listener;
    net::IpAddress client = net::IpAddress::from_bytes({"\x7f\0\0\1", 4});

    // `url` is whole, or starts with the path.
    static Result<TestRequest> parse(std::string_view method, std::string_view url);
    [[nodiscard]] std::optional<Error> add_field(std::string_view name, std::string_view value);

    // The one that it names, or else the one that suits its scheme and port best. Null if there are none.
    const ListenerSettings* listener_among(const std::vector<ListenerSettings>& listeners) const;
};

Result<net::IpAddress> parse_client(std::string_view text);

}  // namespace gatehouse::setup
