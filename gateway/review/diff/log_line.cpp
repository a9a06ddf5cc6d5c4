#include "review/diff/log_line.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

#include "base/text/json.hpp"
#include "http/message/syntax.hpp"

namespace gatehouse::review {
namespace {

std::optional<setup::TestRequest> logged_test_request(std::string_view method, std::string_view target,
                                                      std::string_view host, std::string_view client) {
    auto test_request = setup::TestRequest::parse(method, target);
    if (!test_request || !http::parse_authority(host)) return std::nullopt;
    if (!test_request->is_secure.has_value()) test_request->host = host;
    test_request->client = net::IpAddress::parse(client).value_or(test_request->client);
    return std::move(*test_request);
}

std::optional<setup::TestRequest> request_in_record(std::string_view line, const std::string& usual_host) {
    std::array<unsigned char, 4096> room;
    boost::json::monotonic_resource memory{room.data(), room.size()};
    boost::json::error_code error;
    const boost::json::value record = boost::json::parse(line, error, &memory);
    const auto field = [&](std::string_view name) { return text_of(member(record, name)); };
    const std::string query = field("query");
    const std::string host = field("host");
    return logged_test_request(field("method"), field("path") + (query.empty() ? "" : "?") + query,
                               host.empty() ? usual_host : host, field("client"));
}

// [host:port] client - user [time] "GET /path HTTP/1.1" ...
std::optional<setup::TestRequest> request_in_combined(std::string_view line, std::string_view host) {
    const std::size_t start = line.find("] \"");
    if (start == std::string_view::npos) return std::nullopt;
    std::string_view request = line.substr(start + 3);
    request = take_until(request, '"');

    std::string_view client = take_until(line, ' ');
    if (const std::string_view second = take_until(line, ' '); net::IpAddress::parse(second))
        host = std::exchange(client, second);
    const std::string_view method = take_until(request, ' ');
    return logged_test_request(method, take_until(request, ' '), host, client);
}

}  // namespace

std::optional<setup::TestRequest> request_in(std::string_view line, const std::string& host) {
    return line.starts_with('{') ? request_in_record(line, host) : request_in_combined(line, host);
}

}  // namespace gatehouse::review
