#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/text.hpp"
#include "net/certificate.hpp"
#include "net/tls_session.hpp"

namespace gatehouse::net {

// The TLS side of one listener. Immutable, so workers share it; a session keeps it alive.
// A client gets the certificates for the name that it asks for, else the wildcard ones, else the first.
class TlsServer : public std::enable_shared_from_this<TlsServer>, Pinned {
public:
    // `certificates` is not empty.
    static Result<std::shared_ptr<const TlsServer>> make(std::vector<Certificate> certificates);

    std::unique_ptr<TlsSession> accept() const;

private:
    using Group = std::vector<const Certificate*>;

    explicit TlsServer(std::vector<Certificate> certificates);
    const Group* group_for(std::string_view host) const;
    static int choose_certificates(ssl_st* handshake, void* server);

    std::vector<Certificate> certificates_;
    std::unordered_map<std::string, Group, TextHash, std::equal_to<>> by_name_;
    std::unordered_map<std::string, Group, TextHash, std::equal_to<>> by_parent_domain_;
    Group default_group_;
    std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace gatehouse::net
