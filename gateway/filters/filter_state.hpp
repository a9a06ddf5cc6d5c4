#pragma once

#include <boost/container/small_vector.hpp>

#include "base/memory/recycled.hpp"
#include "filters/filter.hpp"

namespace gatehouse::filters {

using Keys = boost::container::small_vector<const http::Key*, 2>;

// Adds what the backend is not to see of a request that has passed `filter`.
void add_withheld_credentials(Keys& keys, const Filter& filter);

// The filters that one request has met, on its route and on any fallbacks, and what they share.
struct FilterState final : Recycled<FilterState> {
    struct Entry {
        const Filter* filter;
        std::unique_ptr<StreamFilter> stream;
        bool is_handler = false;
        bool is_excepted = false;  // By the path with which its route began.
        bool is_passed = false;
        bool awaits_response = false;
    };

    template <typename... Arguments>
    explicit FilterState(Arguments&... of_messages) : messages{of_messages...} {}

    // In the place of a filter that excepts the path.
    void pass_over(const Filter& filter);
    void stamp(http::Headers& response) const;
    void end(const Ending& ending);

    bool has_passed(const Filter* filter) const;
    // Whether each filter that the request has not passed is one of `others`.
    bool are_unpassed_among(const Filters& others) const;
    Keys withheld_credentials() const;

    Messages messages;
    telemetry::FilterNotes notes;
    StreamFilter* waiting = nullptr;  // The one whose step is under way.
    boost::container::small_vector<Entry, 4> entries;
};

}  // namespace gatehouse::filters
