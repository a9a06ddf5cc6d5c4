#include "net/tls/client_certificate.hpp"

#include "net/tls/x509.hpp"

namespace gatehouse::net {

std::vector<Variable> describe_client_certificate(const TlsSession& session) {
    const X509* const certificate = SSL_get0_peer_certificate(session.native());
    if (certificate == nullptr) return {};

    const auto& [subject, issuer, common_name, fingerprint, names] = client_certificate_variables;
    std::vector<Variable> variables{{subject, x509::distinguished_name(X509_get_subject_name(certificate))},
                                    {issuer, x509::distinguished_name(X509_get_issuer_name(certificate))},
                                    {common_name, x509::common_name(*certificate)},
                                    {fingerprint, x509::fingerprint(*certificate)}};
    for (const std::string& name : x509::alternative_names(*certificate)) variables.push_back({names, name});

    std::erase_if(variables, [](const Variable& variable) { return variable.value.empty(); });
    return variables;
}

}  // namespace gatehouse::net
