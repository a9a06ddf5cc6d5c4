#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "http/headers.hpp"

namespace gatehouse::http {

// A set of field names, each of which stands for all of its aliases.
class HeaderNames {
public:
    void add(std::string_view name);
    void add(const HeaderNames& others);
    void remove(std::string_view name);
    void remove(const HeaderNames& others);

    bool empty() const { return names_.empty(); }
    bool has(std::string_view name) const { return (sieve_ & bit_for(name)) != 0 && search(name); }
    // Whether there were any.
    bool remove_from(Headers& headers) const;

private:
    static std::uint64_t bit_for(std::string_view name) {
        const std::size_t initial = name.empty() ? 0 : static_cast<unsigned char>(name.front() | 0x20);
        return std::uint64_t{1} << (5 * name.size() + initial) % 64;
    }
    bool search(std::string_view name) const;

    std::vector<std::string> names_;  // In the order of their folded forms.
    std::uint64_t sieve_ = 0;         // Most names are told apart by their size and initial.
};

// Whether fields of this name identify one request, and so differ each time.
bool is_request_id(std::string_view name);
// Whether frameworks take a field of this name for the request's method.
bool is_method_override(std::string_view name);

}  // namespace gatehouse::http
