// Lets a request pass only if a header has the HMAC of its body.

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include <gatehouse/plugin.hpp>

namespace {

using Bytes = std::span<const unsigned char>;

std::string to_hex(Bytes bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const unsigned byte : bytes) text.append({digits[byte >> 4], digits[byte & 15]});
    return text;
}

std::string to_base64(Bytes bytes) {
    std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> text{};
    const int size = EVP_EncodeBlock(text.data(), bytes.data(), static_cast<int>(bytes.size()));
    return {text.begin(), text.begin() + size};
}

class WebhookSignature {
public:
    explicit WebhookSignature(gatehouse::Config& config)
        : secret_{config.text("secret")},
          header_{config.text("header", "x-hub-signature-256")},
          max_body_{config.bytes("max_body", 1 << 20)} {
        if (secret_.empty()) config.refuse("secret", "must not be empty");
        if (header_.empty()) config.refuse("header", "must not be empty");
        if (max_body_ > 64 << 20) config.refuse("max_body", "must be at most 64MiB");

        const std::string algorithm = config.text("algorithm", "sha256");
        if (algorithm != "sha1" && algorithm != "sha256" && algorithm != "sha384" && algorithm != "sha512")
            config.refuse("algorithm", R"(must be "sha1", "sha256", "sha384" or "sha512")");
        digest_ = EVP_get_digestbyname(algorithm.c_str());
        prefix_ = config.text("prefix", algorithm + "=");

        const std::string encoding = config.text("encoding", "hex");
        if (encoding != "hex" && encoding != "base64")
            config.refuse("encoding", R"(must be "hex" or "base64")");
        is_hex_ = encoding == "hex";
        signature_size_ = sign("").size();
        config.declare_guard();
        config.declare_credential("header:" + header_);
    }

    void on_request(gatehouse::Request& request) {
        // What cannot be a signature is refused before any of the body is held in memory.
        const std::string_view field = request.header(header_).value_or("");
        if (!field.starts_with(prefix_) || field.size() != prefix_.size() + signature_size_)
            return request.refuse_as_unauthenticated();

        std::string claimed{field.substr(prefix_.size())};
        if (is_hex_)
            std::transform(claimed.begin(), claimed.end(), claimed.begin(),
                           [](unsigned char digit) { return static_cast<char>(std::tolower(digit)); });
        const std::string expected = sign(request.body(max_body_));
        if (CRYPTO_memcmp(claimed.data(), expected.data(), signature_size_) != 0)
            request.refuse_as_unauthenticated();
    }

private:
    std::string sign(std::string_view body) const {
        std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
        unsigned size = 0;
        if (HMAC(digest_, secret_.data(), static_cast<int>(secret_.size()),
                 reinterpret_cast<const unsigned char*>(body.data()), body.size(), mac.data(),
                 &size) == nullptr)
            throw gatehouse::Error{GH_FAILED, "OpenSSL cannot compute the HMAC"};
        const Bytes bytes{mac.data(), size};
        return is_hex_ ? to_hex(bytes) : to_base64(bytes);
    }

    std::string secret_;
    std::string header_;
    size_t max_body_;
    const EVP_MD* digest_ = nullptr;
    std::string prefix_;
    bool is_hex_ = true;
    size_t signature_size_ = 0;
};

}  // namespace

GATEHOUSE_PLUGIN(WebhookSignature)
