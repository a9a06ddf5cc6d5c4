#include "net/tls/x509.hpp"

#include <openssl/pem.h>

#include "base/digest.hpp"
#include "base/text/text.hpp"
#include "net/tcp/address.hpp"

namespace gatehouse::net::x509 {
namespace {

using openssl::Owned;

std::string_view view_of(const unsigned char* bytes, int size) {
    return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(std::max(size, 0))};
}

std::string_view view_of(const ASN1_STRING* text) {
    return view_of(ASN1_STRING_get0_data(text), ASN1_STRING_length(text));
}

// Runs one of OpenSSL's encoders that allocate their result.
template <typename Encode>
std::string encoded(Encode encode) {
    unsigned char* bytes = nullptr;
    const int size = encode(&bytes);
    std::string result{view_of(bytes, size)};
    OPENSSL_free(bytes);
    ERR_clear_error();
    return result;
}

}  // namespace

int no_passphrase(char* /*buffer*/, int /*size*/, int /*for_writing*/, void* /*user_data*/) {
    return -1;
}

Result<Owned<STACK_OF(X509)>> read_all(const std::string& pem, const std::string& origin) {
    Owned<STACK_OF(X509)> all{sk_X509_new_null()};
    const Owned<BIO> reader = openssl::reader_of(pem);
    while (X509* const next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr))
        sk_X509_push(all.get(), next);
    // Any other error means a file that was cut short.
    const bool reached_the_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    // OpenSSL takes the first half of a BEGIN line for a comment.
    const std::string_view last_line = std::string_view{pem}.substr(pem.rfind('\n') + 1);
    if (!reached_the_end || (last_line.starts_with('-') && !last_line.starts_with("-----END")))
        return Error{origin + " holds a damaged certificate"};
    if (sk_X509_num(all.get()) == 0) return Error{origin + " holds no certificate in PEM form"};
    return all;
}

std::vector<std::string> alternative_names(const X509& certificate) {
    std::vector<std::string> names;
    const Owned<GENERAL_NAMES> all{
        static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr))};
    for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
        const GENERAL_NAME* const name = sk_GENERAL_NAME_value(all.get(), i);
        if (name->type == GEN_DNS) names.push_back(lower_case(view_of(name->d.dNSName)));
        if (name->type == GEN_URI || name->type == GEN_EMAIL) names.emplace_back(view_of(name->d.ia5));
        if (name->type == GEN_IPADD)
            names.emplace_back(IpText{IpAddress::from_bytes(view_of(name->d.iPAddress))}.view());
    }
    return names;
}

bool has_expired(const X509& certificate) {
    return X509_cmp_current_time(X509_get0_notAfter(&certificate)) < 0;
}

std::string common_name(const X509& certificate) {
    const X509_NAME* const subject = X509_get_subject_name(&certificate);
    const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (index < 0) return "";
    return encoded([&](unsigned char** out) {
        return ASN1_STRING_to_UTF8(out, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
    });
}

std::string distinguished_name(const X509_NAME* name) {
    return openssl::written_by([&](BIO* out) { X509_NAME_print_ex(out, name, 0, XN_FLAG_RFC2253); });
}

std::string fingerprint(const X509& certificate) {
    return to_hex(sha256(encoded([&](unsigned char** out) { return i2d_X509(&certificate, out); })));
}

}  // namespace gatehouse::net::x509
