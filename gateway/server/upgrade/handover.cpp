#include "server/upgrade/handover.hpp"

#include <fcntl.h>
#include <systemd/sd-daemon.h>

#include "base/files.hpp"
#include "base/text/json.hpp"
#include "net/tcp/socket.hpp"

namespace gatehouse::server {

namespace {

int descriptor_in(std::string_view text) {
    const auto number = parse_digits<unsigned>(text);
    return number ? static_cast<int>(*number) : -1;
}

}  // namespace

FileDescriptor adopt_descriptor(const boost::json::value& number) {
    const int descriptor = descriptor_in(text_of(number));
    return FileDescriptor{::fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 ? descriptor : -1};
}

Handover Handover::claim() {
    Handover handover;
    const int count = ::sd_listen_fds(1);
    for (int descriptor = SD_LISTEN_FDS_START; descriptor < SD_LISTEN_FDS_START + count; ++descriptor) {
        if (::sd_is_socket_inet(descriptor, AF_UNSPEC, SOCK_STREAM, 1, 0) <= 0) continue;
        FileDescriptor socket{descriptor};
        net::make_usable(socket);
        handover.sockets_.push_back({std::make_shared<const FileDescriptor>(std::move(socket)), "", true});
    }
    if (const char* const number = std::getenv(handover_variable)) handover.read_state(descriptor_in(number));
    ::unsetenv(handover_variable);
    return handover;
}

void Handover::read_state(int descriptor) {
    constexpr std::size_t max_mebibytes = 1024;
    const auto text = read_all(FileDescriptor{descriptor}, max_mebibytes, "cannot read what was handed over");
    auto json = text ? parse_json(*text) : text.error();
    if (!json) throw std::runtime_error{json.error().message};
    state_ = std::move(*json);
    channel_ = adopt_descriptor((*this)["channel"]);
    if ((*this)["format"] != 1) {
        report("it does not know the format of the handover; restart instead");
        throw std::runtime_error{"the handover has an unknown format"};
    }
    for (const auto& entry : items_of((*this)["sockets"])) {
        sockets_.push_back(
            {std::make_shared<const FileDescriptor>(adopt_descriptor(member(entry, "descriptor"))),
             text_of(member(entry, "listener")), member(entry, "from_systemd") == true});
    }
}

std::shared_ptr<const FileDescriptor> Handover::socket_for(const std::string& listener,
                                                           const net::SocketAddress& address) const {
    // A unit that names only a port gets IPv6's wildcard, which takes IPv4 too.
    const bool is_v4_wildcard = address.ip == net::IpAddress::parse("0.0.0.0");
    for (const net::IpAddress& ip : {address.ip, is_v4_wildcard ? net::IpAddress{} : address.ip}) {
        for (const InheritedSocket& inherited : sockets_) {
            const net::SocketAddress bound = net::local_address(*inherited.socket);
            const bool has_the_port =
                address.port == 0 ? inherited.listener == listener : bound.port == address.port;
            if (has_the_port && bound.ip == ip && (ip == address.ip || inherited.is_from_systemd))
                return inherited.socket;
        }
    }
    return nullptr;
}

const boost::json::value& Handover::operator[](std::string_view key) const {
    return member(state_, key);
}

FileDescriptor Handover::report(std::string_view text) {
    if (channel_) std::ignore = write_all(channel_, text, "");
    std::erase_if(sockets_, [](const InheritedSocket& inherited) { return !inherited.is_from_systemd; });
    state_ = nullptr;
    return std::move(channel_);
}

}  // namespace gatehouse::server
