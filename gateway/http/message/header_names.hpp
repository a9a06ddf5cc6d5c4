#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "http/message/headers.hpp"

namespace gatehouse::http {

// A set of field names, each of which stands for all of its aliases.
class HeaderNames {
public:
    void add(std::string_view name);
    void add(const HeaderNames& others);
    void remove(std::string_view name);
    void remove(const HeaderNames& others);

    bool empty() const { return names_.empty(); }
    bool has(std::string_view name) const { return may_have(name) && search(name); }
    // Whether there were any.
    bool remove_from(Headers& headers) const;

private:
    bool may_have(std::string_view name) const {
        return !name.empty() && (initials_[name.size() % initials_.size()] & bit_for(name.front())) != 0;
    }
    static std::uint32_t bit_for(char initial) { return 1U << (initial & 0x1f); }  // Alike in either case.
    bool search(std::string_view name) const;

    std::vector<std::string> names_;            // In the order of their folded forms.
    std::array<std::uint32_t, 32> initials_{};  // By the names' size. That tells most others apart.
};

// Whether fields of this name identify one request, and so differ each time.
bool is_request_id(std::string_view name);
// Whether frameworks take a field of this name for the request's method.
bool is_method_override(std::string_view name);

}  // namespace gatehouse::http
