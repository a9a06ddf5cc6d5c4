#include "net/certificate.hpp"

#include <openssl/pem.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "net/address.hpp"
#include "net/openssl.hpp"

namespace gatehouse::net {

using openssl::Owned;

struct Certificate::Parts {
    Owned<X509> leaf;
    Owned<STACK_OF(X509)> chain{sk_X509_new_null()};
    Owned<EVP_PKEY> key;
    std::vector<std::string> names;
};

namespace {

// Without this, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*for_writing*/, void* /*user_data*/) {
    return -1;
}

std::string_view view_of(const ASN1_STRING* text) {
    return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
            static_cast<std::size_t>(ASN1_STRING_length(text))};
}

std::string address_text(std::string_view bytes) {
    IpAddress address = IpAddress::parse("0.0.0.0").value_or(IpAddress{});
    std::ranges::copy_backward(bytes.substr(0, address.bytes.size()), address.bytes.end());
    return std::string{IpText{address}.view()};
}

std::vector<std::string> names_of(const X509& leaf) {
    std::vector<std::string> names;
    const Owned<GENERAL_NAMES> alternatives{
        static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&leaf, NID_subject_alt_name, nullptr, nullptr))};
    for (int i = 0; i < sk_GENERAL_NAME_num(alternatives.get()); ++i) {
        const GENERAL_NAME* const name = sk_GENERAL_NAME_value(alternatives.get(), i);
        if (name->type == GEN_DNS) names.push_back(lower_case(view_of(name->d.dNSName)));
        if (name->type == GEN_IPADD) names.push_back(address_text(view_of(name->d.iPAddress)));
    }
    const X509_NAME* const subject = X509_get_subject_name(&leaf);
    const int common_name = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (names.empty() && common_name >= 0) {
        names.push_back(
            lower_case(view_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common_name)))));
    }
    return names;
}

}  // namespace

Result<Certificate> Certificate::parse(const Pem& chain, const Pem& key) {
    auto parts = std::make_shared<Parts>();
    const Owned<BIO> certificates = openssl::reader_of(chain.text);
    while (X509* const next = PEM_read_bio_X509(certificates.get(), nullptr, no_passphrase, nullptr)) {
        sk_X509_push(parts->chain.get(), next);
    }
    // Any other error means a chain that was cut short, which clients would fail to verify.
    const bool reached_the_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    parts->leaf.reset(sk_X509_shift(parts->chain.get()));
    parts->key.reset(
        PEM_read_bio_PrivateKey(openssl::reader_of(key.text).get(), nullptr, no_passphrase, nullptr));
    const bool matches =
        parts->leaf && parts->key && X509_check_private_key(parts->leaf.get(), parts->key.get()) == 1;
    ERR_clear_error();

    if (!reached_the_end) return Error{chain.origin + " holds a damaged certificate"};
    if (!parts->leaf) return Error{chain.origin + " holds no certificate in PEM form"};
    if (!parts->key)
        return Error{key.origin + " holds no private key in PEM form, or one that needs a passphrase"};
    if (!matches)
        return Error{"the key in " + key.origin + " does not match the certificate in " + chain.origin};
    parts->names = names_of(*parts->leaf);
    return Certificate{std::move(parts)};
}

Result<Certificate> Certificate::load(const std::string& chain_path, const std::string& key_path) {
    const auto chain = read_file(chain_path);
    if (!chain) return chain.error();
    const auto key = read_file(key_path);
    if (!key) return key.error();
    return parse({chain_path, *chain}, {key_path, *key});
}

const std::vector<std::string>& Certificate::names() const {
    return parts_->names;
}

WallTime Certificate::expiry() const {
    std::tm time{};
    ASN1_TIME_to_tm(X509_get0_notAfter(parts_->leaf.get()), &time);
    // Certificates that never expire say 9999, which is beyond what the clock can hold.
    return std::chrono::system_clock::from_time_t(std::min<std::time_t>(::timegm(&time), 2 * forever / 1s));
}

bool Certificate::offer_in(ssl_st* handshake) const {
    if (SSL_use_cert_and_key(handshake, parts_->leaf.get(), parts_->key.get(), parts_->chain.get(), 0) == 1) {
        return true;
    }
    if (ERR_GET_REASON(ERR_peek_last_error()) != SSL_R_NOT_REPLACING_CERTIFICATE) return false;
    ERR_clear_error();
    return true;
}

std::optional<Certificate> parse_certificate(config::Section& section) {
    const auto chain = section.require("cert", R"("api.pem")");
    const auto key = section.require("key", R"("api.key")");
    const auto chain_path = chain ? chain->path() : std::nullopt;
    const auto key_path = key ? key->path() : std::nullopt;
    if (!chain_path || !key_path) return std::nullopt;

    auto certificate = chain->accept(Certificate::load(*chain_path, *key_path));
    if (certificate && certificate->expiry() < std::chrono::system_clock::now()) {
        chain->warning("the certificate has expired");
    }
    return certificate;
}

}  // namespace gatehouse::net
