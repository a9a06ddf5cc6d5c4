#pragma once

// What a process is given by systemd, or by the process that it replaces. Every release must read what an
// earlier or later one hands over, which is JSON in the descriptor that GATEHOUSE_HANDOVER names:
//
//   {"format": 1, "channel": FD, "sockets": [{"descriptor": FD, "listener": NAME, "from_systemd": false}],
//   ...}
//
// On the channel the successor writes a line of "ready" and its entries in registries, each after a space, or
// else why it cannot start.

#include <boost/json/value.hpp>
#include <memory>
#include <vector>

#include "base/file_descriptor.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::server {

inline constexpr const char* handover_variable = "GATEHOUSE_HANDOVER";
inline constexpr std::string_view ready_word = "ready";

struct InheritedSocket {
    std::shared_ptr<const FileDescriptor> socket;
    std::string listener;
    bool is_from_systemd = false;
};

class Handover {
public:
    // Once, before any thread starts, since it changes the environment.
    static Handover claim();

    // Null if there is none for that address.
    std::shared_ptr<const FileDescriptor> socket_for(const std::string& listener,
                                                     const net::SocketAddress& address) const;
    // Those of systemd stay, since a later configuration could not bind them.
    const std::vector<InheritedSocket>& sockets() const { return sockets_; }

    // Until it has reported.
    bool is_upgrade() const { return static_cast<bool>(channel_); }
    // What else the predecessor has said.
    const boost::json::value& operator[](std::string_view key) const;
    // Tells any predecessor, and lets go of what it gave. Returns the channel, whose other end is closed once
    // systemd has been told of this process.
    FileDescriptor report(std::string_view text);

private:
    void read_state(int descriptor);

    std::vector<InheritedSocket> sockets_;
    FileDescriptor channel_;
    boost::json::value state_;
};

// It will not be passed on to programs that plugins start. Empty if `number` is not a descriptor.
FileDescriptor adopt_descriptor(const boost::json::value& number);

}  // namespace gatehouse::server
