#pragma once

#include "route/route.hpp"

namespace gatehouse::route {

// A request that is no more than a method, a host and a path, for asking what routes would do with it.
class ExampleRequest : Pinned {
public:
    // A wildcard host stands for a name below it.
    explicit ExampleRequest(std::string_view path, std::string_view method = "GET",
                            std::string_view host = "");

    const routing::Request& get() const { return request_; }
    bool is_for(const routing::Pattern& pattern) const { return is_valid_ && pattern.matches(request_.path); }
    // Gives it that value for each of `keys`, whatever it had.
    void supply(const std::vector<http::Key>& keys, std::string_view value);
    // Its path after `edits`, below `base_path`, in its matching form. Nothing if it cannot be told.
    std::optional<std::string> backend_path(std::string_view base_path, const PathEdits& edits,
                                            const routing::Pattern& pattern) const;
    // The route that wins when the request has all that `aim` asks for beyond its path, and nothing else.
    const Route* winner(const Routes& routes, const routing::Matcher& aim) const;
    // "GET api.example.com/orders"
    std::string text() const;

private:
    mutable Arena arena_;
    http::RequestHead head_;
    routing::Request request_{&head_, &arena_};
    std::vector<net::Variable> variables_;
    bool is_valid_ = false;
};

// Calls `visit` with a request for `path` for each host and method of the route, until it returns true.
bool any_request_to(const Route& route, std::string_view path,
                    const std::function<bool(const ExampleRequest&)>& visit);

}  // namespace gatehouse::route
