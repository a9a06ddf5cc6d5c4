#include "filters/chain.hpp"

#include "routing/key.hpp"

#include <boost/range/adaptor/reversed.hpp>

namespace gatehouse::filters {

void Chain::add(const Filter& filter) {
    if (has_passed(&filter)) return;
    const auto place = std::find_if(entries_.begin() + static_cast<std::ptrdiff_t>(next_), entries_.end(),
                                    [&](const Entry& entry) { return entry.filter->rank() > filter.rank(); });
    entries_.insert(place, {.filter = &filter, .is_excepted = !filter.applies_to(messages.request)});
}

void Chain::run_request() {
    while (has_more_to_run()) {
        Entry& entry = entries_[next_];
        // An earlier filter may have changed the path.
        entry.is_excepted = entry.is_excepted && !entry.filter->applies_to(messages.request);
        if (entry.is_excepted) {
            pass_over(*entry.filter);
            ++next_;
            continue;
        }
        entry.stream = entry.filter->create_stream(*this);
        waiting_ = entry.stream.get();
        if (waiting_->on_request() == StreamFilter::Step::wait || !conclude_request_step()) return;
    }
    owner_.on_request_passed();
}

// The backend may still read a credential that nobody has checked.
void Chain::pass_over(const Filter& filter) {
    const Authentication& authentication = filter.authentication();
    const auto is_there = [&](const http::Key& key) {
        return routing::value_of(key, messages.request).has_value();
    };
    is_identified = is_identified || std::ranges::any_of(authentication.credentials, is_there) ||
                    std::ranges::any_of(authentication.other_inputs, is_there);
    for (const std::string& name : authentication.asserted_headers) messages.remove_header(name);
}

Chain::Keys Chain::withheld_credentials() const {
    Keys keys;
    for (const Entry& entry : entries_) {
        const Authentication& authentication = entry.filter->authentication();
        if (!entry.is_passed || !authentication.withholds_credentials) continue;
        for (const http::Key& key : authentication.credentials) keys.push_back(&key);
    }
    return keys;
}

bool Chain::watches_response() const {
    return std::ranges::any_of(entries_, &Entry::awaits_response);
}

void Chain::run_response() {
    is_responding_ = true;
    for (Entry& entry : boost::adaptors::reverse(entries_)) {
        if (!std::exchange(entry.awaits_response, false)) continue;
        waiting_ = entry.stream.get();
        if (waiting_->on_response() == StreamFilter::Step::wait || !conclude_response_step()) return;
    }
    owner_.on_response_passed();
}

void Chain::stamp(http::Headers& response) {
    for (const Entry& entry : boost::adaptors::reverse(entries_)) {
        if (entry.stream) entry.stream->stamp(response);
    }
}

void Chain::go_on() {
    if (is_responding_) {
        if (conclude_response_step()) run_response();
    } else if (conclude_request_step()) {
        run_request();
    }
}

// Both return whether the run goes on. A step may have been interrupted from within.

bool Chain::conclude_request_step() {
    if (std::exchange(waiting_, nullptr) == nullptr) return false;
    Entry& entry = entries_[next_];
    const auto why = std::exchange(failure, std::nullopt);
    if (auto body = std::exchange(answer, std::nullopt)) {
        owner_.on_answer(std::move(*body), why);
    } else if (source != nullptr) {
        owner_.on_answer(*std::exchange(source, nullptr));
    } else if (why || entry.is_handler) {
        messages.response = {};
        owner_.on_request_stopped(why.value_or(Failure::plugin_failed));
    } else {
        entry.is_passed = true;
        entry.awaits_response = entry.stream->watches_response();
        ++next_;
        return true;
    }
    return false;
}

bool Chain::conclude_response_step() {
    if (std::exchange(waiting_, nullptr) == nullptr) return false;
    const auto why = std::exchange(failure, std::nullopt);
    if (why) owner_.on_response_stopped(*why);
    return !why;
}

void Chain::interrupt() {
    request_body.stop_collecting();
    response_body.stop_collecting();
    if (waiting_ != nullptr) std::exchange(waiting_, nullptr)->cancel();
}

void Chain::end(const Ending& ending) {
    interrupt();
    for (const Entry& entry : boost::adaptors::reverse(entries_)) {
        if (entry.stream) entry.stream->on_end(ending);
    }
}

bool Chain::are_unpassed_among(const Filters& others) const {
    return std::ranges::all_of(entries_, [&](const Entry& entry) {
        return entry.is_handler || entry.is_excepted || has_passed(entry.filter) ||
               std::ranges::any_of(others, [&](const auto& other) { return other.get() == entry.filter; });
    });
}

bool Chain::has_passed(const Filter* filter) const {
    return std::ranges::any_of(entries_,
                               [&](const Entry& entry) { return entry.filter == filter && entry.is_passed; });
}

}  // namespace gatehouse::filters
