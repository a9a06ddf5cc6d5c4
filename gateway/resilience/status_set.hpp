#pragma once

#include <bitset>
#include <initializer_list>

#include "config/section.hpp"

namespace gatehouse::resilience {

class StatusSet {
public:
    StatusSet(std::initializer_list<int> statuses = {}) {
        for (const int status : statuses) add(status);
    }

    // A list of error statuses and classes of them: [429, "5xx"].
    static StatusSet parse(const config::Setting& setting);
    // Replaces it if the key is there.
    void read(config::Section& section, config::Declaration key);

    bool has(int status) const { return status >= first && status <= last && members_[index_of(status)]; }

private:
    static constexpr int first = 400;
    static constexpr int last = 599;

    static std::size_t index_of(int status) { return static_cast<std::size_t>(status - first); }
    void add(int status) { members_.set(index_of(status)); }

    std::bitset<last - first + 1> members_;
};

}  // namespace gatehouse::resilience
