#pragma once

#include "route/route.hpp"

namespace gatehouse::route {

// All the edits of headers and query on a request's way to one route's backend: that route's, for an app the
// main file's defaults, and for a fallback what the matched route removes and sets.
class RequestEdits {
public:
    // Both outlive it, and `serving` forwards.
    RequestEdits(const RouteMatch& matched, const RouteMatch& serving);

    const Forward& forward() const { return *own_; }
    const RouteMatch& matched() const { return matched_; }
    const RouteMatch& serving() const { return serving_; }

    void apply(http::RequestHead& to_backend, const routing::Request& request) const;

    template <typename Visit>
    void for_each_filled_header(Visit visit) const {
        if (defaults_ != nullptr) defaults_->request_headers.for_each_filled(visit);
        if (of_matched_ != nullptr) of_matched_->request_headers.for_each_filled(visit);
        own_->request_headers.for_each_filled(visit);
    }

private:
    const RouteMatch& matched_;
    const RouteMatch& serving_;
    const DefaultEdits* defaults_;
    const Forward* of_matched_;
    const Forward* own_;
};

}  // namespace gatehouse::route
