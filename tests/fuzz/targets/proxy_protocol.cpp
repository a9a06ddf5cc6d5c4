// The input is the first bytes of a connection from a load balancer.

#include "net/tcp/proxy_protocol.hpp"

#include "checks.hpp"

namespace gatehouse::fuzz {
namespace {

using net::parse_proxy_header;
using net::ProxyHeader;
using namespace std::string_literals;
using enum ProxyHeader::Status;

constexpr std::size_t max_size = 4096;
constexpr std::size_t max_text_size = 107;

bool are_alike(const ProxyHeader& a, const ProxyHeader& b) {
    return a.status == b.status && a.size == b.size && a.source == b.source;
}

// A connection asks again after each read, and acts on the first verdict.
void require_alike_however_split(std::string_view input, const ProxyHeader& whole) {
    for (std::size_t size = 0; size < input.size(); ++size) {
        const ProxyHeader early = parse_proxy_header(input.substr(0, size));
        if (whole.status == complete) {
            require((early.status == incomplete) == (size < whole.size), "a header ends at its last byte");
        }
        require(early.status == incomplete || are_alike(early, whole), "later bytes change no verdict");
    }
}

void require_framing(std::string_view header, const std::optional<net::IpAddress>& source) {
    if (header.starts_with("PROXY ")) {
        require(header.size() <= max_text_size && header.find("\r\n") == header.size() - 2,
                "version 1 is one short line");
        require(source.has_value() != header.starts_with("PROXY UNKNOWN"), "only UNKNOWN has no source");
        return;
    }
    const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(header[at]); };
    require(header.size() >= 16 && header.size() == 16 + byte(14) * 256 + byte(15),
            "version 2 is as long as it says");
    require(!source || byte(12) == 0x21, "only the PROXY command has a source");
}

void require_round_trip(const net::IpAddress& source) {
    const std::string address{net::IpText{source}.view()};
    const std::string text = source.is_v4() ? "PROXY TCP4 " + address + " 127.0.0.1 1 2\r\n"
                                            : "PROXY TCP6 " + address + " ::1 1 2\r\n";
    const std::string binary = "\r\n\r\n\0\r\nQUIT\n\x21\x21\x00\x24"s +
                               std::string{source.bytes.begin(), source.bytes.end()} + std::string(20, '\1');
    for (const std::string& written : {text, binary}) {
        require(are_alike(parse_proxy_header(written), {complete, written.size(), source}),
                "a source parses back equal from either version");
    }
}

}  // namespace

void check_input(std::string_view input) {
    const ProxyHeader header = parse_proxy_header(input);
    require_alike_however_split(input, header);
    require(header.status != incomplete || input.size() < max_size, "the wait for a header is bounded");
    require(header.status == complete || !header.source, "only a whole header names a source");
    if (header.status != complete) return;

    require(header.size <= std::min(input.size(), max_size), "a header lies within its input");
    require_framing(input.substr(0, header.size), header.source);
    if (header.source) require_round_trip(*header.source);
}

}  // namespace gatehouse::fuzz
