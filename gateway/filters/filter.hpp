#pragma once

// What a filter is. Everything but Filter itself belongs to one request, and so to one worker.

#include <memory>
#include <vector>

#include "filters/body.hpp"
#include "filters/messages.hpp"
#include "routing/pattern.hpp"
#include "upstream/lane.hpp"

namespace gatehouse::filters {

// What a request's filters work on.
class Passage : Pinned {
public:
    Passage(Messages& own_messages, Body& of_request, Body& of_response, std::size_t own_worker)
        : messages{own_messages}, request_body{of_request}, response_body{of_response}, worker{own_worker} {}

    // Ends the step that said `wait`. It is the caller's last action.
    virtual void go_on() = 0;

    Messages& messages;
    Body& request_body;
    Body& response_body;
    const std::size_t worker;

    // A step may leave one of these. An answer is the body for `messages.response`, from a request's step.
    std::optional<Failure> failure;
    std::optional<std::string> answer;
    std::shared_ptr<upstream::Lane> service;

protected:
    ~Passage() = default;
};

// How a request ended. Text that does not apply is empty.
struct Ending {
    int status = 0;
    std::optional<Failure> failure;
    std::string_view service;
    std::string_view server;
    Duration duration{};
    std::uint64_t bytes_in = 0;
    std::uint64_t bytes_out = 0;
};

// One filter's part in one request: on_request, perhaps on_response, and always on_end. It is destroyed at
// the end of that turn.
class Visit : Pinned {
public:
    enum class Step : bool { done, wait };

    virtual ~Visit() = default;
    virtual Step on_request() = 0;
    // Asked once on_request has let the request pass.
    virtual bool watches_response() const { return false; }
    virtual Step on_response() { return Step::done; }
    // The step that said `wait` is no longer wanted, and must not go on.
    virtual void cancel() {}
    virtual void on_end(const Ending& /*ending*/) {}
};

// Immutable, and shared by the workers.
class Filter : Pinned {
public:
    // Reads `except_paths`.
    explicit Filter(config::Section& section);
    virtual ~Filter() = default;

    bool applies_to(const routing::Request& request) const;
    virtual std::unique_ptr<Visit> visit(Passage& passage) const = 0;

private:
    std::vector<routing::Pattern> except_paths_;
};

using Filters = std::vector<std::shared_ptr<const Filter>>;

}  // namespace gatehouse::filters
