#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "net/tls/tls_session.hpp"

namespace gatehouse::net {

// A fact that routes and templates can name as "var:NAME". One with several values appears once for each.
struct Variable {
    std::string_view name;
    std::string value;
};

inline constexpr auto client_certificate_variables =
    std::to_array<std::string_view>({"client_cert.subject", "client_cert.issuer", "client_cert.common_name",
                                     "client_cert.fingerprint", "client_cert.names"});

// Empty unless the client showed a certificate, which the handshake has then verified.
std::vector<Variable> describe_client_certificate(const TlsSession& session);

}  // namespace gatehouse::net
