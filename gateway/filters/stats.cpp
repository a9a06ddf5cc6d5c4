#include "filters/stats.hpp"

namespace gatehouse::filters {

// An outcome takes the first free place when it first happens.
void FilterStats::count(Outcome outcome) {
    for (std::size_t place = 0; place < max_outcomes; ++place) {
        const char* name = names_[place];
        const bool has_taken_it =
            name == nullptr && names_[place].compare_exchange_strong(name, outcome.name);
        if (has_taken_it || name == outcome.name || std::string_view{name} == outcome.name) {
            counts_.local()[place].fetch_add(1, std::memory_order_relaxed);
            return;
        }
    }
}

void FilterStats::for_each_count(const std::function<void(std::string_view, std::uint64_t)>& visit) {
    for (std::size_t place = 0; place < max_outcomes && names_[place] != nullptr; ++place) {
        std::uint64_t sum = 0;
        counts_.for_each([&](const auto& shard) { sum += shard[place]; });
        visit(names_[place].load(), sum);
    }
}

}  // namespace gatehouse::filters
