#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "config/section.hpp"

struct ssl_st;

namespace gatehouse::net {

// A certificate with its chain and private key. Immutable, so threads may share it.
class Certificate {
public:
    struct Pem {
        std::string origin;  // Named in errors.
        std::string text;
    };

    static Result<Certificate> parse(const Pem& chain, const Pem& key);
    static Result<Certificate> load(const std::string& chain_path, const std::string& key_path);

    // The host names, in lower case, and IP addresses that it is for.
    const std::vector<std::string>& names() const;
    WallTime expiry() const;
    // Offers it in a handshake, unless one with the same kind of key is offered already.
    bool offer_in(ssl_st* handshake) const;

private:
    struct Parts;
    explicit Certificate(std::shared_ptr<const Parts> parts) : parts_{std::move(parts)} {}

    std::shared_ptr<const Parts> parts_;
};

// Reads the keys `cert` and `key`.
std::optional<Certificate> parse_certificate(config::Section& section);

}  // namespace gatehouse::net
