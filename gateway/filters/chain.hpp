#pragma once

#include <boost/container/small_vector.hpp>

#include "filters/filter.hpp"

namespace gatehouse::filters {

// Takes a request through its filters in order, and its response back through those that let it pass.
// Each run ends in one call to the owner, at once or later, unless it is interrupted.
class Chain final : public FilterContext {
public:
    class Owner {
    public:
        virtual void on_request_passed() = 0;
        // Its head is `messages.response`.
        virtual void on_answer(std::string body, std::optional<Failure> cause) = 0;
        virtual void on_answer(ResponseSource& source) = 0;
        virtual void on_request_stopped(Failure why) = 0;
        virtual void on_response_passed() = 0;
        // The next run_response() goes on with the filters further out.
        virtual void on_response_stopped(Failure why) = 0;

    protected:
        ~Owner() = default;
    };

    Chain(Owner& owner, Messages& own_messages, Body& of_request, Body& of_response,
          WorkerContext& own_worker)
        : FilterContext{own_messages, of_request, of_response, own_worker}, owner_{owner} {}

    // For a fallback: what is left of the earlier route's filters is not run.
    void begin_route() { next_ = entries_.size(); }
    // Unless the request has passed it already. It outlives the chain.
    void add(const Filter& filter);
    void add_handler(const Filter& handler) { entries_.push_back({.filter = &handler, .is_handler = true}); }
    bool has_more_to_run() const { return next_ < entries_.size(); }
    void run_request();

    bool watches_response() const;
    void run_response();
    void stamp(http::Headers& response);

    void interrupt();
    void end(const Ending& ending);

    bool is_waiting() const { return waiting_ != nullptr; }
    bool is_at_handler() const { return has_more_to_run() && entries_[next_].is_handler; }
    // Whether each filter that the request has not passed is one of `others`.
    bool are_unpassed_among(const Filters& others) const;
    using Keys = boost::container::small_vector<const http::Key*, 2>;
    Keys withheld_credentials() const;

private:
    struct Entry {
        const Filter* filter;
        std::unique_ptr<StreamFilter> stream;
        bool is_handler = false;
        bool is_excepted = false;  // By the path with which its route began.
        bool is_passed = false;
        bool awaits_response = false;
    };

    void go_on() override;
    void pass_over(const Filter& filter);
    bool has_passed(const Filter* filter) const;
    bool conclude_request_step();
    bool conclude_response_step();

    Owner& owner_;
    boost::container::small_vector<Entry, 4> entries_;
    std::size_t next_ = 0;
    StreamFilter* waiting_ = nullptr;
    bool is_responding_ = false;
};

}  // namespace gatehouse::filters
