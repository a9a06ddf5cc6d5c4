#include "catch.hpp"
#include "net/tcp/socket.hpp"

namespace gatehouse::net {

TEST_CASE("no address to connect from is a lack of ports where there is a way to the server") {
    const SocketAddress server{*IpAddress::parse("127.0.0.1"), 9};
    CHECK(is_out_of_ports(EADDRNOTAVAIL, server));
    CHECK_FALSE(is_out_of_ports(ECONNREFUSED, server));
}

}  // namespace gatehouse::net
