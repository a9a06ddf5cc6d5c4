#include "filters/filter_state.hpp"

#include <boost/range/adaptor/reversed.hpp>

#include "routing/key.hpp"

namespace gatehouse::filters {

void add_withheld_credentials(Keys& keys, const Filter& filter) {
    if (!filter.authentication().withholds_credentials) return;
    for (const http::Key& key : filter.authentication().credentials) keys.push_back(&key);
}

// The backend may still read a credential that nobody has checked.
void FilterState::pass_over(const Filter& filter) {
    const Authentication& authentication = filter.authentication();
    const auto is_there = [&](const http::Key& key) {
        return routing::value_of(key, messages.request).has_value();
    };
    if (std::ranges::any_of(authentication.credentials, is_there) ||
        std::ranges::any_of(authentication.other_inputs, is_there))
        messages.note_identified();
    for (const std::string& name : authentication.asserted_headers) messages.remove_header(name);
}

void FilterState::stamp(http::Headers& response) const {
    for (const Entry& entry : boost::adaptors::reverse(entries)) {
        if (entry.stream) entry.stream->stamp(response);
    }
}

void FilterState::end(const Ending& ending) {
    messages.response = {};
    for (const Entry& entry : boost::adaptors::reverse(entries)) {
        if (entry.stream) entry.stream->on_end(ending);
    }
}

bool FilterState::has_passed(const Filter* filter) const {
    return std::ranges::any_of(entries,
                               [&](const Entry& entry) { return entry.filter == filter && entry.is_passed; });
}

bool FilterState::are_unpassed_among(const Filters& others) const {
    return std::ranges::all_of(entries, [&](const Entry& entry) {
        return entry.is_handler || entry.is_excepted || has_passed(entry.filter) ||
               std::ranges::any_of(others, [&](const auto& other) { return other.get() == entry.filter; });
    });
}

Keys FilterState::withheld_credentials() const {
    Keys keys;
    for (const Entry& entry : entries) {
        if (entry.is_passed) add_withheld_credentials(keys, *entry.filter);
    }
    return keys;
}

}  // namespace gatehouse::filters
