#include "base/digest.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

namespace gatehouse {
namespace {

std::string digest(const EVP_MD* algorithm, std::string_view bytes) {
    std::string result(static_cast<std::size_t>(EVP_MD_get_size(algorithm)), '\0');
    EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(result.data()), nullptr,
               algorithm, nullptr);
    return result;
}

}  // namespace

// Looking an algorithm up takes a lock, so it is done once.
std::string sha1(std::string_view bytes) {
    static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA1", nullptr);
    return digest(algorithm, bytes);
}

std::string sha256(std::string_view bytes) {
    static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    return digest(algorithm, bytes);
}

std::string to_hex(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return text;
}

}  // namespace gatehouse
