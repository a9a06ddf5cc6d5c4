#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/setting.hpp"
#include "routing/key.hpp"
#include "routing/regex.hpp"

namespace gatehouse::routing {

// One entry of a route's `when`. A part that a request has several times satisfies it with any value.
class Condition {
public:
    // KEY = true | false | "text" | ["text", ...] | { regex = "..." }, or client_ip = [networks].
    static std::optional<Condition> parse(const config::Setting& entry);

    const Key& key() const { return key_; }
    // What a value must be for it to hold. With none of these, any will do, if one is wanted at all.
    bool wants_value() const { return wanted_; }
    const std::vector<std::string>& texts() const { return texts_; }
    const std::optional<Regex>& regex() const { return regex_; }
    const std::vector<net::Network>& networks() const { return networks_; }

    bool holds(const Request& request) const;
    // Whether no client can make it hold by what it sends: it is about its address or its certificate.
    bool is_guard() const {
        return key_.kind == Key::Kind::client_ip || (key_.kind == Key::Kind::var && wanted_);
    }
    // For a request of which it does not hold: "header:x-canary is missing". It quotes no value.
    std::string complaint_about(const Request& request) const;
    // Whether it holds of every request that `other` holds of.
    bool follows_from(const Condition& other) const;
    // Whether one asks for what the other forbids.
    bool excludes(const Condition& other) const { return key_ == other.key_ && wanted_ != other.wanted_; }
    // Equal for conditions that are the same.
    std::string shape() const;

private:
    explicit Condition(Key key) : key_{std::move(key)} {}

    Key key_;
    bool wanted_ = true;
    std::vector<std::string> texts_;
    std::optional<Regex> regex_;
    std::vector<net::Network> networks_;
};

}  // namespace gatehouse::routing
