#include "net/tcp/proxy_protocol.hpp"

#include "base/text/text.hpp"

namespace gatehouse::net {
namespace {

using enum ProxyHeader::Status;
using namespace std::string_view_literals;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;

// "PROXY TCP4 192.0.2.1 192.0.2.2 51000 443\r\n"
ProxyHeader parse_text(std::string_view bytes) {
    constexpr std::size_t max_size = 107;
    const std::size_t end = bytes.substr(0, max_size).find("\r\n");
    if (end == std::string_view::npos) return {bytes.size() < max_size ? incomplete : invalid};

    std::string_view line = bytes.substr(text_signature.size(), end - text_signature.size());
    const std::string_view family = take_until(line, ' ');
    if (family == "UNKNOWN") return {complete, end + 2};
    if (family != "TCP4" && family != "TCP6") return {invalid};

    const auto take_address = [&] {
        const std::string_view text = take_until(line, ' ');
        return (text.find(':') != std::string_view::npos) == (family == "TCP6") ? IpAddress::parse(text)
                                                                                : std::nullopt;
    };
    const auto source = take_address();
    const auto destination = take_address();
    const auto source_port = parse_digits<std::uint16_t>(take_until(line, ' '));
    if (!source || !destination || !source_port || !parse_digits<std::uint16_t>(line)) return {invalid};
    return {complete, end + 2, source};
}

// The signature, version and command, family and transport, a length, the addresses, and extensions.
ProxyHeader parse_binary(std::string_view bytes) {
    constexpr std::size_t fixed_size = 16;
    constexpr std::size_t max_size = 4096;
    constexpr std::size_t local = 0x20;
    constexpr std::size_t proxied = 0x21;
    if (bytes.size() < fixed_size) return {incomplete};

    const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(bytes[at]); };
    const std::size_t size = fixed_size + byte(14) * 256 + byte(15);
    const std::size_t family = byte(13) / 16;
    if ((byte(12) != local && byte(12) != proxied) || family > 3 || byte(13) % 16 > 2 || size > max_size)
        return {invalid};
    if (bytes.size() < size) return {incomplete};

    const std::size_t address_size = family == 1 ? 4 : family == 2 ? 16 : 0;
    if (byte(12) == local || address_size == 0) return {complete, size};
    if (size < fixed_size + 2 * address_size + 4) return {invalid};
    return {complete, size, IpAddress::from_bytes(bytes.substr(fixed_size, address_size))};
}

}  // namespace

ProxyHeader parse_proxy_header(std::string_view bytes) {
    if (bytes.starts_with(text_signature)) return parse_text(bytes);
    if (bytes.starts_with(binary_signature)) return parse_binary(bytes);
    return {text_signature.starts_with(bytes) || binary_signature.starts_with(bytes) ? incomplete : invalid};
}

}  // namespace gatehouse::net
