#pragma once

#include <boost/json/array.hpp>

#include "review/inspection.hpp"

namespace gatehouse::review {

// Makes the messages that one route sends safe to print. What it took from the environment or from a file is
// shown as its ${...}, and values with a secret's name as stars.
class Redactor {
public:
    Redactor() = default;
    explicit Redactor(const Inspection::Table& route);

    // But for Host, which a head's authority overrides.
    boost::json::array fields(const http::Headers& headers) const;
    std::string query(std::string_view query) const;
    std::string value(std::string_view name, std::string_view text) const;

private:
    std::map<std::string, std::string> references_;  // By what they stand for.
};

}  // namespace gatehouse::review
